package schedule

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/robfig/cron/v3"
	"github.com/xhit/go-str2duration/v2"
)

const (
	maxLength = 256
	starBit   = 1 << 63 // robfig/cron's mark on a field that is a bare *
	allHours  = 1<<24 - 1
)

var parser = cron.NewParser(cron.SecondOptional | cron.Minute | cron.Hour | cron.Dom | cron.Month | cron.Dow | cron.Descriptor)

// Parse reads five fields, six with seconds first, a name such as @daily, or
// @every and a duration. An empty timezone is UTC.
func Parse(spec, timezone string) (*Schedule, error) {
	zone, err := loadZone(timezone)
	if err != nil {
		return nil, err
	}
	if len(spec) > maxLength {
		return nil, fmt.Errorf("the schedule is %d bytes long; the limit is %d", len(spec), maxLength)
	}
	s := &Schedule{zone: zone}
	if err := s.parse(strings.Fields(strings.ToLower(spec))); err != nil {
		return nil, fmt.Errorf("schedule %q: %w", spec, err)
	}
	return s, nil
}

// zones spares each tick the reading of its zone's file.
var zones sync.Map

func loadZone(name string) (*time.Location, error) {
	if zone, ok := zones.Load(name); ok {
		return zone.(*time.Location), nil
	}
	zone, err := time.LoadLocation(name)
	if err != nil || name == "Local" {
		return nil, fmt.Errorf("unknown time zone %q; use a name such as UTC, Europe/Berlin or America/New_York", name)
	}
	zones.Store(name, zone)
	return zone, nil
}

func (s *Schedule) parse(fields []string) error {
	switch {
	case len(fields) == 0:
		return errors.New(`it is empty; write five fields such as "30 2 * * *", or @daily, or @every 90s`)
	case strings.Contains(fields[0], "tz="):
		return errors.New("give the time zone in the timezone setting or with --timezone, not in the schedule")
	case fields[0] == "@every":
		return s.parseInterval(strings.Join(fields[1:], ""))
	case !strings.HasPrefix(fields[0], "@"):
		if err := s.days.extract(fields); err != nil {
			return err
		}
	}
	parsed, err := parser.Parse(strings.Join(fields, " "))
	if err != nil {
		return err
	}
	clock, ok := parsed.(*cron.SpecSchedule)
	if !ok {
		return errors.New("it is not a calendar schedule")
	}
	s.days.adopt(clock)
	s.clock = *clock
	s.clock.Dom, s.clock.Dow, s.clock.Location = 1<<64-1, 1<<64-1, time.UTC
	s.hourly = clock.Hour&allHours == allHours
	if s.nextWall(time.Unix(0, 0).UTC()).IsZero() {
		return errors.New("it never ticks: no month in it has that day")
	}
	return nil
}

func (s *Schedule) parseInterval(text string) error {
	every, err := str2duration.ParseDuration(text)
	if err != nil || every < time.Second || every%time.Second != 0 || every > 50*365*24*time.Hour {
		return errors.New("@every needs a whole number of seconds, from 1s to 50 years, such as 90s, 5m or 7d")
	}
	s.every = every
	return nil
}

// days is the two day fields. As in every cron, a day must match both if either
// is *, and otherwise either.
type days struct {
	ofMonth, ofWeek uint64
	last            bool     // L as the day of the month
	nth             [7]uint8 // for each weekday, bit n is set by weekday#n

	onlyLast, onlyNth bool // the field has nothing else
}

func (d *days) include(t time.Time) bool {
	byMonth := d.ofMonth&(1<<t.Day()) != 0 || d.last && t.AddDate(0, 0, 1).Day() == 1
	byWeek := d.ofWeek&(1<<t.Weekday()) != 0 || d.nth[t.Weekday()]&(1<<((t.Day()+6)/7)) != 0
	if (d.ofMonth|d.ofWeek)&starBit != 0 {
		return byMonth && byWeek
	}
	return byMonth || byWeek
}

func (d *days) adopt(parsed *cron.SpecSchedule) {
	if !d.onlyLast {
		d.ofMonth = parsed.Dom
	}
	if !d.onlyNth {
		d.ofWeek = parsed.Dow
	}
}

// extract takes out of fields what robfig/cron cannot read.
func (d *days) extract(fields []string) error {
	if len(fields) != 5 && len(fields) != 6 {
		return fmt.Errorf("it has %d fields; write five (minute, hour, day of month, month, day of week), or six with seconds first", len(fields))
	}
	for _, field := range fields {
		if slices.Contains(strings.Split(field, ","), "") {
			return fmt.Errorf("the list %q has an empty item", field)
		}
	}
	ofMonth, ofWeek := &fields[len(fields)-3], &fields[len(fields)-1]

	items := strings.Split(*ofMonth, ",")
	d.last = slices.Contains(items, "l")
	*ofMonth, d.onlyLast = joinItems(slices.DeleteFunc(items, func(item string) bool { return item == "l" }))

	items = nil
	for item := range strings.SplitSeq(*ofWeek, ",") {
		name, ordinal, isNth := strings.Cut(item, "#")
		if !isNth {
			items = append(items, sundayAsZero(item)...)
			continue
		}
		day, known := weekday(name)
		n, err := strconv.Atoi(ordinal)
		if !known || err != nil || n < 1 || n > 5 {
			return fmt.Errorf("%q must be a weekday, #, and a number from 1 to 5, such as FRI#2", item)
		}
		d.nth[day%7] |= 1 << n
	}
	*ofWeek, d.onlyNth = joinItems(items)
	return nil
}

func joinItems(items []string) (field string, empty bool) {
	if len(items) == 0 {
		return "*", true
	}
	return strings.Join(items, ","), false
}

func weekday(text string) (int, bool) {
	if day := slices.Index([]string{"sun", "mon", "tue", "wed", "thu", "fri", "sat"}, text); day >= 0 {
		return day, true
	}
	day, err := strconv.Atoi(text)
	return day, err == nil && day >= 0 && day <= 7
}

// sundayAsZero spells out a weekday or a range that uses 7, or ends the week with SUN.
func sundayAsZero(item string) []string {
	span, stepText, stepped := strings.Cut(item, "/")
	fromText, toText, ranged := strings.Cut(span, "-")
	from, fromKnown := weekday(fromText)
	to, toKnown := weekday(toText)
	step, err := strconv.Atoi(stepText)
	if !stepped {
		step, err = 1, nil
	}
	switch {
	case !fromKnown || err != nil || step < 1 || step > 7 || ranged && !toKnown:
		return []string{item}
	case !ranged && from == 7:
		return []string{"0"}
	case !ranged || from <= to && to < 7:
		return []string{item}
	}
	if to < from {
		to += 7
	}
	var spelled []string
	for day := from; day <= to; day += step {
		spelled = append(spelled, strconv.Itoa(day%7))
	}
	return spelled
}
