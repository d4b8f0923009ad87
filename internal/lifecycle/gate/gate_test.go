package gate_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/planwarden/planwarden/internal/config"
	"github.com/planwarden/planwarden/internal/forge"
	"github.com/planwarden/planwarden/internal/lifecycle/gate"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/plan"
	"github.com/planwarden/planwarden/internal/report/message"
	"github.com/planwarden/planwarden/rules"
)

var (
	author   = forge.User{ID: 1, Login: "author"}
	reviewer = forge.User{ID: 2, Login: "reviewer"}
)

func second(n int64) time.Time { return time.Unix(1_700_000_000+n, 0) }

func offer(head, web string) record.Offer {
	return record.Offer{Head: head, Digests: map[string]string{"dns": "dns-1", "web": web}, Foreseeable: true}
}

func root(path string) gate.Root {
	review := &rules.Review{Changes: []plan.Change{{Address: "vm.a", Action: plan.Create}}}
	return gate.Root{
		Root:    &record.Root{Path: path, State: record.RootPlanned},
		Planned: &record.Plan{Digest: path + "-1", Review: review},
	}
}

// Facts adds the ways in which the tests change them.
type Facts struct{ gate.Facts }

// passing has two roots shown at second 10, an approval at 20 and the command at 30.
func passing() *Facts {
	return &Facts{gate.Facts{
		Run: &record.Run{ID: 7, Written: second(30), Offer: offer("head", "web-1")},
		Request: &record.Request{
			Facts:    forge.Request{State: forge.Open, Author: author, Head: "head"},
			Roots:    []*record.Root{{Path: "dns"}, {Path: "web"}},
			Showings: []record.Showing{{Offer: offer("head", "web-1"), At: second(10)}},
		},
		Roots: []gate.Root{root("dns"), root("web")},
		Repo:  config.Repo{Approvals: 1},
		ForgeFacts: gate.ForgeFacts{
			Rights: gate.Rights{Access: gate.ApplyAccess},
			Approvals: []record.Approval{{
				Approval: forge.Approval{ID: "a1", User: reviewer, At: second(20), OfHead: true}, Writer: true,
			}},
		},
	}}
}

func (f *Facts) web() *gate.Root { return &f.Roots[1] }

// replan gives web another plan, shown at a time.
func (f *Facts) replan(digest string, at int64, earlier ...string) {
	f.web().Planned.Digest, f.Run.Offer = digest, offer("head", digest)
	f.Request.Showings = append(f.Request.Showings,
		record.Showing{Offer: f.Run.Offer, At: second(at), Earlier: earlier})
}

func (f *Facts) find(severity rules.Severity, stake string) {
	f.web().Planned.Review.Findings = []rules.Finding{{
		Rule: "replace", Severity: severity, Address: "vm.a", Stake: stake,
	}}
}

// planning makes a root one that is being planned.
func planning(r *gate.Root) {
	r.State = record.RootPlanning
	r.Planned = nil
}

func (f *Facts) hold(kind record.HoldKind) {
	f.web().Hold = &record.Hold{By: record.Ref{Number: 4}, Kind: kind}
}

var reader = message.Reader{
	Dialect: forge.Dialect{Noun: "merge request", Sigil: "!", Reapprove: "Revoke first."},
	Lookup: func(ref record.Ref) *record.Request {
		return &record.Request{Reads: 1, Facts: forge.Request{Repo: "infra/prod", Number: ref.Number}}
	},
}

// describe gives a verdict as one line that starts with "apply", "wait" or "refuse".
func describe(v gate.Verdict) string {
	switch {
	case v.Wait != nil:
		return "wait " + reader.Wait(v.Wait)
	case len(v.Refusals) > 0:
		return fmt.Sprint("refuse ", reader.Refusals(v.Refusals))
	}
	return fmt.Sprint("apply ", gate.Paths(v.Roots), " then ", gate.Paths(v.Deferred))
}

func TestApply(t *testing.T) {
	both := []string{"apply [dns web] then []"}
	for _, c := range []struct {
		name   string
		change func(*Facts)
		// want is how the verdict starts, and then further words in it.
		want []string
	}{
		{"all is well", func(*Facts) {}, both},
		{"merged", func(f *Facts) { f.Request.Facts.State = forge.Merged }, both},
		{"closed", func(f *Facts) { f.Request.Facts.State = forge.Closed }, []string{"refuse", "is closed"}},
		{"an obstacle", func(f *Facts) { f.Request.Obstacle = &record.Obstacle{Kind: record.MergeConflict} },
			[]string{"refuse", "conflict stops the plan.", "rebase"}},
		{"every unmet condition at once", func(f *Facts) {
			f.Rights.Access, f.Objectors, f.Approvals, f.Request.Facts.Draft = gate.ReadAccess,
				[]forge.User{reviewer}, nil, true
			f.find(rules.Confirm, "disk")
		}, []string{"refuse", "no write access", "asked for changes", "is a draft", "needs 1 approval",
			"needs confirmation"}},

		{"one root by name", func(f *Facts) { f.Run.Roots = []string{"web"} }, []string{"apply [web] then []"}},
		{"an unknown root", func(f *Facts) { f.Run.Roots = []string{"wbe"} }, []string{"refuse", "no root `wbe`"}},
		{"one root applied already", func(f *Facts) { f.web().State = record.RootApplied },
			[]string{"apply [dns] then []"}},
		{"nothing left", func(f *Facts) { f.web().State, f.Roots[0].Planned.Review.Changes = record.RootApplied, nil },
			[]string{"refuse", "nothing to apply"}},
		{"a state that was not saved", func(f *Facts) { f.web().Hold = &record.Hold{Kind: record.HoldUnsaved} },
			[]string{"refuse", "did not reach its backend"}},
		{"another's unsaved state, under a running repair", func(f *Facts) {
			f.hold(record.HoldUnsaved)
			f.web().Contended = true
		}, []string{"refuse", "could not save its state"}},
		{"an empty plan of a state that is being changed", func(f *Facts) {
			f.hold(record.HoldApplying)
			f.web().Planned.Review.Changes, f.web().Unreliable = nil, true
		}, []string{"refuse", "held by infra/prod"}},
		{"a failed plan", func(f *Facts) { f.web().Planned.Review = nil },
			[]string{"refuse", "`web` could not be planned"}},
		{"a block finding", func(f *Facts) { f.find(rules.Block, "") }, []string{"refuse", "`web` is blocked"}},
		{"a block finding on another root", func(f *Facts) {
			f.find(rules.Block, "")
			f.Run.Roots = []string{"dns"}
		}, []string{"apply [dns] then []"}},
		{"still planning", func(f *Facts) { planning(f.web()) }, []string{"wait the plan of `web`"}},
		{"after a root that is still planning", func(f *Facts) {
			f.Run.Roots, f.web().After = []string{"web"}, []string{"dns"}
			planning(&f.Roots[0])
		}, []string{"wait the plan of `dns`"}},
		{"applied, but pushed to meanwhile", func(f *Facts) {
			f.web().State, f.web().Result = record.RootStale, record.Settled
		}, []string{"wait the plan of `web`"}},
		{"no waiting for someone who is barred", func(f *Facts) {
			planning(f.web())
			f.Rights.Access = gate.ReadAccess
		}, []string{"refuse", "no write access"}},
		{"in use by an earlier run", func(f *Facts) { f.web().Reserve(6) }, []string{"wait an earlier apply"}},
		{"held", func(f *Facts) { f.hold(record.HoldUnmerged) }, []string{"refuse", "held by infra/prod"}},
		{"held by a running apply, so queued", func(f *Facts) {
			f.hold(record.HoldApplying)
			f.web().Contended = true
		}, both},
		{"held by an unknown outcome", func(f *Facts) {
			f.web().Reserve(6)
			f.hold(record.HoldUnknown)
		}, []string{"refuse", "may still be running"}},
		{"held by an unknown outcome, and still planning", func(f *Facts) {
			planning(f.web())
			f.hold(record.HoldUnknown)
		}, []string{"refuse", "may still be running"}},
		{"written before the last apply failed", func(f *Facts) {
			f.Last = &record.Run{Phase: record.Failed, Ended: second(40)}
		}, []string{"refuse", "went wrong"}},
		{"written after it", func(f *Facts) {
			f.Last, f.Run.Received = &record.Run{Phase: record.Failed, Ended: second(25)}, second(30)
		}, both},
		{"apply_env changes a planned variable", func(f *Facts) {
			f.Repo.ApplyEnv, f.web().Planned.Fixed = map[string]string{"TF_VAR_token": "x"}, []string{"token"}
		}, []string{"refuse", "TF_VAR_token"}},

		{"a loss, unconfirmed", func(f *Facts) { f.find(rules.Confirm, "disk") },
			[]string{"refuse", "/apply --confirm "}},
		{"a loss, confirmed", func(f *Facts) {
			f.find(rules.Confirm, "disk")
			f.Run.Confirm = gate.Fingerprint(f.Roots)
		}, both},
		{"another loss than was confirmed", func(f *Facts) {
			f.find(rules.Confirm, "disk")
			f.Run.Confirm = gate.Fingerprint(f.Roots)
			f.find(rules.Confirm, "two disks")
		}, []string{"refuse", "does not match this plan"}},
		{"a loss confirmed before its root was deferred", func(f *Facts) {
			f.find(rules.Confirm, "disk")
			f.Run.Confirmed = map[string]string{"web": gate.Fingerprint(f.Roots[1:])}
		}, both},

		{"shown after the command", func(f *Facts) {
			f.Repo.Approvals = 0
			f.replan("web-2", 31)
		}, []string{"refuse", "plan of `web` had not been shown"}},
		{"shown in the command's second, first", func(f *Facts) {
			f.Repo.Approvals = 0
			f.replan("web-2", 30)
		}, both},
		{"shown in the command's second, last", func(f *Facts) {
			f.Repo.Approvals = 0
			f.replan("web-2", 30)
			f.Run.Offer = offer("head", "web-1")
		}, []string{"refuse", "had not been shown"}},
		{"the summary was edited", func(f *Facts) {
			f.Request.ForgetShowings()
			f.replan("web-1", 25)
		}, []string{"refuse", "came before the current plan"}},

		{"no approval needed", func(f *Facts) { f.Repo.Approvals, f.Approvals = 0, nil }, both},
		{"too few", func(f *Facts) { f.Repo.Approvals = 2 }, []string{"refuse", "needs 2 approvals and has 1"}},
		{"the author's", func(f *Facts) { f.Approvals[0].User = author }, []string{"refuse", "author's own"}},
		{"the pusher's", func(f *Facts) { f.Pushers = []forge.User{{}, reviewer} },
			[]string{"refuse", "pushed the last commit"}},
		{"of a revert, by whoever asked for it", func(f *Facts) { f.Reverter = reviewer },
			[]string{"refuse", "asked for this revert"}},
		{"none, in an emergency", func(f *Facts) { f.Approvals, f.Run.Emergency, f.MayEmergency = nil, "down", true },
			both},
		{"none, from someone who may call an emergency and does not",
			func(f *Facts) { f.Approvals, f.MayEmergency = nil, true }, []string{"refuse", "needs 1 approval"}},
		{"an emergency where there are none", func(f *Facts) { f.Run.Emergency = "down" },
			[]string{"refuse", "Nobody may use `--emergency`"}},
		{"an unconfirmed loss in an emergency", func(f *Facts) {
			f.Run.Emergency, f.MayEmergency = "down", true
			f.find(rules.Confirm, "disk")
		}, []string{"refuse", "needs confirmation"}},
		{"a bot's", func(f *Facts) { f.Approvals[0].User.Bot = true }, []string{"refuse", "from a bot"}},
		{"a reader's", func(f *Facts) { f.Approvals[0].Writer = false }, []string{"refuse", "no write access"}},
		{"of an earlier commit", func(f *Facts) { f.Approvals[0].OfHead = false },
			[]string{"refuse", "earlier commit", "Revoke first."}},
		{"before any plan", func(f *Facts) { f.Approvals[0].At = second(5) }, both},
		{"before any plan, and so not of the second", func(f *Facts) {
			f.Approvals[0].At = second(5)
			f.replan("web-2", 15)
		}, []string{"refuse", "came before"}},
		{"before a first plan that someone asked for", func(f *Facts) {
			f.Approvals[0].At, f.Request.Showings[0].Offer.Foreseeable = second(5), false
		}, []string{"refuse", "came before"}},
		{"before a first plan that came root by root", func(f *Facts) {
			partial := record.Showing{Offer: record.Offer{Digests: map[string]string{"dns": "dns-1"}}, At: second(4)}
			f.Approvals[0].At, f.Request.Showings = second(5), slices.Insert(f.Request.Showings, 0, partial)
		}, both},
		{"of an earlier plan", func(f *Facts) { f.replan("web-2", 25) },
			[]string{"refuse", "came before the current plan of `web`"}},
		{"of a plan that came back", func(f *Facts) {
			f.replan("web-2", 22)
			f.replan("web-1", 25)
		}, both},
		{"in the second of a new plan, first", func(f *Facts) { f.replan("web-2", 20, "a1") },
			[]string{"refuse", "came before"}},
		{"in the second of a new plan, last", func(f *Facts) { f.replan("web-2", 20) }, both},
		{"moved to a new head before any plan", func(f *Facts) {
			f.Approvals[0].Movable, f.Approvals[0].At, f.Request.Pushed = true, second(2), second(4)
		}, []string{"refuse", "plan of this commit"}},
		{"moved to a new head", func(f *Facts) { f.Approvals[0].Movable, f.Request.Facts.Head = true, "newer" },
			[]string{"refuse", "plan of this commit"}},

		{"mergeability unknown", func(f *Facts) { f.Merge.Checking = true }, []string{"wait the Git host"}},
		{"mergeability unknown for long", func(f *Facts) {
			f.Merge.Checking, f.Run.Checking, f.Now = true, second(30), second(61)
		}, []string{"refuse", "has not reported"}},
		{"unmergeable", func(f *Facts) { f.Merge.Obstacles = []string{"lint has failed"} },
			[]string{"refuse", "lint has failed"}},

		{"a dependent", func(f *Facts) { f.web().After = []string{"dns"} }, []string{"apply [dns] then [web]"}},
		{"a rollback goes alone", func(f *Facts) { f.web().Rollback, f.web().After = 5, []string{"dns"} },
			[]string{"apply [web] then []"}},
		{"a dependent alone", func(f *Facts) { f.web().After, f.Run.Roots = []string{"dns"}, []string{"web"} },
			[]string{"refuse", "comes after `dns`"}},
		{"a dependent that cannot be planned yet", func(f *Facts) {
			f.web().After, f.web().Planned.Review = []string{"dns"}, nil
		}, []string{"apply [dns] then [web]"}},
		{"mock outputs of an unapplied root", func(f *Facts) {
			f.web().After, f.web().Planned.Mocked = []string{"dns"}, []string{"dns"}
		}, []string{"apply [dns] then [web]"}},
		{"mock outputs that stay", func(f *Facts) { f.web().Planned.Mocked = []string{"net"} },
			[]string{"refuse", "mock outputs of `net`"}},
	} {
		facts := passing()
		c.change(facts)
		got := describe(gate.Apply(facts.Facts))
		if !strings.HasPrefix(got, c.want[0]) ||
			slices.ContainsFunc(c.want, func(word string) bool { return !strings.Contains(got, word) }) {
			t.Errorf("%s: got %s\nwant %q", c.name, got, c.want)
		}
	}
}

func TestStep(t *testing.T) {
	for name, c := range map[string]struct {
		change func(*Facts)
		want   string
	}{
		"all is still well":       {func(*Facts) {}, "apply [web]"},
		"merged":                  {func(f *Facts) { f.Request.Facts.State = forge.Merged }, "apply [web]"},
		"another root is planned": {func(f *Facts) { planning(&f.Roots[0]) }, "apply [web]"},
		"closed":                  {func(f *Facts) { f.Request.Facts.State = forge.Closed }, "is closed"},
		"deleted":                 {func(f *Facts) { f.Request.Deleted = true }, "is closed"},
		"made a draft":            {func(f *Facts) { f.Request.Facts.Draft = true }, "is a draft"},
		"changes requested":       {func(f *Facts) { f.Objectors = []forge.User{reviewer} }, "asked for changes"},
		"approval withdrawn":      {func(f *Facts) { f.Approvals = nil }, "needs 1 approval"},
		"access withdrawn":        {func(f *Facts) { f.Rights.Access = gate.ReadAccess }, "no write access"},
		"frozen":                  {func(f *Facts) { f.Freezes = []record.Freeze{{Reason: "Ceph"}} }, "frozen"},
		"pushed to":               {func(f *Facts) { f.web().Outdate() }, "became outdated"},
		"an unsaved state":        {func(f *Facts) { f.hold(record.HoldUnsaved) }, "could not save"},
		"checks have failed": {func(f *Facts) { f.Merge.Obstacles = []string{"lint has failed"} },
			"lint has failed"},
		"checks are running": {func(f *Facts) { f.Merge.Checking = true }, "wait the Git host"},
	} {
		f := passing()
		f.web().Plan = "plan"
		f.web().Reserve(f.Run.ID)
		c.change(f)
		if got := describe(gate.Step(f.Facts, &record.Step{Root: "web", Plan: "plan"})); !strings.Contains(got,
			c.want) {
			t.Errorf("%s: got %s, want %q", name, got, c.want)
		}
	}
}

func TestResolve(t *testing.T) {
	known := []string{".", "Lab", "lab", "prod/web", "cafe\u0301"}
	got, refusals := gate.Resolve([]string{"./Prod/Web/", "prod/web,", "lab", "./", "caf\u00e9"}, known,
		record.RefuseUnknownRoot)
	if want := []string{"prod/web", "lab", ".", "cafe\u0301"}; !slices.Equal(got, want) || refusals != nil {
		t.Errorf("got %q and %v, want %q", got, refusals, want)
	}
	for _, name := range []string{"LAB", "prod", "../prod/web"} {
		got, refusals := gate.Resolve([]string{name}, known, record.RefuseUnknownRoot)
		if got != nil || !strings.Contains(fmt.Sprint(reader.Refusals(refusals)), "`prod/web`") {
			t.Errorf("%q: got %q and %v", name, got, refusals)
		}
	}
}
