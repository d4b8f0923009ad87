package local

import (
	"fmt"
	"strings"
	"testing"

	"github.com/planwarden/planwarden/internal/config"
	"github.com/planwarden/planwarden/internal/plan"
)

// The secret is unknown in the plan. It starts with CANARY-, which the code does not contain.
const (
	newSecret = `
resource "terraform_data" "seed" {}
locals { made = "${upper("canary")}-${terraform_data.seed.id}" }
resource "terraform_data" "secret" { input = sensitive(local.made) }
`
	quotingFailure = `
resource "terraform_data" "user" {
  depends_on = [terraform_data.secret]
  provisioner "local-exec" { command = "echo refused ${local.made}; false" }
}
`
)

func TestASecretThatTheApplyCreatesIsHiddenInItsErrors(t *testing.T) {
	for name, c := range map[string]struct {
		before, after func(*bench)
		want          string
	}{
		"state":         {want: "refused (sensitive)"},
		"restart":       {after: func(b *bench) { b.restart() }, want: "refused (sensitive)"},
		"errored state": {before: func(b *bench) { b.full.Store(true) }, want: "refused (sensitive)"},
		"no backend":    {after: func(b *bench) { b.down.Store(true) }, want: "without the new state"},
		"no backend after a restart": {
			after: func(b *bench) {
				b.restart()
				b.down.Store(true)
			},
			want: "without the new state",
		},
	} {
		t.Run(name, func(t *testing.T) {
			b := newBench(t)
			b.plan(newSecret + quotingFailure)
			if c.before != nil {
				c.before(b)
			}
			b.apply()
			live, _, err := b.run.Progress(t.Context(), b.step)
			must(t, err)
			if c.after != nil {
				c.after(b)
			}
			outcome := b.outcome()
			shown := fmt.Sprint(live, outcome)
			if !b.down.Load() {
				shown += b.logsOnDisk()
			}
			if strings.Contains(shown, "CANARY") || !strings.Contains(fmt.Sprint(outcome.Ledger.Errors), c.want) {
				t.Errorf("got %s", shown)
			}
			if live.Ledger.Entries[0].Status != plan.Done || outcome.Ledger.Entries[0].Status != plan.Done {
				t.Errorf("the progress is lost: %s", shown)
			}
		})
	}
}

func TestANewOutputIsHiddenInWhatAHookPrints(t *testing.T) {
	b := newBench(t)
	b.target.Repo.Hooks = []config.Hook{{Name: "show", When: config.AfterApply, Command: "echo got $(cat made)"}}
	b.plan(`
resource "terraform_data" "seed" {
  provisioner "local-exec" { command = "echo ${upper("canary")}-${self.id} >made" }
}
output "made" {
  value     = "${upper("canary")}-${terraform_data.seed.id}"
  sensitive = true
}
`)
	b.apply()
	shown := fmt.Sprint(b.outcome())
	if strings.Contains(shown+b.logsOnDisk(), "CANARY") || !strings.Contains(shown, "got (sensitive)") {
		t.Errorf("got %s", shown)
	}
}

func TestAnOrdinaryApplyDoesNotReadTheStateAgain(t *testing.T) {
	b := newBench(t)
	b.plan(`resource "terraform_data" "a" {}`)
	b.apply()
	calls := b.calls.Load()
	live, _, err := b.run.Progress(t.Context(), b.step)
	must(t, err)
	outcome := b.outcome()
	if !outcome.Ledger.Complete || b.calls.Load() != calls || !strings.Contains(live.Log.Text, "Creation complete") {
		t.Errorf("%d more calls gave %+v after %+v", b.calls.Load()-calls, outcome, live)
	}
}
