// Package chaos tests the guarantees with the real binary: its tests kill, freeze
// and cut off workers and Redis, and then check what became of every job.
//
// The short ones are part of `make test`. `make chaos` and `make soak` run the long ones.
package chaos

// Task is the payload of the handler in testdata/guest, whose output is its attempt.
// Unless it is Plain, a job adds 1 to the counter of its Name and to [Total].
type Task struct {
	Name string `json:"name"`
	// Plain jobs write nothing, which takes them down the scheduler's shortest path.
	Plain bool `json:"plain,omitempty"`
	// Failures is how many attempts fail, after doing all the rest.
	Failures int `json:"failures,omitempty"`
	// Visit is a query that the job sends to the test's sink.
	Visit string `json:"visit,omitempty"`
	// Raise is a key whose number the job reads and writes back, one higher.
	Raise string `json:"raise,omitempty"`
	// Steps has it count [Task.StepName] in a step, and then sleep.
	Steps bool `json:"steps,omitempty"`
	// Children is how many it starts and waits for.
	Children int    `json:"children,omitempty"`
	FollowUp bool   `json:"follow_up,omitempty"`
	Padding  string `json:"padding,omitempty"`
}

// Total is the counter of all jobs.
const Total = "total"

// Derived is the function of children and follow-ups.
const Derived = "derived"

// StepName returns the counter that the task's step adds to.
func (t Task) StepName() string { return t.Name + "/step" }

// Next returns the task's follow-up.
func (t Task) Next() Task { return Task{Name: t.Name + "/next"} }

// Offspring returns the task's children.
func (t Task) Offspring() []Task {
	children := make([]Task, t.Children)
	for i := range children {
		children[i].Name = t.Name + "/" + string(rune('a'+i))
	}
	return children
}
