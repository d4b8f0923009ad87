package config

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
	_ "time/tzdata" // Zones must work on a host without a zone database.
)

// Days is one weekday, or a range of them, which may pass the end of the week.
type Days struct{ First, Last time.Weekday }

// UnmarshalText reads "sat", "Saturday" or "mon-fri".
func (d *Days) UnmarshalText(text []byte) error {
	first, last, isRange := strings.Cut(strings.ReplaceAll(string(text), "–", "-"), "-")
	if !isRange {
		last = first
	}
	d.First, d.Last = weekday(first), weekday(last)
	if d.First < 0 || d.Last < 0 {
		return errors.New("expected a day in English or a range, such as sat or mon-fri")
	}
	return nil
}

func (d Days) contains(day time.Weekday) bool {
	sinceFirst := func(day time.Weekday) time.Weekday { return (day - d.First + 7) % 7 }
	return sinceFirst(day) <= sinceFirst(d.Last)
}

func (d Days) String() string {
	return strings.Join(slices.Compact([]string{d.First.String()[:3], d.Last.String()[:3]}), "–")
}

func weekday(name string) time.Weekday {
	name = strings.ToLower(strings.TrimSpace(name))
	for day := range time.Saturday + 1 {
		if len(name) >= 3 && strings.HasPrefix(strings.ToLower(day.String()), name) {
			return day
		}
	}
	return -1
}

// Clock is a time of day, in minutes after midnight.
type Clock int

const endOfDay Clock = 24 * 60

var clockForm = regexp.MustCompile(`^(\d\d?):([0-5]\d)(:00)?$`)

// UnmarshalText reads "22:00", up to "24:00".
func (c *Clock) UnmarshalText(text []byte) error {
	if parts := clockForm.FindStringSubmatch(strings.TrimSpace(string(text))); parts != nil {
		hour, _ := strconv.Atoi(parts[1]) // both are digits
		minute, _ := strconv.Atoi(parts[2])
		if read := Clock(hour*60 + minute); read <= endOfDay {
			*c = read
			return nil
		}
	}
	return errors.New("expected a time on the 24-hour clock, such as 06:30 or 22:00")
}

func (c Clock) String() string { return fmt.Sprintf("%02d:%02d", int(c)/60, int(c)%60) }

// Zone is a time zone. The zero value is UTC.
type Zone struct{ location *time.Location }

// UnmarshalText reads a name of the IANA database. It refuses "Local", which replicas may not share.
func (z *Zone) UnmarshalText(text []byte) error {
	name := strings.TrimSpace(string(text))
	location, err := time.LoadLocation(name)
	if err != nil || name == "" || name == "Local" {
		return errors.New("is not a known time zone: " + zoneRemedy + ". The name is case-sensitive")
	}
	z.location = location
	return nil
}

// Location returns the time zone. It never returns nil.
func (z Zone) Location() *time.Location {
	if z.location == nil {
		return time.UTC
	}
	return z.location
}

// startOfDay returns the first instant of a date, also where daylight saving skips its midnight.
func (z Zone) startOfDay(date time.Time) time.Time {
	t := time.Date(date.Year(), date.Month(), date.Day(), 0, 0, 0, 0, z.Location())
	if t.Day() != date.Day() {
		_, t = t.ZoneBounds()
	}
	return t
}
