package scheduler

import (
	"context"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"
)

var activityScript = newScript("activity")

// activitySpan is a stretch of the recent past, and how finely it is kept.
type activitySpan struct{ length, step time.Duration }

var activitySpans = []activitySpan{
	{15 * time.Minute, 10 * time.Second},
	{time.Hour, 30 * time.Second},
	{24 * time.Hour, 10 * time.Minute},
}

func (a activitySpan) key() string  { return "activity:" + Duration(a.length).String() }
func (a activitySpan) steps() int64 { return int64(a.length / a.step) }

// ActivityCounts counts attempts by how they ended.
type ActivityCounts struct {
	// Attempts counts them all: those below, and those that were suspended and so on.
	Attempts  int64 `json:"attempts"`
	Succeeded int64 `json:"succeeded"`
	// Failed attempts ended their job, and Retried ones failed with retries left.
	Failed  int64 `json:"failed"`
	Retried int64 `json:"retried"`
}

// ActivitySample is what one worker has done since its last sample.
type ActivitySample struct {
	ActivityCounts
	// TotalWait is in seconds: an old backlog can add up to more than a Duration holds.
	TotalWait float64
	MaxWait   time.Duration
}

// Activity is the recent work of all workers.
type Activity struct {
	StepSeconds int `json:"step_seconds"`
	// Points has one for every step, oldest first. The last is still under way.
	Points []ActivityPoint `json:"points"`
}

// ActivityPoint is one step of an [Activity].
type ActivityPoint struct {
	Time Time `json:"time"`
	ActivityCounts
	// Backlog is the ready jobs at the step's last sample, or nil if it had none.
	Backlog *int64 `json:"backlog"`
	// The waits are from falling due to starting, and nil if no attempt ended.
	MeanWaitMS *float64 `json:"mean_wait_ms"`
	MaxWaitMS  *float64 `json:"max_wait_ms"`
}

// RecordActivity adds a sample to the present step, along with the backlog,
// which it returns. What it stores has a fixed size, and expires.
func (s *Scheduler) RecordActivity(ctx context.Context, sample ActivitySample) (backlog int64, err error) {
	jobs, err := s.Counts(ctx)
	if err != nil {
		return 0, err
	}
	_, err = s.eval(ctx, activityRequest(sample, jobs[Ready]))
	return jobs[Ready], err
}

func activityRequest(sample ActivitySample, backlog int64) *request {
	r := newRequest(activityScript, itoa(sample.Attempts), itoa(sample.Succeeded), itoa(sample.Failed), itoa(sample.Retried),
		strconv.FormatFloat(max(0, sample.TotalWait)*1e6, 'f', 0, 64), itoa(sample.MaxWait.Microseconds()), itoa(backlog))
	for _, span := range activitySpans {
		r.add(span.key(), itoa(span.step.Milliseconds()), itoa(span.steps()))
	}
	return r
}

// Activity returns the last 15 minutes, hour or day.
func (s *Scheduler) Activity(ctx context.Context, length time.Duration) (*Activity, error) {
	found := slices.IndexFunc(activitySpans, func(span activitySpan) bool { return span.length == length })
	if found < 0 {
		return nil, errorf(ErrInvalid, "span is %s; it must be 15m, 1h or 24h", Duration(length))
	}
	span := activitySpans[found]
	var now *redis.TimeCmd
	var fields *redis.MapStringStringCmd
	if err := s.read(ctx, func(pipe redis.Pipeliner) { now, fields = pipe.Time(ctx), pipe.HGetAll(ctx, s.key(span.key())) }); err != nil {
		return nil, err
	}
	jobs, err := s.Counts(ctx)
	if err != nil {
		return nil, err
	}

	activity := &Activity{StepSeconds: int(span.step.Seconds())}
	last := now.Val().UnixMilli() / span.step.Milliseconds()
	for number := last - span.steps() + 1; number <= last; number++ {
		point := ActivityPoint{Time: fromMillis(number * span.step.Milliseconds())}
		if values, current := strings.CutPrefix(fields.Val()[itoa(number%span.steps())], itoa(number)+" "); current {
			point.parse(strings.Fields(values))
		}
		activity.Points = append(activity.Points, point)
	}
	// No worker need have sampled it: none may be running.
	activity.Points[len(activity.Points)-1].Backlog = new(jobs[Ready])
	return activity, nil
}

// parse reads the values that activity.lua stores.
func (p *ActivityPoint) parse(values []string) {
	p.ActivityCounts = ActivityCounts{Attempts: atoi64(values[0]), Succeeded: atoi64(values[1]), Failed: atoi64(values[2]), Retried: atoi64(values[3])}
	p.Backlog = new(atoi64(values[6]))
	if p.Attempts > 0 {
		total, _ := strconv.ParseFloat(values[4], 64)
		p.MeanWaitMS, p.MaxWaitMS = new(total/float64(p.Attempts)/1000), new(float64(atoi64(values[5]))/1000)
	}
}
