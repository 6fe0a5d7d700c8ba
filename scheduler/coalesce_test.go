package scheduler

import (
	"slices"
	"testing"
	"testing/synctest"
)

func TestASmallBatchGrowsWhileALargeOneIsOut(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		sizes, land := make(chan int, 100), make(chan struct{})
		c := coalescer[int, int]{run: func(ins []int) ([]int, error) {
			sizes <- len(ins)
			<-land
			return ins, nil
		}}
		expect := func(calls, landings int, want ...int) {
			t.Helper()
			for i := range calls {
				go func() {
					if out, _, err := c.call(t.Context(), i); out != i || err != nil {
						t.Errorf("call %d got %d, %v", i, out, err)
					}
				}()
				synctest.Wait()
			}
			for range landings {
				land <- struct{}{}
				synctest.Wait()
			}
			var sent []int
			for len(sizes) > 0 {
				sent = append(sent, <-sizes)
			}
			if !slices.Equal(sent, want) {
				t.Errorf("after %d calls and %d landings, batches of %v went, want %v", calls, landings, sent, want)
			}
		}
		expect(11, 0, 1, 1)
		expect(0, 2, 9)
		expect(4, 0)
		expect(1, 0, 5)
		expect(1, 1)
		expect(0, 1, 1)
		expect(0, 1)
	})
}
