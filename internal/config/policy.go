package config

import (
	"encoding/json"
	"reflect"
	"slices"
	"time"

	"github.com/planwarden/planwarden/internal/support/hashing"
)

// DefaultCheckTimeout is how long a check may run, unless it has a timeout of its own.
const DefaultCheckTimeout = 2 * time.Minute

// Check is an operator's program that tests each plan's JSON. An exit code other than 0 blocks the plan.
type Check struct {
	// Name is also the rule ID of its finding.
	Name string `yaml:"name" json:"name"`
	// Command is run by /bin/sh in an empty folder. $PLANWARDEN_PLAN is the path of the plan's JSON.
	Command string `yaml:"command" json:"command"`
	// Timeout is 0 for the default.
	Timeout time.Duration `yaml:"timeout" json:"timeout,omitempty"`
}

// PolicyHash returns a hash of the operator's rules and checks, or "" if there are no rules and no checks.
func (r Repo) PolicyHash() string {
	if reflect.ValueOf(r.Rules).IsZero() && len(r.Checks) == 0 {
		return ""
	}
	// Plain data cannot fail, and a map's keys come out sorted.
	policy, _ := json.Marshal([]any{r.Rules, append([]Check{}, r.Checks...)})
	return hashing.Sum(string(policy))
}

// operatorPolicy checks an entry's rules, checks and waivers.
func (l loader) operatorPolicy(key string, r *Repo) {
	l.policy(key, r.Rules.Validate())
	for i, check := range r.Checks {
		at := item(key+".checks", i)
		if err := r.Rules.ValidateCheckName(check.Name); err != nil {
			l.add(at+".name", "%v", err)
		} else if slices.ContainsFunc(r.Checks[:i], func(other Check) bool { return other.Name == check.Name }) {
			l.add(at+".name", "an earlier check has this name")
		}
		l.require(at+".command", check.Command, "give a command for /bin/sh")
		if l.given(at+".timeout") && check.Timeout <= 0 {
			l.add(at+".timeout", "must be longer than 0s")
		}
	}
	if r.Waivers != nil && r.Waivers.Empty() {
		l.add(key+".waivers", "names nobody: list users or groups, or remove it")
	}
}
