// Package schedule works out when a cron schedule ticks.
//
// robfig/cron reads the fields and finds times of day. This package adds the
// spellings that it lacks, and one rule for daylight saving: a fixed time that
// the clocks skip ticks at the first instant after the gap, and one that they
// repeat ticks the first time. A schedule for every hour follows real time.
package schedule

import (
	"iter"
	"time"
	_ "time/tzdata" // so that every worker agrees, whatever its machine has

	"github.com/robfig/cron/v3"
)

// Schedule is a parsed schedule in a time zone.
type Schedule struct {
	zone  *time.Location
	every time.Duration // of an @every schedule, which uses nothing below

	clock  cron.SpecSchedule // seconds, minutes, hours and months, on any day, in UTC
	days   days
	hourly bool
}

// Next returns the first tick later than after, in the schedule's zone.
func (s *Schedule) Next(after time.Time) time.Time {
	after = after.Truncate(time.Second).In(s.zone)
	switch {
	case s.every > 0:
		return after.Add(s.every)
	case s.hourly:
		return s.nextByRealTime(after)
	default:
		return s.nextByWallClock(after)
	}
}

// Ticks yields the next count ticks after a time, or fewer if the schedule ends.
func (s *Schedule) Ticks(after time.Time, count int) iter.Seq[time.Time] {
	return func(yield func(time.Time) bool) {
		tick := after
		for range count {
			if tick = s.Next(tick); tick.IsZero() || !yield(tick) {
				return
			}
		}
	}
}

func (s *Schedule) nextByWallClock(after time.Time) time.Time {
	for wall := s.nextWall(wallOf(after)); !wall.IsZero(); wall = s.nextWall(wall) {
		tick := s.endOfGap(wall)
		if moments := Moments(wall, s.zone); len(moments) > 0 {
			tick = moments[0]
		}
		if tick.After(after) {
			return tick
		}
	}
	return time.Time{}
}

// endOfGap returns the instant at which the clocks jumped over wall, if they did.
func (s *Schedule) endOfGap(wall time.Time) time.Time {
	_, offsetBefore := wall.Add(-24 * time.Hour).In(s.zone).Zone()
	start, _ := wall.Add(-time.Duration(offsetBefore) * time.Second).In(s.zone).ZoneBounds()
	return start
}

// nextByRealTime searches each stretch of one UTC offset in turn.
func (s *Schedule) nextByRealTime(after time.Time) time.Time {
	for from := after.Add(time.Second); ; {
		wall := s.nextWall(wallOf(from).Add(-time.Second))
		if wall.IsZero() {
			return wall
		}
		tick := from.Add(wall.Sub(wallOf(from)))
		_, end := from.ZoneBounds()
		if !end.After(from) || tick.Before(end) {
			return tick
		}
		from = end
	}
}

// nextWall returns the next reading of a clock that matches, or zero if there is none.
func (s *Schedule) nextWall(after time.Time) time.Time {
	// The rarest day that can be written, a fifth weekday in February, comes within 40 years.
	for limit := after.AddDate(41, 0, 0); after.Before(limit); {
		wall := s.clock.Next(after)
		if wall.IsZero() || s.days.include(wall) {
			return wall
		}
		after = wall.Truncate(24 * time.Hour).Add(24*time.Hour - time.Second)
	}
	return time.Time{}
}

// wallOf returns the time in UTC that reads as t does in its own zone.
func wallOf(t time.Time) time.Time {
	_, offset := t.Zone()
	return t.UTC().Add(time.Duration(offset) * time.Second)
}

// Moments returns, earliest first, the moments at which a clock in zone shows
// what wall shows in UTC: none in a daylight-saving gap, two in a repeated hour.
func Moments(wall time.Time, zone *time.Location) []time.Time {
	var moments []time.Time
	for _, probe := range []time.Duration{-24 * time.Hour, 24 * time.Hour} {
		_, offset := wall.Add(probe).In(zone).Zone()
		moment := wall.Add(-time.Duration(offset) * time.Second).In(zone)
		if _, actual := moment.Zone(); actual == offset && (moments == nil || !moment.Equal(moments[0])) {
			moments = append(moments, moment)
		}
	}
	return moments
}
