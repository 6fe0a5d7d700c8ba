package abi

import (
	"math"
	"time"
)

// List asks for up to Limit entries, in byte order of their keys, that start
// with Prefix and sort after After.
type List struct {
	Prefix, After string
	Limit         int
}

func (m *List) fields(c *codec) {
	blob(c, &m.Prefix)
	blob(c, &m.After)
	u32(c, &m.Limit)
}

// Entry is a key of the store with its value.
type Entry struct {
	Key   string
	Value []byte
}

// Entries is the reply to a List. Only an empty one means that there are no more.
type Entries []Entry

func (m *Entries) fields(c *codec) {
	list(c, (*[]Entry)(m), 8, math.MaxInt32, func(c *codec, e *Entry) {
		blob(c, &e.Key)
		blob(c, &e.Value)
	})
}

// Set writes a value, which expires after TTL unless that is 0.
type Set struct {
	Key   string
	Value []byte
	TTL   time.Duration
}

func (m *Set) fields(c *codec) {
	blob(c, &m.Key)
	blob(c, &m.Value)
	i64(c, &m.TTL)
}

// Add adds to a counter, which is stored as decimal text.
type Add struct {
	Key   string
	Delta int64
}

func (m *Add) fields(c *codec) {
	blob(c, &m.Key)
	i64(c, &m.Delta)
}

// EndStep stores the result of the step that is running.
type EndStep struct {
	Name   string
	Result []byte
}

func (m *EndStep) fields(c *codec) {
	blob(c, &m.Name)
	blob(c, &m.Result)
}

// Sleep is a durable sleep.
type Sleep struct {
	Name     string
	Duration time.Duration
}

func (m *Sleep) fields(c *codec) {
	blob(c, &m.Name)
	i64(c, &m.Duration)
}

// Spawn starts child jobs under one name.
type Spawn struct {
	Name     string
	Children []NewJob
}

func (m *Spawn) fields(c *codec) {
	blob(c, &m.Name)
	list(c, &m.Children, 12, MaxChildren, func(c *codec, j *NewJob) { j.fields(c) })
}

// Results asks for the results of a Spawn's children, skipping the first Offset.
type Results struct {
	Name   string
	Offset int
}

func (m *Results) fields(c *codec) {
	blob(c, &m.Name)
	u32(c, &m.Offset)
}

// The states in which a child can end.
const (
	Succeeded = "succeeded"
	Failed    = "failed"
	Cancelled = "cancelled"
)

// ChildResult is how a child job ended.
type ChildResult struct {
	ID     string
	State  string // Succeeded, Failed or Cancelled
	Output []byte
	Error  string
}

// ChildResults is the reply to a Results, in the order of the Spawn. An empty
// one means that there are no more.
type ChildResults []ChildResult

func (m *ChildResults) fields(c *codec) {
	list(c, (*[]ChildResult)(m), 16, MaxChildren, func(c *codec, r *ChildResult) {
		blob(c, &r.ID)
		blob(c, &r.State)
		blob(c, &r.Output)
		blob(c, &r.Error)
	})
}
