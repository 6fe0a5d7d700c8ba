package scheduler_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/wasmrunner/wasm-runner/scheduler"
	"github.com/wasmrunner/wasm-runner/scheduler/schedtest"
)

func TestActivity(t *testing.T) {
	t.Parallel()
	t.Run("redis", func(t *testing.T) { testActivity(t, schedtest.Redis(t)) })
	t.Run("embedded", func(t *testing.T) { testActivity(t, schedtest.Embedded(t)) })
}

func testActivity(t *testing.T, server *schedtest.Server) {
	ctx, s := t.Context(), server.Open(t)
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	// summary adds up a span, as a sample may fall either side of a step's end.
	summary := func(span time.Duration) string {
		activity, err := s.Activity(ctx, span)
		check(err)
		var sum scheduler.ActivityCounts
		var total, longest float64
		for _, p := range activity.Points {
			sum = scheduler.ActivityCounts{Attempts: sum.Attempts + p.Attempts, Succeeded: sum.Succeeded + p.Succeeded, Failed: sum.Failed + p.Failed, Retried: sum.Retried + p.Retried}
			if p.MeanWaitMS != nil {
				total, longest = total+*p.MeanWaitMS*float64(p.Attempts), max(longest, *p.MaxWaitMS)
			}
		}
		covered := time.Duration(len(activity.Points)*activity.StepSeconds) * time.Second
		return fmt.Sprintf("%v waited %.3g longest %v backlog %d whole %t", sum, total, longest, *activity.Points[len(activity.Points)-1].Backlog, covered == span)
	}
	expect := func(want string) {
		t.Helper()
		for _, span := range []time.Duration{15 * time.Minute, time.Hour, 24 * time.Hour} {
			if got := summary(span); got != want {
				t.Errorf("%v: got %s, want %s", span, got, want)
			}
		}
	}
	record := func(sample scheduler.ActivitySample) {
		t.Helper()
		if backlog, err := s.RecordActivity(ctx, sample); backlog != 2 || err != nil {
			t.Fatalf("a backlog of %d (%v), want 2", backlog, err)
		}
	}

	_, err := s.Deploy(ctx, []scheduler.Deployment{{Name: "f", Module: []byte("module"), Kind: "command"}}, scheduler.DeployOptions{})
	check(err)
	_, err = s.EnqueueMany(ctx, []scheduler.JobSpec{{Function: "f"}, {Function: "f"}, {Function: "f", Delay: time.Hour}})
	check(err)
	expect("{0 0 0 0} waited 0 longest 0 backlog 2 whole true")

	record(scheduler.ActivitySample{ActivityCounts: scheduler.ActivityCounts{Attempts: 4, Succeeded: 1, Failed: 2, Retried: 1}, TotalWait: 3, MaxWait: 2 * time.Second})
	record(scheduler.ActivitySample{ActivityCounts: scheduler.ActivityCounts{Attempts: 3e8, Succeeded: 3e8}, TotalWait: 1, MaxWait: time.Second})
	expect("{300000004 300000001 2 1} waited 4e+03 longest 2000 backlog 2 whole true")
	record(scheduler.ActivitySample{ActivityCounts: scheduler.ActivityCounts{Attempts: 1}, TotalWait: 1e14})
	expect("{300000005 300000001 2 1} waited 1e+17 longest 2000 backlog 2 whole true")

	options, err := redis.ParseURL(server.URL)
	check(err)
	admin := redis.NewClient(options)
	defer admin.Close()
	keys := admin.Keys(ctx, "*activity:*").Val()
	for _, key := range keys {
		if life := admin.TTL(ctx, key).Val(); life <= 0 || life > 24*time.Hour {
			t.Errorf("%s lives for %v", key, life)
		}
		// Fill every field as an earlier round would have left it.
		for field := range 200 {
			check(admin.HSet(ctx, key, field, "1"+strings.Repeat(" 9", 7)).Err())
		}
	}
	check(s.RecordActivityTwice(ctx, scheduler.ActivitySample{ActivityCounts: scheduler.ActivityCounts{Attempts: 1, Failed: 1}}))
	expect("{1 0 1 0} waited 0 longest 0 backlog 2 whole true")

	if _, err := s.Activity(ctx, time.Minute); !errors.Is(err, scheduler.ErrInvalid) {
		t.Errorf("an unknown span gave %v", err)
	}
}
