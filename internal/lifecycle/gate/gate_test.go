package gate

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/planwarden/planwarden/internal/forge"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/plan"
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

func root(path string) Root {
	review := &rules.Review{Changes: []plan.Change{{Address: "vm.a", Action: plan.Create}}}
	return Root{Root: &record.Root{Path: path}, Planned: &record.Plan{Digest: path + "-1", Review: review}}
}

// passing has two roots shown at second 10, an approval at 20 and the command at 30.
func passing() *Facts {
	return &Facts{
		Run: &record.Run{ID: 7, Written: second(30), Offer: offer("head", "web-1")},
		Request: &record.Request{
			Facts:    forge.Request{State: forge.Open, Author: author, Head: "head"},
			Roots:    []*record.Root{{Path: "dns"}, {Path: "web"}},
			Showings: []record.Showing{{Offer: offer("head", "web-1"), At: second(10)}},
		},
		Roots:     []Root{root("dns"), root("web")},
		Dialect:   forge.Dialect{Noun: "merge request", Reapprove: "Revoke first."},
		Required:  1,
		Approvals: []Approval{{Approval: forge.Approval{ID: "a1", User: reviewer, At: second(20), OfHead: true}, Writer: true}},
	}
}

func (f *Facts) web() *Root { return &f.Roots[1] }

// replan gives web another plan, shown at a time.
func (f *Facts) replan(digest string, at int64, earlier ...string) {
	f.web().Planned.Digest, f.Run.Offer = digest, offer("head", digest)
	f.Request.Showings = append(f.Request.Showings, record.Showing{Offer: f.Run.Offer, At: second(at), Earlier: earlier})
}

func (f *Facts) find(severity rules.Severity, stake string) {
	f.web().Planned.Review.Findings = []rules.Finding{{Rule: "replace", Severity: severity, Address: "vm.a", Stake: stake}}
}

// describe gives a verdict as one line that starts with "apply", "wait" or "refuse".
func describe(v Verdict) string {
	names := func(roots []Root) (paths []string) {
		for _, r := range roots {
			paths = append(paths, r.Path)
		}
		return paths
	}
	switch {
	case v.Wait != "":
		return "wait " + v.Wait
	case len(v.Refusals) > 0:
		return fmt.Sprint("refuse ", v.Refusals)
	}
	return fmt.Sprint("apply ", names(v.Roots), " then ", names(v.Deferred))
}

func TestApply(t *testing.T) {
	holder := &record.Holder{Name: "infra/prod!4"}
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
		{"an obstacle", func(f *Facts) { f.Request.Obstacle = &record.Obstacle{Title: "A conflict", Remedy: "Rebase."} }, []string{"refuse", "A conflict. Rebase."}},
		{"every unmet condition at once", func(f *Facts) {
			f.Barred, f.Objectors, f.Approvals, f.Request.Facts.Draft = refuse("No access.", ""), []forge.User{reviewer}, nil, true
			f.find(rules.Confirm, "disk")
		}, []string{"refuse", "No access", "asked for changes", "is a draft", "needs 1 approval", "needs confirmation"}},

		{"one root by name", func(f *Facts) { f.Run.Roots = []string{"web"} }, []string{"apply [web] then []"}},
		{"an unknown root", func(f *Facts) { f.Run.Roots = []string{"wbe"} }, []string{"refuse", "no root `wbe`"}},
		{"one root applied already", func(f *Facts) { f.web().Applied = true }, []string{"apply [dns] then []"}},
		{"nothing left", func(f *Facts) { f.web().Applied, f.Roots[0].Planned.Review.Changes = true, nil }, []string{"refuse", "nothing to apply"}},
		{"a state that was not saved", func(f *Facts) { f.web().Unsaved = true }, []string{"refuse", "did not reach its backend"}},
		{"a failed plan", func(f *Facts) { f.web().Planned.Review = nil }, []string{"refuse", "`web` could not be planned"}},
		{"a block finding", func(f *Facts) { f.find(rules.Block, "") }, []string{"refuse", "`web` is blocked"}},
		{"a block finding on another root", func(f *Facts) { f.find(rules.Block, ""); f.Run.Roots = []string{"dns"} }, []string{"apply [dns] then []"}},
		{"still planning", func(f *Facts) { f.web().Planned = nil }, []string{"wait the plan of `web`"}},
		{"after a root that is still planning", func(f *Facts) {
			f.Run.Roots, f.web().After, f.Roots[0].Planned = []string{"web"}, []string{"dns"}, nil
		}, []string{"wait the plan of `dns`"}},
		{"applied, but pushed to meanwhile", func(f *Facts) { f.web().Applied, f.web().Outdated = true, true }, []string{"wait the plan of `web`"}},
		{"no waiting for someone who is barred", func(f *Facts) { f.web().Planned, f.Barred = nil, refuse("No access.", "") }, []string{"refuse", "No access"}},
		{"in use by an earlier run", func(f *Facts) { f.web().Busy = 6 }, []string{"wait an earlier apply"}},
		{"held", func(f *Facts) { f.web().Holder = holder }, []string{"refuse", "held by infra/prod"}},
		{"held by a running apply, so queued", func(f *Facts) { f.web().Holder, f.web().Contended = holder, true }, both},
		{"held by an unknown outcome", func(f *Facts) { f.web().Busy, f.web().Holder = 6, &record.Holder{Unknown: true} }, []string{"refuse", "may still be running"}},
		{"held by an unknown outcome, and still planning", func(f *Facts) { f.web().Planned, f.web().Holder = nil, &record.Holder{Unknown: true} }, []string{"refuse", "may still be running"}},
		{"written before the last apply failed", func(f *Facts) { f.Last = &record.Run{Phase: record.Failed, Ended: second(40)} }, []string{"refuse", "went wrong"}},
		{"written after it", func(f *Facts) {
			f.Last, f.Run.Received = &record.Run{Phase: record.Failed, Ended: second(25)}, second(30)
		}, both},
		{"apply_env changes a planned variable", func(f *Facts) { f.ApplyVariables, f.web().Planned.Fixed = []string{"token"}, []string{"token"} }, []string{"refuse", "TF_VAR_token"}},

		{"a loss, unconfirmed", func(f *Facts) { f.find(rules.Confirm, "disk") }, []string{"refuse", "/apply --confirm "}},
		{"a loss, confirmed", func(f *Facts) { f.find(rules.Confirm, "disk"); f.Run.Confirm = Fingerprint(f.Roots) }, both},
		{"another loss than was confirmed", func(f *Facts) {
			f.find(rules.Confirm, "disk")
			f.Run.Confirm = Fingerprint(f.Roots)
			f.find(rules.Confirm, "two disks")
		}, []string{"refuse", "is not this plan's"}},
		{"a loss confirmed before its root was deferred", func(f *Facts) {
			f.find(rules.Confirm, "disk")
			f.Run.Confirmed = map[string]string{"web": Fingerprint(f.Roots[1:])}
		}, both},

		{"shown after the command", func(f *Facts) { f.Required = 0; f.replan("web-2", 31) }, []string{"refuse", "plan of `web` had not been shown"}},
		{"shown in the command's second, first", func(f *Facts) { f.Required = 0; f.replan("web-2", 30) }, both},
		{"shown in the command's second, last", func(f *Facts) {
			f.Required = 0
			f.replan("web-2", 30)
			f.Run.Offer = offer("head", "web-1")
		}, []string{"refuse", "had not been shown"}},
		{"the summary was edited", func(f *Facts) { f.Request.ForgetShowings(); f.replan("web-1", 25) }, []string{"refuse", "came before the current plan"}},

		{"no approval needed", func(f *Facts) { f.Required, f.Approvals = 0, nil }, both},
		{"too few", func(f *Facts) { f.Required = 2 }, []string{"refuse", "needs 2 approvals and has 1"}},
		{"the author's", func(f *Facts) { f.Approvals[0].User = author }, []string{"refuse", "author's own"}},
		{"the pusher's", func(f *Facts) { f.Pushers = []forge.User{{}, reviewer} }, []string{"refuse", "pushed the last commit"}},
		{"of a revert, by whoever asked for it", func(f *Facts) { f.Reverter = reviewer }, []string{"refuse", "asked for this revert"}},
		{"none, in an emergency", func(f *Facts) { f.Approvals, f.Run.Emergency, f.MayEmergency = nil, "down", true }, both},
		{"none, from someone who may call an emergency and does not", func(f *Facts) { f.Approvals, f.MayEmergency = nil, true }, []string{"refuse", "needs 1 approval"}},
		{"an emergency where there are none", func(f *Facts) { f.Run.Emergency = "down" }, []string{"refuse", "Nobody may use `--emergency`"}},
		{"an unconfirmed loss in an emergency", func(f *Facts) {
			f.Run.Emergency, f.MayEmergency = "down", true
			f.find(rules.Confirm, "disk")
		}, []string{"refuse", "needs confirmation"}},
		{"a bot's", func(f *Facts) { f.Approvals[0].User.Bot = true }, []string{"refuse", "a bot's"}},
		{"a reader's", func(f *Facts) { f.Approvals[0].Writer = false }, []string{"refuse", "no write access"}},
		{"of an earlier commit", func(f *Facts) { f.Approvals[0].OfHead = false }, []string{"refuse", "earlier commit", "Revoke first."}},
		{"before any plan", func(f *Facts) { f.Approvals[0].At = second(5) }, both},
		{"before any plan, and so not of the second", func(f *Facts) { f.Approvals[0].At = second(5); f.replan("web-2", 15) }, []string{"refuse", "came before"}},
		{"before a first plan that someone asked for", func(f *Facts) {
			f.Approvals[0].At, f.Request.Showings[0].Offer.Foreseeable = second(5), false
		}, []string{"refuse", "came before"}},
		{"before a first plan that came root by root", func(f *Facts) {
			partial := record.Showing{Offer: record.Offer{Digests: map[string]string{"dns": "dns-1"}}, At: second(4)}
			f.Approvals[0].At, f.Request.Showings = second(5), slices.Insert(f.Request.Showings, 0, partial)
		}, both},
		{"of an earlier plan", func(f *Facts) { f.replan("web-2", 25) }, []string{"refuse", "came before the current plan of `web`"}},
		{"of a plan that came back", func(f *Facts) { f.replan("web-2", 22); f.replan("web-1", 25) }, both},
		{"in the second of a new plan, first", func(f *Facts) { f.replan("web-2", 20, "a1") }, []string{"refuse", "came before"}},
		{"in the second of a new plan, last", func(f *Facts) { f.replan("web-2", 20) }, both},
		{"moved to a new head before any plan", func(f *Facts) {
			f.Approvals[0].Movable, f.Approvals[0].At, f.Request.Pushed = true, second(2), second(4)
		}, []string{"refuse", "plan of this commit"}},
		{"moved to a new head", func(f *Facts) { f.Approvals[0].Movable, f.Request.Facts.Head = true, "newer" }, []string{"refuse", "plan of this commit"}},

		{"mergeability unknown", func(f *Facts) { f.Merge.Checking = true }, []string{"wait the forge"}},
		{"mergeability unknown for long", func(f *Facts) { f.Merge.Checking, f.Impatient = true, true }, []string{"refuse", "has not told"}},
		{"unmergeable", func(f *Facts) { f.Merge.Obstacles = []string{"lint has failed"} }, []string{"refuse", "lint has failed"}},

		{"a dependent", func(f *Facts) { f.web().After = []string{"dns"} }, []string{"apply [dns] then [web]"}},
		{"a rollback goes alone", func(f *Facts) { f.web().Rollback, f.web().After = 5, []string{"dns"} }, []string{"apply [web] then []"}},
		{"a dependent alone", func(f *Facts) { f.web().After, f.Run.Roots = []string{"dns"}, []string{"web"} }, []string{"refuse", "comes after `dns`"}},
		{"a dependent that cannot be planned yet", func(f *Facts) { f.web().After, f.web().Planned.Review = []string{"dns"}, nil }, []string{"apply [dns] then [web]"}},
		{"mock outputs of an unapplied root", func(f *Facts) { f.web().After, f.web().Planned.Mocked = []string{"dns"}, []string{"dns"} }, []string{"apply [dns] then [web]"}},
		{"mock outputs that stay", func(f *Facts) { f.web().Planned.Mocked = []string{"net"} }, []string{"refuse", "mock outputs of `net`"}},
	} {
		facts := passing()
		c.change(facts)
		got := describe(Apply(*facts))
		if !strings.HasPrefix(got, c.want[0]) || slices.ContainsFunc(c.want, func(word string) bool { return !strings.Contains(got, word) }) {
			t.Errorf("%s: got %s\nwant %q", c.name, got, c.want)
		}
	}
}
