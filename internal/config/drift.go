package config

import (
	"errors"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/robfig/cron/v3"
)

// never is the schedule that turns off an inherited schedule for some repositories.
const never = "never"

// Drift says when the default branch is planned.
type Drift struct {
	// Schedule is a cron line, a word such as @daily, or "never".
	Schedule string `yaml:"schedule"`
	Zone     Zone   `yaml:"time_zone"`
}

// Line returns the schedule and its zone as one text, to compare schedules by. It is empty without one.
func (d *Drift) Line() string {
	if d == nil || d.Schedule == never {
		return ""
	}
	return d.Schedule + " " + d.Zone.Location().String()
}

// Next returns the first check after a time, or the zero time when there is none.
func (d *Drift) Next(after time.Time) time.Time {
	if d.Line() == "" {
		return time.Time{}
	}
	schedule, err := parseSchedule(d.Schedule)
	if err != nil {
		return time.Time{} // It was refused when it was read.
	}
	return schedule.Next(after.In(d.Zone.Location()))
}

func parseSchedule(line string) (cron.Schedule, error) {
	if strings.Contains(line, "TZ=") {
		return nil, errors.New("the time zone belongs under time_zone")
	}
	// The library would round a shorter interval up to one second.
	if every, ok := strings.CutPrefix(line, "@every "); ok {
		if pause, err := time.ParseDuration(every); err == nil && pause < time.Second {
			return nil, errors.New("the interval is under a second")
		}
	}
	return cron.ParseStandard(line)
}

// sundayLast matches a weekday or a range that ends on Sunday. crontab accepts 7 for Sunday, and the library only 0.
var sundayLast = regexp.MustCompile(`(?i)^(?:(\w+)-(?:7|sun)|7)$`)

// normalizeSchedule returns a schedule in the cron library's syntax.
// People leave out the "@" of "@daily", since YAML allows it only in quotes.
func normalizeSchedule(line string) string {
	fields := strings.Fields(line)
	line = strings.Join(fields, " ")
	if _, err := time.ParseDuration(line); err == nil {
		return "@every " + line
	}
	if slices.Contains([]string{"hourly", "daily", "weekly", "monthly"}, line) || strings.HasPrefix(line, "every ") {
		return "@" + line
	}
	if len(fields) != 5 {
		return line
	}
	days := strings.Split(fields[4], ",")
	for i, day := range days {
		if match := sundayLast.FindStringSubmatch(day); match != nil && match[1] != "" {
			days[i] = match[1] + "-6,0"
		} else if match != nil {
			days[i] = "0"
		}
	}
	fields[4] = strings.Join(days, ",")
	return strings.Join(fields, " ")
}

func (l loader) drift(key string, drift *Drift) {
	const remedy = `give a cron line of five fields such as "30 5 * * mon-fri", daily, 6h or never`
	if drift == nil {
		return
	}
	drift.Schedule = normalizeSchedule(drift.Schedule)
	l.require(key+".schedule", drift.Schedule, remedy)
	if drift.Schedule == "" || drift.Schedule == never {
		return
	}
	if schedule, err := parseSchedule(drift.Schedule); err != nil {
		l.add(key+".schedule", "%v: %s", err, remedy)
	} else if schedule.Next(time.Now()).IsZero() {
		l.add(key+".schedule", "names a day that never comes: %s", remedy)
	}
}
