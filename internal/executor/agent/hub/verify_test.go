package hub

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/planwarden/planwarden/internal/executor"
	"github.com/planwarden/planwarden/internal/executor/agent/protocol"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/plan"
	"github.com/planwarden/planwarden/internal/plan/cluster"
	"github.com/planwarden/planwarden/internal/support/retry"
	"github.com/planwarden/planwarden/internal/testbed/corpus"
	"github.com/planwarden/planwarden/rules"
)

var job = record.PlanJob{ID: "p1", Root: "web", Inputs: "inputs", MaybeMissing: []string{"vm.a"}}

func (s *script) plan(answer any) (executor.Planned, error) {
	s.t.Helper()
	site := s.site(strings.TrimPrefix(s.token, tokenOf("")))
	return answering(s, answer, func() (executor.Planned, error) { return site.Plan(s.t.Context(), job) })
}

func reviewed(review string) string { return `{"Plan": {"digest": "d", "review": ` + review + `}}` }

func TestAMalformedOrOversizedPlanIsRefused(t *testing.T) {
	acme := newReplica(t).as("acme").connect("a")
	list := func(item string, count int) string { return "[" + strings.Repeat(item+",", count) + item + "]" }
	const oddTime = `{"latest": {"made": "2026-01-01T00:00:00+24:00"}}`
	cases := map[string]string{
		"cannot be read":             `[1]`,
		"not a severity":             reviewed(`{"findings": [{"severity": "@all"}]}`),
		"neither changes nor errors": `{"Plan": {}}`,
		"name of a lock":             `{"Plan": {"errors": [{}], "locks": ["root:f:rival/infra:web"]}}`,
		"too many locks":             `{"Plan": {"errors": [{}], "locks": ` + list(`"state:a"`, maxLocks) + `}}`,
		"Change.Action":              reviewed(`{"changes": [{"action": "x\n/close"}]}`),
		"Attribute.Lines":            reviewed(`{"changes": [{"diff": [{"lines": [""]}]}]}`),
		"an invalid time":            `{"Plan": {"errors": [{}], "guests": {"losses": [` + oddTime + `]}}}`,
		"entries in Review.Changes":  reviewed(`{"changes": ` + list(`{}`, maxListLength) + `}`),
		"limit of 500000 entries":    reviewed(`{"changes": ` + list(`null`, maxElements) + `}`),
		"raise limits.plan_size":     `{"Plan": {"errors": [{}]}, "Sealed": "` + strings.Repeat("AAAA", 600_000) + `"}`,
	}
	if !testing.Short() {
		long := `"` + strings.Repeat("a", maxTextSize) + `"`
		cases["the review of one root"] = reviewed(`{"deferred": ` + list(long, maxReviewSize/maxTextSize) + `}`)
		cases["over the server's limit"] = reviewed(`{"deferred": ` + list(long, 3*maxReviewSize/maxTextSize) + `}`)
	}
	for why, answer := range cases {
		_, err := acme.plan(answer)
		wantWords(t, err, why)
		if !retry.IsFinal(err) {
			t.Errorf("%s: it would be tried again", why)
		}
	}
}

func TestTheBoundsChangeNoHonestReview(t *testing.T) {
	corpus.Each(t, func(t *testing.T, c corpus.Case) {
		if testing.Short() && len(c.JSON) > 20<<10 {
			t.Skip("it is large")
		}
		var in rules.Input
		var err error
		in.Plan, err = plan.Read(bytes.NewReader(c.JSON), in.Policy.PlanOptions())
		must(t, err)
		sent := encode(t, rules.NewReview(in.Plan, rules.Check(in)))
		var review rules.Review
		must(t, cmp.Or(countElements(sent), json.Unmarshal(sent, &review), bound(&review)))
		if kept := encode(t, review); !bytes.Equal(kept, sent) {
			t.Errorf("%s\nhas become\n%s", sent, kept)
		}
	})
}

func TestAPlanKeepsOnlyWhatIsTheAgentsToTell(t *testing.T) {
	r := newReplica(t)
	told := executor.Planned{Plan: &record.Plan{
		ID: "another", Root: "db", Kind: record.Rollback, Digest: "d", Locks: []string{"state:same"},
		Intact: []string{"vm.a", "vm.b"}, Guests: record.Guests{Claims: []cluster.Claim{{Cluster: "same"}}},
		Review: &rules.Review{
			Counts: plan.Counts{Create: -1}, Changes: []plan.Change{{Action: plan.Delete}},
			Findings: []rules.Finding{{Message: strings.Repeat("a", 2*maxTextSize)}},
		},
	}}
	made, err := r.as("acme").connect("a").plan(told)
	must(t, err)
	p := made.Plan
	if p.ID != job.ID || p.Root != job.Root || p.Kind != record.Change || !slices.Equal(p.Intact, job.MaybeMissing) ||
		p.Review.Counts != (plan.Counts{Delete: 1}) || len(p.Review.Findings[0].Message) > maxTextSize {
		t.Errorf("the plan is %.300v, with %+v", p, p.Review.Counts)
	}
	other, err := r.as("rival").connect("a").plan(told)
	must(t, err)
	if other.Plan.Locks[0] == p.Locks[0] || other.Plan.Guests.Claims[0] == p.Guests.Claims[0] {
		t.Errorf("two agents share the lock %q or the claim %+v", p.Locks, p.Guests.Claims)
	}
	// A restore compares these, also after the repository has moved to or from an agent.
	for _, lock := range []string{p.Locks[0], other.Plan.Locks[0], "state:same"} {
		if got := executor.HostsLock(lock); got != "state:same" {
			t.Errorf("%s is %s on a host", lock, got)
		}
	}
}

func TestAnOutcomeIsShortenedAndNotRefused(t *testing.T) {
	r := newReplica(t)
	acme := r.as("acme").connect("a")
	run := r.site("acme").Run(1)
	change := plan.Change{Address: "vm.a", Action: plan.Delete, Destructive: true}
	step := executor.Step{Plan: &record.Plan{Review: &rules.Review{Changes: []plan.Change{change}}}}
	outcome := func() (record.Outcome, error) { return run.Outcome(t.Context(), step) }
	long := strings.Repeat("a", 16<<10)

	told := record.Outcome{Exited: true, ExitCode: 1}
	told.Ledger.Entries = []plan.Entry{{Address: "vm.other", Status: plan.Failed, Error: long}}
	told.Ledger.Errors = slices.Repeat([]plan.Diagnostic{{Detail: long}}, 100)
	got, err := answering(acme, told, outcome)
	must(t, err)
	must(t, fits(got, 2*maxErrorsSize, "the outcome"))
	kept := got.Ledger.Errors
	wantWords(t, kept[len(kept)-1].Summary, fmt.Sprint(100-len(kept)+1, " more errors are left out"))
	if e := got.Ledger.Entries[0]; e.Address != "vm.a" || !e.Destructive || e.Status != plan.Failed ||
		got.ExitCode != 1 {
		t.Errorf("the entry is %.200v", e)
	}

	check, err := answering(acme, record.Check{Remains: slices.Repeat([]string{long}, 100)},
		func() (record.Check, error) { return run.Check(t.Context(), step) })
	must(t, err)
	wantWords(t, check.Errors, "for the plan after the apply")

	_, err = answering(acme, `{"Ledger": {"entries": [{}, {}]}}`, outcome)
	wantWords(t, err, "a ledger with more entries")
	_, err = answering(acme, `{"Log": {"text": "`+strings.Repeat("a", maxLogSize+1)+`"}}`, outcome)
	wantWords(t, err, "a log that is over the size limit")
	_, err = answering(acme, &protocol.Error{Message: strings.Repeat(long, 10)}, outcome)
	if err == nil || len(err.Error()) > 4000 {
		t.Errorf("the error is %.100v", err)
	}
}

func TestNoApplyFollowsABackupThatIsNotDone(t *testing.T) {
	r := newReplica(t)
	acme := r.as("acme").connect("a")
	run := r.site("acme").Run(1)
	large := strings.Repeat("AAAA", maxGuestSize/4)
	for saved, want := range map[string]string{
		`[{"address": "vm.a", "state": "done"}]`:                            "<nil>",
		`[{"address": "vm.a", "state": "running"}]`:                         "an unfinished backup without a reason",
		`[{"address": "vm.a", "state": "skipped"}]`:                         "without a reason",
		`[{"address": "vm.b", "state": "done"}]`:                            "without a reason",
		`[null]`:                                                            "without a reason",
		`[{"address": "vm.a", "state": "done", "sealed": "` + large + `"}]`: "without a reason",
	} {
		backups := executor.Backups{
			List: []*record.Backup{{Loss: cluster.Loss{Address: "vm.a"}, State: record.BackupWaiting}},
			Save: func(context.Context) error { return nil },
		}
		backUp := func() ([]record.Refusal, error) { return run.BackUp(t.Context(), backups) }
		_, err := answering(acme, `[]`, backUp, callback{string(protocol.SaveBackups), saved})
		wantWords(t, err, want)
	}
}
