// Package work is what the Go contenders' handlers do, so that they all do the same.
package work

import (
	"encoding/json"
	"slices"
	"strconv"
	"time"
)

// Nap is how long a sleeping job sleeps.
const Nap = 10 * time.Millisecond

// Hello does what examples/hello does.
func Hello(payload []byte) ([]byte, error) {
	var in struct {
		Name string `json:"name"`
	}
	if err := json.Unmarshal(payload, &in); err != nil {
		return nil, err
	}
	return json.Marshal(struct {
		Greeting string `json:"greeting"`
	}{"Hello, " + in.Name + "!"})
}

// Stamp returns the time in Unix microseconds.
func Stamp() []byte { return strconv.AppendInt(nil, time.Now().UnixMicro(), 10) }

// Compute generates, sorts and hashes 20,000 numbers: tight loops, calls and
// branches, with no host call.
func Compute() uint64 {
	numbers := make([]uint64, 20_000)
	state := uint64(1)
	for i := range numbers {
		state = state*6364136223846793005 + 1442695040888963407
		numbers[i] = state >> 16
	}
	slices.Sort(numbers)
	var hash uint64
	for _, n := range numbers {
		for ; n > 0; n >>= 4 {
			hash = hash*31 + n&15
		}
	}
	return hash
}

// Digest is Compute's result as an output.
func Digest(hash uint64) []byte { return strconv.AppendUint(nil, hash, 16) }
