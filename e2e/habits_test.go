package e2e

import (
	"slices"
	"testing"

	"github.com/planwarden/planwarden/internal/testbed"
)

func TestAppliersLabelObjectionAndMerge(t *testing.T) {
	onEveryForge(t, func(t *testing.T, kind string) {
		w := newWorld(t, setup{
			forge: kind, roots: []string{"web"},
			repo: "appliers: {groups: [" + testbed.Group + "]}\ndestroy_label: destroys\nmerge_after_apply: true",
		})
		w.repo.Protect("planwarden/apply")
		first := w.open(testbed.Files{"web/main.tf": vm("web01", "1", "a")})
		first.planned()
		w.repo.RequestChanges(testbed.Reviewer, first.number)
		first.outcome(first.say(testbed.Author, "/apply"), "`author` is not allowed to apply",
			"`reviewer` has asked for changes")
		first.approve(testbed.Reviewer)
		first.applied("/apply")
		eventually(t, "the merge", func() bool { return w.repo.State(first.number) == "merged" })

		second := w.open(testbed.Files{"web/main.tf": vm("web01", "1", "b")})
		eventually(t, "the label", func() bool { return slices.Contains(w.repo.Labels(second.number), "destroys") })
		second.push(testbed.Files{"web/main.tf": vm("web01", "2", "a")})
		eventually(t, "the label to go", func() bool { return len(w.repo.Labels(second.number)) == 0 })
	})
}

func TestApplyAfterMerge(t *testing.T) {
	testbed.Costly(t)
	t.Parallel()
	w := newWorld(t, setup{roots: []string{"web"}, approvals: 1, repo: "apply_after_merge: true"})
	w.repo.Protect("planwarden/apply")
	const onMerge = -1
	harmless := w.open(testbed.Files{"web/main.tf": vm("web01", "1", "a")})
	harmless.planned("1 approval, then merge, which applies it")
	harmless.status("apply", "success")
	harmless.approve(testbed.Reviewer)
	harmless.merge()
	harmless.outcome(onMerge, "✅ Applied", "asked for by `operator`")
	w.wantLive("web", "web01=1")

	loss := w.open(testbed.Files{"web/main.tf": vm("web01", "2", "b")})
	command := loss.confirm()
	loss.status("apply", "success")
	loss.approve(testbed.Reviewer)
	loss.merge()
	loss.outcome(onMerge, "was refused", command)
	loss.calledOut("Merged, but never applied")
	w.wantLive("web", "web01=1")
	loss.applied(command)
	w.wantLive("web", "web01=2")
}

func TestDraftsAreLeftAloneWhereThatIsAsked(t *testing.T) {
	t.Parallel()
	value := newOutside(t, "small")
	w := quietWorld(t, setup{forge: onGitHub, roots: []string{"web"}, repo: "plan_drafts: false"})
	r := w.open(testbed.Files{"web/main.tf": value.hcl() + vmFromOutside("web01", "input")})
	w.repo.SetDraft(r.number, true)
	w.service.start()
	r.refused("/apply", "Drafts are not planned")
	if value.reads.Load() != 0 || len(r.ours("summary")) != 0 {
		t.Fatal("a draft was planned")
	}
	r.say(testbed.Author, "/plan")
	r.planned("mark as ready")
}
