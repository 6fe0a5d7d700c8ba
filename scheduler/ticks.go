package scheduler

import (
	"context"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/wasmrunner/wasm-runner/scheduler/schedule"
)

const (
	// missedAfter is how late a tick must be for a trigger's missed setting to apply.
	missedAfter = time.Minute
	// maxMadeUp is how many ticks missed = "all" makes up.
	maxMadeUp = 1000
	// A trigger that is far behind catches up in stages of so many ticks counted, or fired.
	maxTicksCounted = 50_000
	maxTicksFired   = 100
)

// Fired is a tick that made a job.
type Fired struct {
	Trigger string
	Late    time.Duration
}

// tickPlan is what to do about a trigger's ticks up to now.
type tickPlan struct {
	fire   []time.Time
	missed int
	next   time.Time
}

func planTicks(sched *schedule.Schedule, policy string, due, now time.Time, most int) tickPlan {
	madeUp := map[string]int{"once": 1, "all": maxMadeUp}[policy]
	var plan tickPlan
	// next trails the newest missed tick by as many as are to be made up.
	var kept []time.Time
	tick := due
	for ; !tick.IsZero() && now.Sub(tick) > missedAfter && plan.missed < maxTicksCounted; tick = sched.Next(tick) {
		if kept = append(kept, tick); len(kept) > madeUp {
			kept, plan.missed = kept[1:], plan.missed+1
		}
	}
	if plan.next = tick; len(kept) > 0 {
		plan.next = kept[0]
	}
	if plan.missed == maxTicksCounted {
		return plan
	}
	for ; !plan.next.IsZero() && !plan.next.After(now) && len(plan.fire) < most; plan.next = sched.Next(plan.next) {
		plan.fire = append(plan.fire, plan.next)
	}
	return plan
}

// addFiring adds what fire.lua reads for one trigger.
func (r *request) addFiring(trigger *Trigger, seen string, plan tickPlan) {
	next := ""
	if !plan.next.IsZero() {
		next = itoa(plan.next.UnixMilli())
	}
	r.add(trigger.Name, seen, next, itoa(plan.missed), trigger.Overlap, itoa(len(plan.fire)))
	spec := trigger.spec()
	for _, spec.At = range plan.fire {
		r.addJob(spec, &header{fieldTrigger: trigger.Name, fieldTick: itoa(spec.At.UnixMilli())})
		r.weight += 2
	}
	r.weight++
}

// fireDue fires the triggers that a sweep found due, as far as one script allows.
func (s *Scheduler) fireDue(ctx context.Context, swept sweep) ([]Fired, error) {
	var texts *redis.SliceCmd
	if err := s.read(ctx, func(pipe redis.Pipeliner) { texts = pipe.HMGet(ctx, s.key("triggers"), swept.triggers...) }); err != nil {
		return nil, err
	}
	r := newRequest(fireScript)
	r.hasty = true // a tick that a failover undoes is due again, so it cannot be lost
	setCount := r.reserve()
	var names []string
	var plans []tickPlan
	for i := 0; i < len(swept.triggers) && !r.full(); i++ {
		if textAt(texts, i) == "" {
			continue // deleted just now
		}
		stored, err := decode[definition](textAt(texts, i))
		if err != nil {
			return nil, err
		}
		sched, err := stored.parseSchedule()
		if err != nil {
			return nil, err
		}
		plan := planTicks(sched, stored.Missed, swept.ticks[i], swept.now, maxTicksFired)
		r.addFiring(&stored.Trigger, itoa(swept.ticks[i].UnixMilli()), plan)
		names, plans = append(names, stored.Name), append(plans, plan)
	}
	setCount(len(names))
	reply, err := s.evalText(ctx, r)
	if err != nil {
		return nil, err
	}
	var fired []Fired
	for i, line := range strings.Split(reply, "\n") {
		for j, outcome := range strings.Fields(line) {
			if validID(outcome) {
				fired = append(fired, Fired{Trigger: names[i], Late: time.UnixMicro(atoi64(outcome)).Sub(plans[i].fire[j])})
			}
		}
	}
	return fired, nil
}

// FireTrigger makes a trigger's job now, even if it is paused. Given a past tick
// of its schedule that made no job, it makes that tick's; given zero, an extra one.
func (s *Scheduler) FireTrigger(ctx context.Context, name string, tick time.Time) (jobID string, err error) {
	stored, now, err := s.readDefinition(ctx, name)
	if err != nil {
		return "", err
	}
	seen := "makeup"
	if tick.IsZero() {
		seen, tick = "now", now.Truncate(time.Millisecond)
	} else if err := stored.checkPastTick(tick, now); err != nil {
		return "", err
	}
	r := newRequest(fireScript, "1")
	r.addFiring(&stored.Trigger, seen, tickPlan{fire: []time.Time{tick}})
	reply, err := s.evalText(ctx, r)
	switch {
	case err != nil || validID(reply):
		return reply, err
	case reply == "repeat":
		return "", errorf(ErrConflict, "the tick of trigger %q at %s has made its job already; retry that job, or leave out the tick to run it now",
			name, tick.Format(time.RFC3339))
	case reply == "full":
		return "", errorf(ErrQueueFull, "function %q is full: it has its max_queued of unfinished jobs; try again later", stored.Function)
	}
	return "", errorf(ErrNotFound, "trigger %q has just been deleted", name)
}

func (t *Trigger) checkPastTick(tick, now time.Time) error {
	if tick.After(now) {
		return errorf(ErrInvalid, "%s is still to come; only a past tick can be made up", tick.Format(time.RFC3339))
	}
	sched, err := t.parseSchedule()
	if err != nil {
		return err
	}
	// The ticks of @every depend on when it was added, so any whole second may be one.
	next := sched.Next(tick.Add(-time.Second))
	if interval := strings.HasPrefix(strings.ToLower(t.Schedule), "@every"); tick.Nanosecond() != 0 || !interval && !next.Equal(tick) {
		return errorf(ErrInvalid, "trigger %q has no tick at %s; its next after that is %s",
			t.Name, tick.Format(time.RFC3339Nano), sched.Next(tick).Format(time.RFC3339))
	}
	return nil
}
