package planner

import (
	"fmt"
	"strings"
	"testing"

	"github.com/planwarden/planwarden/internal/config"
	"github.com/planwarden/planwarden/internal/executor/engine"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/report"
	"github.com/planwarden/planwarden/internal/testbed"
)

func pick(hooks string) string { return "roots: [{path: r, hooks: [" + hooks + "]}]" }

func TestAHooksChangesNeedAnApply(t *testing.T) {
	b := newBench(t)
	b.repo.Config.Hooks = []config.Hook{
		{Name: "bridge", When: config.BeforeApply, Command: "true", Reads: []string{"ansible/*.yml"}},
		{Name: "forge", When: config.BeforePlan, Command: "echo forged >ansible/site.yml"},
	}
	b.merge(testbed.Files{
		config.ProjectFile: pick("bridge"), "r/main.tf": b.backend("r"), "r/ansible": "-> ../shared",
		"shared/site.yml": "1", "other/main.tf": "",
	})
	quiet := b.plan("r")
	if !quiet.Plan.Review.Empty() || quiet.Bundle != nil {
		t.Fatalf("with no change, the review is %+v", quiet.Plan.Review)
	}
	digests := map[string]bool{quiet.Plan.Digest: true}
	for _, step := range []struct {
		files testbed.Files
		want  string
	}{
		{testbed.Files{"shared/site.yml": "2"},
			"`bridge` runs before each apply. Its files **changed**: `shared/site.yml`."},
		{testbed.Files{"shared/site.yml": "3"}, "1 changed hook"},
		{testbed.Files{config.ProjectFile: pick("forge, bridge")}, "It reads what the plan wrote: `shared/site.yml`"},
		{testbed.Files{config.ProjectFile: pick(""), "shared/site.yml": "1"}, "`bridge` is **dropped**"},
	} {
		b.push(step.files)
		result := b.plan("r")
		wantAll(t, report.Markdown("r", *result.Plan.Review), step.want)
		if touched := b.survey().Touched; fmt.Sprint(touched) != "[r]" || result.Bundle == nil ||
			digests[result.Plan.Digest] {
			t.Errorf("after %v, %v are touched, and the plan is %+v", step.files, touched, result.Plan)
		}
		digests[result.Plan.Digest] = true
	}

	b.push(testbed.Files{config.ProjectFile: pick("bridge"), "shared/site.yml": "4"})
	open := b.plan("r").Plan
	merged := b.job("r")
	merged.Source, merged.PendingHooks = record.Source{Tip: b.source.Head}, open.Review.Hooks
	if again := b.planJob(merged); again.Bundle == nil || again.Plan.Digest != open.Digest {
		t.Errorf("after the merge, the plan is %+v", again.Plan.Review)
	}

	b.push(testbed.Files{config.ProjectFile: pick("brige")})
	b.fails("r", "uses the hook brige", "defined hooks: bridge, forge")
}

func TestAHookThatGoesBackAfterAnApplyNeedsAnother(t *testing.T) {
	b := newBench(t)
	b.repo.Config.Hooks = []config.Hook{
		{Name: "bridge", When: config.BeforeApply, Command: "true", Reads: []string{"site.yml"}},
		{Name: "extra", When: config.AfterApply, Command: "true"},
	}
	onTarget := testbed.Files{config.ProjectFile: pick("bridge"), "r/main.tf": b.backend("r"), "site.yml": "1"}
	b.merge(onTarget)
	b.push(testbed.Files{config.ProjectFile: pick("bridge, extra"), "site.yml": "2"})
	applied := b.plan("r").Plan.Review.Hooks

	b.push(onTarget)
	job := b.job("r")
	job.Applied = applied
	back := b.planJob(job)
	wantAll(t, report.Markdown("r", *back.Plan.Review), "It **differs** from the last apply", "`extra` is **dropped**")
	job.Applied = back.Plan.Review.Hooks
	if settled := b.planJob(job); back.Bundle == nil || settled.Bundle != nil {
		t.Errorf("the hooks are %+v, and once that is applied %+v", back.Plan.Review.Hooks, settled.Plan.Review.Hooks)
	}
}

func TestHooksRunInOrderWithTheirOwnKeys(t *testing.T) {
	b := newBench(t)
	diary, key := t.TempDir()+"/diary", write(t, t.TempDir()+"/key", "CANARY-key")
	note := func(who string) string {
		return fmt.Sprintf(`echo %s $A $WRITE $OWN $(find ../../../scratch -name key | wc -l) >>%s; test ! -e `+
			`fail-%[1]s || { cat ~/key; exit 3; }`, who, diary)
	}
	b.repo.Config.Env, b.repo.Config.ApplyEnv = map[string]string{"A": "a"}, map[string]string{"WRITE": "write"}
	b.repo.Config.Hooks = []config.Hook{
		{Name: "after", When: config.AfterApply, Command: note("after")},
		{Name: "before", When: config.BeforeApply, Command: note("before"), Env: map[string]string{"OWN": "own"},
			Files: map[string]string{"~/key": key}},
		{Name: "plan", When: config.BeforePlan, Command: note("plan")},
	}
	b.push(testbed.Files{config.ProjectFile: pick("after, before, plan"), "r/fail-plan": "",
		"r/main.tf": b.backend("r") +
			fmt.Sprintf("resource \"terraform_data\" \"a\" {\n provisioner \"local-exec\" { command = %q }\n}",
				note("apply"))})
	wantDiary := func(want ...string) {
		t.Helper()
		if got := read(diary); got != strings.Join(want, "\n") {
			t.Fatalf("got\n%s\nwant %q", got, want)
		}
		write(t, diary, "")
	}
	b.fails("r", "The hook plan failed", "No such file")
	wantDiary("plan a 0")

	b.push(testbed.Files{"r/fail-plan": testbed.Deleted, "r/fail-before": ""})
	saved := b.plan("r").Bundle
	exit, dir := b.run(b.job("r"), saved)
	if want := (engine.Exit{Started: true, Known: true, Code: 3, Hook: "before"}); exit != want ||
		b.states.State("r") != nil {
		t.Errorf("the run ended as %+v", exit)
	}
	wantAll(t, string(engine.HookLog(dir, "before"))+" is among "+fmt.Sprint(saved.Secrets),
		"CANARY-key is among [CANARY-key")
	wantDiary("plan a 0", "before a write own 1")

	b.push(testbed.Files{"r/fail-before": testbed.Deleted})
	b.deploy("r")
	wantDiary("plan a 0", "before a write own 1", "apply a write 0", "after a write 0")
}

func TestARootWithItsOwnCredentialsUsesOnlyTheApplyHooksThatItIsGiven(t *testing.T) {
	b := newBench(t)
	b.repo.Config.Hooks = []config.Hook{
		{Name: "lint", When: config.BeforePlan, Command: "true"},
		{Name: "bridge", When: config.BeforeApply, Command: "true"},
	}
	b.push(testbed.Files{config.ProjectFile: pick("lint, bridge"), "r/main.tf": b.backend("r")})
	for _, entry := range []config.RootSettings{{ApplyEnv: map[string]string{}}, {Hooks: []string{}}} {
		entry.Path = "r"
		b.repo.Config.Roots = []config.RootSettings{entry}
		b.fails("r", "may not use the hook bridge")
	}
	b.repo.Config.Roots = []config.RootSettings{{Path: "r", ApplyEnv: map[string]string{}, Hooks: []string{"bridge"}}}
	b.plan("r")
}
