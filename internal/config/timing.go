package config

import (
	"fmt"
	"slices"
	"strings"
	"time"
)

// What a window covers.
const (
	CoversAll        = "all"
	CoversDisruptive = "disruptive"
)

// Window is a time of the week in which applies may start. It follows the
// wall clock of its zone, through changes of daylight saving.
type Window struct {
	// Days are those on which it opens. Empty means every day.
	Days []Days `yaml:"days"`
	From Clock  `yaml:"from"`
	// To is on the next day unless it is later than From.
	To   Clock `yaml:"to"`
	Zone Zone  `yaml:"time_zone"`
	// Covers is CoversDisruptive if only plans that destroy or reboot something must wait for the window.
	Covers string `yaml:"covers"`
}

func (w *Window) setDefaults() {
	w.To = endOfDay
	w.Covers = CoversAll
}

// Contains reports whether the window is open at a time.
func (w Window) Contains(t time.Time) bool {
	t = t.In(w.Zone.Location())
	now := Clock(t.Hour()*60 + t.Minute())
	today := t.Weekday()
	if w.From < w.To {
		return w.opensOn(today) && w.From <= now && now < w.To
	}
	yesterday := (today + 6) % 7
	return w.opensOn(today) && w.From <= now || w.opensOn(yesterday) && now < w.To
}

func (w Window) opensOn(day time.Weekday) bool {
	return len(w.Days) == 0 || slices.ContainsFunc(w.Days, func(d Days) bool { return d.contains(day) })
}

// String returns such words as "Mon–Thu, Sat 22:00–04:00 (Europe/Paris)".
func (w Window) String() string {
	var days []string
	for _, d := range w.Days {
		days = append(days, d.String())
	}
	if len(days) == 0 {
		days = []string{"every day"}
	}
	return fmt.Sprintf("%s %s–%s (%s)", strings.Join(days, ", "), w.From, w.To, w.Zone.Location())
}

// Freeze is a span of time in which no apply starts.
type Freeze struct {
	From   string `yaml:"from"`
	Until  string `yaml:"until"`
	Zone   Zone   `yaml:"time_zone"`
	Reason string `yaml:"reason"`

	// Start is the freeze's first instant, and End is the first instant after it. Zero means no limit on that side.
	Start time.Time `yaml:"-"`
	End   time.Time `yaml:"-"`
}

// Contains reports whether the freeze is in force at a time.
func (f Freeze) Contains(t time.Time) bool {
	return !t.Before(f.Start) && (f.End.IsZero() || t.Before(f.End))
}

func (l loader) timing(key string, r *Repo) {
	if r.Windows != nil && len(r.Windows) == 0 {
		l.add(key+".windows", "lists no window: leave it out to apply at any time, or add a freeze to stop all applies")
	}
	for i, window := range r.Windows {
		l.window(item(key+".windows", i), window)
	}
	for i := range r.Freezes {
		l.freeze(item(key+".freezes", i), &r.Freezes[i])
	}
}

const zoneRemedy = "give a zone such as Europe/Paris, or UTC"

func (l loader) window(key string, w Window) {
	if w.Days != nil && len(w.Days) == 0 {
		l.add(key+".days", "lists no day: leave it out for every day")
	}
	if w.From == endOfDay {
		l.add(key+".from", "24:00 is the end of a day: write 00:00, on the next day")
	} else if w.From == w.To && !l.unreadable[key+".from"] {
		l.add(key+".to", "is the same as from: leave both out for whole days")
	}
	if w.Zone.location == nil {
		l.require(key+".time_zone", "", zoneRemedy)
	}
	l.oneOf(key+".covers", w.Covers, CoversAll, CoversDisruptive)
}

func (l loader) freeze(key string, f *Freeze) {
	l.require(key+".reason", f.Reason, "give a reason, which is shown when an apply is refused")
	f.Start = l.freezeBound(key, "from", f.From, f.Zone, 0)
	f.End = l.freezeBound(key, "until", f.Until, f.Zone, 1)
	if !f.End.IsZero() && !f.End.After(f.Start) {
		l.add(key+".until", "must be later than from")
	}
}

// freezeBound parses the start or the end of a freeze. A date without a time stands for
// the start of that day, or with days = 1 for the start of the next.
func (l loader) freezeBound(key, name, text string, zone Zone, days int) time.Time {
	text = strings.Join(strings.Fields(strings.ToUpper(text)), "T")
	if text == "" {
		return time.Time{}
	}
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04Z07:00"} {
		if t, err := time.Parse(layout, text); err == nil {
			return t
		}
	}
	for _, layout := range []string{time.DateOnly, "2006-01-02T15:04", "2006-01-02T15:04:05"} {
		t, err := time.ParseInLocation(layout, text, zone.Location())
		if err != nil {
			continue
		}
		if zone.location == nil {
			l.add(key+".time_zone", "is needed to read %s: %s", name, zoneRemedy)
		}
		if layout == time.DateOnly {
			day, _ := time.Parse(layout, text) // it was read above
			return zone.startOfDay(day.AddDate(0, 0, days))
		}
		return t
	}
	l.add(child(key, name), "expected a date that exists, with the year first, such as 2026-12-24 or 2026-12-24 18:00")
	return time.Time{}
}
