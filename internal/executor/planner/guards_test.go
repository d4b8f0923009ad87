package planner

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/planwarden/planwarden/internal/config"
	"github.com/planwarden/planwarden/internal/report"
	"github.com/planwarden/planwarden/internal/testbed"
	"github.com/planwarden/planwarden/internal/testbed/httpstate"
)

func TestWhatAPlanDoesToTheCommitIsSeen(t *testing.T) {
	b := newBench(t)
	script := t.TempDir() + "/script"
	b.repo.Config.Files = map[string]string{"r/placed": write(t, t.TempDir()+"/placed", "new")}
	b.repo.Config.Hooks = []config.Hook{
		{Name: "meddle", When: config.BeforePlan, Command: ". " + script},
		{Name: "bridge", When: config.BeforeApply, Command: "true", Reads: []string{"roles/*/main.yml"}},
	}
	b.merge(testbed.Files{
		config.ProjectFile: pick("meddle, bridge"), "r/main.tf": b.backend("r"), "r/.terraform.lock.hcl": "",
		"r/run.sh": "1\n", "r/notes": "", "r/placed": "old", "r/roles/a/main.yml": "", "r/scripts/up.sh": "",
	})
	digests := map[string]bool{}
	for _, step := range [][2]string{
		{"echo 1 >run.sh", ""},
		{"echo '#' >.terraform.lock.hcl", "no diff shows: `r/.terraform.lock.hcl`."},
		{"echo 2 >run.sh", "no diff shows: `r/run.sh`."},
		{"echo 3 >run.sh", "no diff shows: `r/run.sh`."},
		{"truncate -s 1T run.sh", "no diff shows: `r/run.sh`."},
		{"rm notes", "`r/notes` (removed)"},
	} {
		write(t, script, step[0])
		made := b.plan("r").Plan
		comment := report.Markdown("r", *made.Review)
		if wantAll(t, comment, step[1]); digests[made.Digest] ||
			strings.Contains(comment, "Planning altered") != (step[1] != "") {
			t.Errorf("after %q, the digest is old or the comment wrong:\n%s", step[0], comment)
		}
		digests[made.Digest] = true
	}
	for command, want := range map[string]string{
		"mv scripts other; ln -s other scripts": "in place of the committed folder r/scripts",
		"ln -s ../scripts roles/b": "" +
			"link r/roles/b, which is among or leads to the files that the hook bridge reads",
		"ln -sf ../../scripts/up.sh roles/a/main.yml": "link r/roles/a/main.yml",
	} {
		write(t, script, command)
		b.fails("r", want)
	}
}

func TestGlobsPassThroughFolders(t *testing.T) {
	for _, tt := range []struct {
		glob, name string
		want       bool
	}{
		{"a/*/c.yml", "a", true}, {"a/*/c.yml", "a/b", true}, {"a/*/c.yml", "b", false}, {"a/*.yml", "a/b", false},
		{"a/**/c.yml", "a/b/b", true}, {"a/{b/c,d}.yml", "a/b", true}, {"a/{b/c,d}.yml", "e", false},
	} {
		if got := (globs{tt.glob}).passThrough(tt.name); got != tt.want {
			t.Errorf("%+v: got %t", tt, got)
		}
	}
}

func TestTheServersFilesAreInputs(t *testing.T) {
	b := newBench(t)
	source := write(t, t.TempDir()+"/netrc", "1")
	b.repo.Config.Files = map[string]string{"~/.netrc": source}
	b.push(testbed.Files{"r/main.tf": ""})
	before := b.survey().Roots["r"].Inputs
	b.plan("r")
	if write(t, source, "1"); b.survey().Roots["r"].Inputs != before {
		t.Error("the same content changed the inputs")
	}
	if write(t, source, "2"); b.survey().Roots["r"].Inputs == before || b.plan("r").Warm {
		t.Error("a new content kept the inputs, or the last init")
	}
}

func TestTheServersFilesAreRedacted(t *testing.T) {
	b := newBench(t)
	dir := t.TempDir()
	b.repo.Config.Files = map[string]string{
		"r/terraform.tfvars": write(t, dir+"/vars", "token = \"CANARY-token\"\nnode = \"pve-one\"\n"),
		"~/id":               write(t, dir+"/id", "CANARY-key"),
		"~/id.pub":           write(t, dir+"/id.pub", "ssh-ed25519 public"),
	}
	b.repo.Config.Hooks = []config.Hook{{
		Name: "tell", When: config.BeforePlan, Command: "cat terraform.tfvars ~/id ~/id.pub; false",
	}}
	b.push(testbed.Files{
		config.ProjectFile: pick("tell"), "r/main.tf": "variable \"token\" { sensitive = true }\nvariable \"node\" {}",
	})
	if told := b.fails("r", "pve-one", "ssh-ed25519 public"); strings.Contains(told, "CANARY") {
		t.Errorf("a secret is in %s", told)
	}
}

func TestNothingIsReviewedWithoutTheTargetsRules(t *testing.T) {
	b := newBench(t)
	b.merge(testbed.Files{config.ProjectFile: "rulez: {}", "r/main.tf": ""})
	b.push(testbed.Files{config.ProjectFile: "rules: {}"})
	b.fails("r", "target branch", "rulez")
	co, err := b.Stage(t.Context(), b.job("r"), &Bundle{})
	if co == nil {
		t.Fatalf("staging gave no checkout, so it would be tried again: %v", err)
	}
	wantAll(t, fmt.Sprint(err), "target branch", "rulez")
	must(t, co.Close())
}

func TestStagingHasATimeLimit(t *testing.T) {
	b := newBench(t)
	silent := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		<-r.Context().Done()
	}))
	defer silent.Close()
	b.opts.Limits.PlanTime = 200 * time.Millisecond
	b.push(testbed.Files{"r/main.tf": httpstate.Backend(silent.URL, "r")})
	co, err := b.Stage(t.Context(), b.job("r"), &Bundle{})
	if co == nil || !strings.Contains(fmt.Sprint(err), "preparing the apply was stopped after 200ms") {
		t.Fatalf("staging gave %v", err)
	}
	must(t, co.Close())
}

func TestAPlanListsItsProgramsThoughNoFindingReportsThem(t *testing.T) {
	b := newBench(t)
	running := func(command string) []string {
		const code = "resource \"terraform_data\" \"a\" {\n provisioner \"local-exec\" { command = %q }\n}"
		b.merge(testbed.Files{"r/main.tf": b.backend("r") + fmt.Sprintf(code, command)})
		result := b.plan("r")
		wantNoFinding(t, result, "new-code")
		return result.Plan.Programs
	}
	if first, second := running("true"), running("false"); len(first) != 1 || slices.Equal(first, second) {
		t.Errorf("the programs are %q, and then %q", first, second)
	}
}
