package config

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// Limits bound the resources that one user, merge request or run can use.
type Limits struct {
	CommandsPerMinute int `yaml:"commands_per_minute"`
	// Roots is how many root modules one merge request may plan.
	Roots int `yaml:"roots"`
	// PlanSize bounds a plan's JSON and its bundle, and LogSize an apply's output.
	PlanSize Size `yaml:"plan_size"`
	LogSize  Size `yaml:"log_size"`
	// LFSSize bounds the Git LFS files that are fetched for one root.
	LFSSize   Size          `yaml:"lfs_size"`
	PlanTime  time.Duration `yaml:"plan_time"`
	ApplyTime time.Duration `yaml:"apply_time"`
	// Grace is the time from interrupting an apply to killing it.
	Grace time.Duration `yaml:"grace"`
	// Drain is how long a shutdown waits for applies before it interrupts them.
	Drain time.Duration `yaml:"drain"`
	// KeepDays is how long the records of a closed or merged merge request are kept. KeepAuditDays is the same for the
	// audit log, where 0 means forever.
	KeepDays      int `yaml:"keep_days"`
	KeepAuditDays int `yaml:"keep_audit_days"`
}

// DefaultLimits are the limits that apply unless the configuration sets others.
var DefaultLimits = Limits{
	CommandsPerMinute: 30,
	Roots:             500,
	PlanSize:          256 << 20,
	LogSize:           64 << 20,
	LFSSize:           8 << 30,
	PlanTime:          time.Hour,
	ApplyTime:         6 * time.Hour,
	Grace:             2 * time.Minute,
	Drain:             30 * time.Minute,
	KeepDays:          90,
}

// Keep is KeepDays as a duration.
func (l Limits) Keep() time.Duration { return time.Duration(l.KeepDays) * 24 * time.Hour }

// Size is a number of bytes, written as 500KB, 64MB or 1GB.
type Size int64

var sizeUnits = map[string]Size{"k": 1 << 10, "m": 1 << 20, "g": 1 << 30}

var sizeForm = regexp.MustCompile(`^(?i)\s*(\d{1,9})\s*([kmg])i?b?\s*$`)

// UnmarshalText implements encoding.TextUnmarshaler.
func (s *Size) UnmarshalText(text []byte) error {
	parts := sizeForm.FindStringSubmatch(string(text))
	if parts == nil {
		return errors.New("expected a whole number with a unit, such as 500KB, 64MB or 1GB")
	}
	number, err := strconv.ParseInt(parts[1], 10, 64)
	*s = Size(number) * sizeUnits[strings.ToLower(parts[2])]
	return err
}

func (s Size) String() string {
	if s%(1<<20) == 0 {
		return fmt.Sprint(int64(s)>>20, " MB")
	}
	return fmt.Sprint(int64(s)>>10, " KB")
}

func (l loader) limits(limits Limits) {
	const century = 36500
	for name, value := range map[string]int64{
		"commands_per_minute": int64(limits.CommandsPerMinute),
		"roots":               int64(limits.Roots),
		"keep_days":           int64(limits.KeepDays),
		"plan_size":           int64(limits.PlanSize),
		"log_size":            int64(limits.LogSize),
		"lfs_size":            int64(limits.LFSSize),
		"plan_time":           int64(limits.PlanTime),
		"apply_time":          int64(limits.ApplyTime),
		"grace":               int64(limits.Grace),
	} {
		if value <= 0 {
			l.add("limits."+name, "must be more than 0")
		}
	}
	if limits.Drain < 0 {
		l.add("limits.drain", "must be 0s or longer")
	}
	if limits.KeepDays > century {
		l.add("limits.keep_days", "must be %d or less", century)
	}
	if limits.KeepAuditDays < 0 || limits.KeepAuditDays > century {
		l.add("limits.keep_audit_days", "must be from 1 to %d, or 0 for ever", century)
	}
}
