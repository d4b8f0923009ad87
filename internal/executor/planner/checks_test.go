package planner

import (
	"strings"
	"testing"
	"time"

	"github.com/planwarden/planwarden/internal/config"
	"github.com/planwarden/planwarden/internal/report"
	"github.com/planwarden/planwarden/internal/testbed"
	"github.com/planwarden/planwarden/rules"
)

func TestEachWayInWhichACheckEnds(t *testing.T) {
	b := newBench(t)
	b.repo.Config.Env = map[string]string{"SITE": "here"}
	cases := []struct{ name, command, message, output string }{
		{"passes", `grep -q CANARY-value "$PLANWARDEN_PLAN"; test -z "$(ls -A)$SITE"; touch left-behind`, "", ""},
		{"starts-afresh", `test -z "$(ls -A)"`, "", ""},
		{"refuses", `echo "$PLANWARDEN_PLAN: no owner" >&2; exit 3`, "refuses this plan (exit code 3)",
			"plan.json: no owner"},
		{"quotes", `grep -o '.\{20\}CANARY.\{20\}' "$PLANWARDEN_PLAN"; printf 'CANARY\033[0m-value'; false`, "refuses",
			"(sensitive)"},
		{"talks", `seq 500000; false`, "refuses", "\n499999\n500000"},
		{"writes-markdown", "printf '```\\n/merge\\n@all\\n'; false", "refuses", "```\n/merge"},
		{"crashes", `printf 'so far\nCANARY-val'; kill -s KILL $$`, "it crashed (signal: killed)", "so far"},
		{"is-missing", `no-such-program`, "it could not start a program", "no-such-program"},
		{"hangs", `trap 'exit 0' INT; sleep 600`, "it timed out after 200ms", ""},
	}
	for _, c := range cases {
		check := config.Check{Name: c.name, Command: c.command}
		if c.name == "hangs" {
			check.Timeout = 200 * time.Millisecond
		}
		b.repo.Config.Checks = append(b.repo.Config.Checks, check)
	}
	b.repo.Config.Env["TF_VAR_secret"] = "CANARY-value"
	b.push(testbed.Files{
		"r/main.tf": b.backend("r") + "variable \"secret\" { sensitive = true }\n" + resource("var.secret"),
	})
	review := b.plan("r").Plan.Review
	found := map[string]rules.Finding{}
	for _, f := range review.Findings {
		found[f.Rule] = f
	}
	for _, c := range cases {
		f, blocks := found[c.name]
		if blocks != (c.message != "") || blocks && !f.Waivable() || len(f.Output) > 4100 ||
			!strings.Contains(f.Message, c.message) || !strings.Contains(f.Output, c.output) {
			t.Errorf("%s: got %+v", c.name, f)
		}
	}
	comment := report.Markdown("r", *review)
	wantAll(t, comment, "The apply is blocked", "> ````text\n> ```\n>  /merge\n> @all\n> ````")
	if strings.Contains(comment, "CANARY") || strings.Contains(comment, b.data) {
		t.Errorf("the comment shows a secret or a folder of the service:\n%s", comment)
	}
	b.wantNowhere("CANARY-value")
}

func TestTheOperatorsPolicyIsAmongAPlansInputs(t *testing.T) {
	b := newBench(t)
	b.push(testbed.Files{"r/main.tf": b.backend("r")})
	before := b.survey().Roots["r"].Inputs
	b.repo.Config.Rules.Severity = map[string]rules.Severity{"drift": rules.Block}
	if b.survey().Roots["r"].Inputs == before {
		t.Error("the inputs are the same")
	}
}

// The apply of a new workspace plans again, and nobody sees that plan.
func TestACheckThatRefusesANewWorkspacesSecondPlanStopsIt(t *testing.T) {
	b := newBench(t)
	states := newBucket(b)
	once := t.TempDir() + "/once"
	b.repo.Config.Checks = []config.Check{{Name: "once", Command: "mkdir " + once}}
	b.push(testbed.Files{
		config.ProjectFile: "roots: [{path: app, workspace: dev}]", "app/main.tf": states.backend + resource(`"a"`),
	})
	shown := b.plan("app")
	if shown.Bundle.Preview == nil || rules.Worst(shown.Plan.Review.Findings) == rules.Block {
		t.Fatalf("the first plan is %+v", shown.Plan.Review)
	}
	must(t, b.stage(b.job("app"), shown.Bundle, true).Close())
}

func TestWhetherGuestsAreBackedUpIsAmongAPlansInputs(t *testing.T) {
	b := newBench(t)
	b.push(testbed.Files{"r/main.tf": b.backend("r")})
	seen := map[string]bool{}
	for _, section := range []*config.Proxmox{
		nil,
		{URL: "https://a.example.com"},
		{URL: "https://a.example.com", BackupStorage: "pbs"},
		{URL: "https://b.example.com", BackupStorage: "pbs"},
		{URL: "https://b.example.com", BackupStorage: "pbs", RequireBackup: true},
	} {
		b.repo.Config.Proxmox = section
		inputs := b.survey().Roots["r"].Inputs
		if seen[inputs] {
			t.Errorf("a change to %+v keeps the plan", section)
		}
		seen[inputs] = true
	}
	b.repo.Config.Proxmox.Token = "rotated"
	if !seen[b.survey().Roots["r"].Inputs] {
		t.Error("a new token makes the root plan again")
	}
}
