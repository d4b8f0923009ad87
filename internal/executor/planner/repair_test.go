package planner

import (
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/planwarden/planwarden/internal/config"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/plan"
	"github.com/planwarden/planwarden/internal/plan/address"
	"github.com/planwarden/planwarden/internal/plan/state"
	"github.com/planwarden/planwarden/internal/testbed"
)

const encrypted = `variable "passphrase" { sensitive = true }
terraform {
  encryption {
    key_provider "pbkdf2" "k" {
      passphrase = var.passphrase
      iterations = 200000
    }
    method "aes_gcm" "m" { keys = key_provider.pbkdf2.k }
    state { method = method.aes_gcm.m }
  }
}
`

func (b *bench) pull(co *Checkout) *state.State {
	b.t.Helper()
	pulled, _, err := co.PullState(b.t.Context())
	if err != nil {
		b.t.Fatal(co.Diagnose(err))
	}
	return pulled
}

func TestAStateIsPulledAndPushedWithAnyEngine(t *testing.T) {
	const passphrase = `passphrase = "a passphrase that is long enough"`
	for name, files := range map[string]testbed.Files{
		"terraform":  {config.ProjectFile: "roots: [{path: r, engine: terraform}]"},
		"terragrunt": {"r/terragrunt.hcl": "inputs = { " + passphrase + " }", "r/encryption.tf": encrypted},
		"tofu": {
			config.ProjectFile: "roots: [{path: r, var_files: [key.tfvars]}]",
			"r/key.tfvars":     passphrase, "r/encryption.tf": encrypted,
		},
	} {
		t.Run(name, func(t *testing.T) {
			if name != "terragrunt" && testing.Short() {
				t.Skip("Terragrunt runs OpenTofu too")
			}
			testbed.Tool(t, name)
			b := newBench(t)
			files["r/main.tf"] = b.backend("r") + resource(`"CANARY-input"`) + `resource "terraform_data" "z" {}`
			b.merge(files)
			b.deploy("r")
			co, _, err := b.Open(t.Context(), b.job("r"))
			must(t, err)
			defer func() { must(t, co.Close()) }()

			earlier, without := b.pull(co), b.pull(co)
			without.Remove(without.Instances()[0])
			must(t, co.PushState(t.Context(), without))
			if err := co.PushState(t.Context(), earlier); err == nil {
				t.Fatal("a state that someone has written since the pull was overwritten")
			}
			present := b.pull(co)
			present.Add(earlier.Instances()[0])
			must(t, co.PushState(t.Context(), present))
			if back := b.pull(co).Instances(); len(back) != 2 || !back[0].Equal(earlier.Instances()[0]) {
				t.Errorf("the state has %+v", back)
			}
			if inClear := strings.Contains(string(b.states.State("r")), "CANARY"); inClear != (name == "terraform") {
				t.Errorf("the stored state is in clear: %t", inClear)
			}
			b.wantNowhere("pushed.tfstate")
		})
	}
}

// keyed has one instance, under a key that is a secret.
func keyed(name, more string) string {
	return fmt.Sprintf("resource \"terraform_data\" %q {\n for_each = toset([nonsensitive(var.key)])\n%s\n}\n",
		name, more)
}

func TestCommandsTakeAHiddenKey(t *testing.T) {
	b := newBench(t)
	head := b.backend("r") + "variable \"key\" {\n sensitive = true\n default = \"CANARY-key\"\n}\n"
	failing := "depends_on = [terraform_data.old, terraform_data.kept]\n" +
		"provisioner \"local-exec\" { command = \"exit 1\" }"
	b.merge(testbed.Files{"r/main.tf": head + keyed("old", "") + keyed("kept", "") + keyed("failed", failing)})
	first := b.plan("r")
	b.run(b.job("r"), first.Bundle)
	_, key, _ := strings.Cut(first.Plan.Review.Changes[0].Address, "[")
	at := func(name string) string { return "terraform_data." + name + "[" + key }

	co, _, err := b.Open(t.Context(), b.job("r"))
	must(t, err)
	must(t, co.Untaint(t.Context(), at("failed")))
	if again := fmt.Sprint(co.Diagnose(co.Untaint(t.Context(), at("failed")))); strings.Contains(again, "CANARY") {
		t.Errorf("a secret is in %s", again)
	}
	must(t, co.Close())

	b.push(testbed.Files{"r/main.tf": head + keyed("kept", "") + keyed("failed", "") + keyed("new", "")})
	job := b.job("r")
	job.Replace = []string{at("kept")}
	job.Forget = []address.Forget{{Address: at("old"), Via: "terraform_data.forgotten"}}
	job.Import = []record.Import{{Address: at("new"), ID: "an-id"}}
	p := b.planJob(job).Plan
	got := map[string]plan.Action{}
	for _, change := range p.Review.Changes {
		got[change.Address] = change.Action
	}
	want := map[string]plan.Action{
		at("kept"): plan.Replace, "terraform_data.forgotten": plan.Forget, at("new"): plan.Import,
	}
	stored, err := json.Marshal(p)
	if err != nil || !reflect.DeepEqual(got, want) || strings.Contains(string(stored), "CANARY") {
		t.Errorf("got %v, want %v, in %s", got, want, stored)
	}
}

func TestAPlanTellsOfMissingResourcesAndWarnings(t *testing.T) {
	b := newBench(t)
	plain := func(name string) string { return fmt.Sprintf("resource \"terraform_data\" %q {}\n", name) }
	moved := func(from, to string) string {
		return fmt.Sprintf("moved {\n from = terraform_data.%s\n to = terraform_data.%s\n}\n", from, to)
	}
	b.merge(testbed.Files{"r/main.tf": b.backend("r") + plain("sound") + plain("before") +
		`resource "terraform_data" "tainted" {
  depends_on = [terraform_data.sound, terraform_data.before]
  provisioner "local-exec" { command = "exit 1" }
}`})
	b.run(b.job("r"), b.plan("r").Bundle)

	b.push(testbed.Files{
		"r/main.tf": b.backend("r") + plain("sound") + plain("after") + plain("imported") + plain("anew") +
			moved("before", "after") + moved("gone", "anew"),
		"r/terraform.tfvars": "undeclared = 1",
	})
	job := b.job("r")
	job.Import = []record.Import{{Address: "terraform_data.imported", ID: "an-id"}}
	for _, name := range []string{"sound", "tainted", "before", "after", "imported", "anew", "gone"} {
		job.MaybeMissing = append(job.MaybeMissing, "terraform_data."+name)
	}
	p := b.planJob(job).Plan
	if want := []string{"terraform_data.sound", "terraform_data.before"}; !slices.Equal(p.Intact, want) {
		t.Errorf("%q are intact, want %q", p.Intact, want)
	}
	if want := map[string][]string{
		"terraform_data.anew": {"terraform_data.gone"},
	}; !reflect.DeepEqual(p.FormerAddresses, want) {
		t.Errorf("the former addresses are %q", p.FormerAddresses)
	}
	wantAll(t, fmt.Sprint(p.Review.Findings), "engine-warning", "undeclared variable")
}
