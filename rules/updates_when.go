package rules

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/planwarden/planwarden/internal/plan"
)

// This file has the conditions that the tables of harmful updates use.

// stays reports whether the block that holds the setting is there both before and after.
func (s setting) stays() bool { return !s.Added && !s.Removed }

// changes is true when a setting gets a different value, or its first value.
func changes(s setting) bool { return s.stays() && (!s.Old.Unset() || !s.New.Unset()) }

// departs is true when a value that was set gets another, or is cleared.
func departs(s setting) bool { return s.stays() && !s.Old.Unset() }

// isReplaced is true when a value that was set gets another value. Clearing does not count: Telmate/proxmox plans
// to clear settings that the code leaves out, and then leaves them unchanged.
func isReplaced(s setting) bool { return departs(s) && !s.New.Unset() }

func isSet(s setting) bool { return s.stays() && !s.New.Unset() }

func turnsOn(s setting) bool { return s.stays() && s.Old.Unset() && !s.New.Unset() }

// turnsOff also covers a switch that is on by default, and that the code sets for the first time.
func turnsOff(s setting) bool {
	return s.stays() && (s.New.Text() == "false" || s.New.Text() == "0") && (s.Old.Null() || !s.Old.Unset())
}

// ends is turnsOff for a switch that is off by default.
func ends(s setting) bool { return s.stays() && !s.Old.Unset() && s.New.Unset() }

func isRemoved(s setting) bool {
	// A key that leaves one of cloned_vm's maps is only no longer managed.
	return s.Removed && kind(s.of) != "cloned_vm"
}

// isUnmounted is isRemoved for a mount whose loss no other rule reports.
func isUnmounted(s setting) bool { return s.Removed && len(s.of.DisksLost) == 0 }

func becomes(values ...string) func(setting) bool {
	return func(s setting) bool { return s.stays() && slices.Contains(values, s.New.Text()) }
}

func either(conditions ...func(setting) bool) func(setting) bool {
	return func(s setting) bool {
		return slices.ContainsFunc(conditions, func(holds func(setting) bool) bool { return holds(s) })
	}
}

func falls(s setting) bool {
	before, knownBefore := s.Old.Int()
	after, knownAfter := s.New.Int()
	return knownBefore && knownAfter && after < before
}

func rises(s setting) bool { return falls(s.reversed()) }

func (s setting) reversed() setting {
	s.Old, s.New = s.New, s.Old
	return s
}

// limitFalls is falls for a limit where 0, -1 or no value means unlimited.
func limitFalls(s setting) bool {
	before, _ := s.Old.Int()
	after, _ := s.New.Int()
	return after > 0 && (before <= 0 || after < before)
}

// remarks are the attributes of a block that do not affect its behaviour.
var remarks = []string{"comment", "log", "pos"}

// members returns the elements of a list, the keys of a map, or the words of a text.
func members(v plan.Value) []string {
	if v.Unset() {
		return nil
	}
	all := splitList(v.Text())
	for _, element := range v.List() {
		all = append(all, identity(element))
	}
	return append(all, v.Keys()...)
}

// identity is equal for elements of a list that mean the same.
func identity(element plan.Value) string {
	text := element.Text()
	for _, key := range element.Keys() {
		if member := element.Get(key); !member.Unset() && !member.Unknown() && !slices.Contains(remarks, key) {
			text += fmt.Sprint(key, "=", member.Native(nil), " ")
		}
	}
	return text
}

// missing returns the members that a setting loses.
func (s setting) missing() []string {
	after := members(s.New)
	return slices.DeleteFunc(members(s.Old), func(member string) bool { return slices.Contains(after, member) })
}

func loses(s setting) bool { return s.stays() && len(s.missing()) > 0 }

func gains(s setting) bool { return len(s.reversed().missing()) > 0 }

// narrows is loses for a list where empty means everything.
func narrows(s setting) bool { return !s.New.Empty() && (s.Old.Empty() || loses(s)) }

// losesBootDevice also reads Telmate's "order=scsi0;net0".
func losesBootDevice(s setting) bool {
	devices := func(v plan.Value) []string {
		all := members(v)
		for i := range all {
			all[i] = strings.TrimPrefix(all[i], "order=")
		}
		return all
	}
	before, after := devices(s.Old), devices(s.New)
	return len(after) > 0 &&
		slices.ContainsFunc(before, func(device string) bool { return !slices.Contains(after, device) })
}

// losesNarrowPrivilege is true when a role loses a privilege, other than those that pve-broad-acl asks to remove.
func losesNarrowPrivilege(s setting) bool {
	return slices.ContainsFunc(s.missing(), func(privilege string) bool {
		return !slices.Contains(broadPrivileges, privilege)
	})
}

// expiresSooner compares dates in RFC 3339. A user without an expiry has the year 1970.
func expiresSooner(s setting) bool {
	never := func(date string) bool { return date == "" || strings.HasPrefix(date, "1970-") }
	before, after := s.Old.Text(), s.New.Text()
	return !never(after) && (never(before) || after < before)
}

// retention returns the keep-* counts of a job or a storage. It is empty when every backup is kept.
func retention(v plan.Value) map[string]int64 {
	options := map[string]string{}
	for option := range strings.SplitSeq(v.Text(), ",") {
		name, value, _ := strings.Cut(option, "=")
		options[name] = value
	}
	for _, name := range append(v.Keys(), v.Index(0).Keys()...) {
		options[strings.ReplaceAll(name, "_", "-")] = v.Get(name).Text()
	}
	counts := map[string]int64{}
	if all := options["keep-all"]; all == "true" || all == "1" {
		return counts
	}
	for name, value := range options {
		if n, _ := strconv.ParseInt(value, 10, 64); n > 0 && strings.HasPrefix(name, "keep-") {
			counts[name] = n
		}
	}
	return counts
}

func keepsFewer(s setting) bool {
	before, after := retention(s.Old), retention(s.New)
	if len(after) == 0 {
		return false
	}
	for name, count := range before {
		if after[name] < count {
			return true
		}
	}
	return len(before) == 0
}

var (
	timeOfDay = regexp.MustCompile(`(^| )\d\d?:\d\d$`)
	interval  = regexp.MustCompile(`^\*/(\d+)$`)
)

// mayRunLessOften is false for a schedule that only gets another time of day,
// becomes daily, or gets a shorter interval.
func mayRunLessOften(s setting) bool {
	before, after := s.Old.Text(), s.New.Text()
	old, current := interval.FindStringSubmatch(before), interval.FindStringSubmatch(after)
	if old != nil && current != nil {
		oldMinutes, _ := strconv.Atoi(old[1]) // too long a number reads as the largest
		minutes, _ := strconv.Atoi(current[1])
		return minutes > oldMinutes
	}
	days := func(schedule string) string {
		return strings.TrimSuffix(strings.TrimSuffix(timeOfDay.ReplaceAllString(schedule, ""), "daily"), "*-*-*")
	}
	atMostDaily := timeOfDay.MatchString(before) || hasWord("daily weekly monthly yearly", before)
	return !atMostDaily || days(after) != "" && days(after) != days(before)
}

// letsLessThrough reports whether a firewall loses a rule that accepts traffic, gains a rule that refuses traffic,
// or moves a refusing rule before an accepting rule. A security group counts as both kinds of rule.
func letsLessThrough(s setting) bool {
	before, after := activeRules(s.Old), activeRules(s.New)
	for i, rule := range before {
		at := slices.Index(after, rule)
		if rule.accepts && at < 0 {
			return true
		}
		overtakes := func(other firewallRule) bool { return other.refuses && !slices.Contains(before[:i], other) }
		if rule.accepts && slices.ContainsFunc(after[:at], overtakes) {
			return true
		}
	}
	isNewRefusal := func(rule firewallRule) bool { return rule.refuses && !slices.Contains(before, rule) }
	return slices.ContainsFunc(after, isNewRefusal)
}

type firewallRule struct {
	identity         string
	accepts, refuses bool
}

func activeRules(list plan.Value) (active []firewallRule) {
	for _, rule := range list.List() {
		if action := rule.Get("action").Text(); rule.Get("enabled").Text() != "false" {
			accepts, refuses := action != "DROP" && action != "REJECT", action != "ACCEPT"
			active = append(active, firewallRule{identity(rule), accepts, refuses})
		}
	}
	return active
}

// losesGuests is loses for a backup job's selection, unless the job covers all guests afterwards.
func losesGuests(s setting) bool { return loses(s) && !s.of.After.Get("all").Bool() }

// retags is changes for a VLAN tag or an MTU. Telmate/proxmox 2 writes "none" as -1.
func retags(s setting) bool {
	before, _ := s.Old.Int()
	after, _ := s.New.Int()
	return s.stays() && max(before, 0) != max(after, 0)
}

// bindsElsewhere is true when a bind mount gets another folder of the host.
func bindsElsewhere(s setting) bool { return isReplaced(s) && strings.HasPrefix(s.Old.Text(), "/") }
