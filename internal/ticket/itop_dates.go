package ticket

import (
	"context"
	"errors"
	"fmt"
	"time"
)

// ErrWrongZone says that iTop's clock is not in the zone that the configuration names.
var ErrWrongZone = errors.New("set itop.changes.time_zone to the timezone in iTop's config-itop.php, " +
	"and check the clocks of both hosts")

// clockTolerance is less than the 15 minutes by which the two nearest time zones differ.
const clockTolerance = 5 * time.Minute

// period runs from start until just before end. Both are in UTC.
type period struct{ start, end time.Time }

func (p period) empty() bool { return !p.start.Before(p.end) }

// within returns the part of p that is also in other.
func (p period) within(other period) period {
	if other.start.After(p.start) {
		p.start = other.start
	}
	if other.end.Before(p.end) {
		p.end = other.end
	}
	return p
}

// readPeriod returns the shortest period that two of iTop's dates can mean. It is empty if one is missing.
func readPeriod(start, end string, zone *time.Location) period {
	_, from := readDate(start, zone)
	until, _ := readDate(end, zone)
	if from.IsZero() || until.IsZero() {
		return period{}
	}
	return period{from.UTC(), until.UTC()}
}

// readDate returns the first and last instants at which a zone's clocks show one of iTop's dates. They differ in the
// hour that daylight saving repeats. In the hour that it skips, both are the moment when the clocks jump. Both are zero
// if date is empty or invalid.
func readDate(date string, zone *time.Location) (first, last time.Time) {
	shown, err := time.Parse(time.DateTime, date)
	if err != nil {
		return time.Time{}, time.Time{}
	}
	// A day before and a day after, the zone has every offset that the date can have.
	before, after := shown.AddDate(0, 0, -1).In(zone), shown.AddDate(0, 0, 1).In(zone)
	for _, near := range []time.Time{before, after} {
		_, offset := near.Zone()
		instant := shown.Add(-time.Duration(offset) * time.Second).In(zone)
		if instant.Format(time.DateTime) != date {
			continue
		}
		if first.IsZero() {
			first = instant
		}
		last = instant
	}
	if first.IsZero() {
		_, jump := before.ZoneBounds()
		return jump, jump
	}
	return first, last
}

// checkClock compares a date that iTop has just written with the local clock. iTop has no other way to reveal its time
// zone.
func checkClock(written string, zone *time.Location) error {
	first, last := readDate(written, zone)
	now := time.Now()
	if now.Sub(first).Abs() < clockTolerance || now.Sub(last).Abs() < clockTolerance {
		return nil
	}
	return fmt.Errorf("iTop's clock shows %q, but in %s it is %s: %w",
		written, zone, now.In(zone).Format(time.DateTime), ErrWrongZone)
}

// confirmZone checks iTop's clock if an approved change lets an apply start now, or in a moment.
// Only a write reveals that clock, so it updates last_update, which does not appear in the change's history.
func (s itopChanges) confirmZone(ctx context.Context, change object, state ChangeState) error {
	now := time.Now()
	if now.Before(state.Start.Add(-time.Minute)) || !now.Before(state.End) {
		return nil
	}
	touched, err := s.call(ctx, operation{
		Operation: "core/update", Class: change.Class, Key: change.Key, Comment: author,
		Fields: map[string]any{"last_update": now.Unix()}, OutputFields: "last_update",
	})
	if err != nil {
		return err
	}
	if len(touched) == 0 {
		return errors.New("iTop's response contains no change")
	}
	return checkClock(touched[0].Fields.LastUpdate, s.site.Changes.Location())
}
