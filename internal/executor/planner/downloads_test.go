package planner

import (
	"fmt"
	"strings"
	"testing"

	"github.com/planwarden/planwarden/internal/plan/address"
	"github.com/planwarden/planwarden/internal/testbed"
)

func unitHook(kind, command, script string) string {
	return fmt.Sprintf("%s \"h\" {\n commands = [%q]\n execute = [\"sh\", \"-c\", %q]\n}\n", kind, command, script)
}

func TestAModuleThatMovedIsPlannedAndApprovedAgain(t *testing.T) {
	b := newBench(t)
	module := t.TempDir()
	write(t, module+"/run.sh", "true")
	write(t, module+"/main.tf", `resource "terraform_data" "a" {
  provisioner "local-exec" { command = "sh ${path.module}/run.sh" }
}`)
	runGit(t, module, "git init -qb main; git add -A; git commit -qm module")
	b.push(testbed.Files{"r/main.tf": b.backend("r") + fmt.Sprintf(`module "m" { source = "git::file://%s" }`, module)})
	first := b.plan("r")

	// A new commit with the same files changes nothing.
	runGit(t, module, "git commit -qm same --allow-empty")
	must(t, b.stage(b.job("r"), first.Bundle, false).Close())

	runGit(t, module, "echo false >run.sh; git commit -qam moved")
	must(t, b.stage(b.job("r"), first.Bundle, true).Close())
	if second := b.plan("r"); second.Read.Digest() != first.Read.Digest() || second.Plan.Digest == first.Plan.Digest {
		t.Error("the changes differ, or the digest does not cover the module's script")
	}
}

func TestAUnitsRemoteSource(t *testing.T) {
	testbed.Costly(t) // It runs Terragrunt two dozen times.
	bothTerragrunts(t, func(t *testing.T, b *bench, _ string) {
		source := t.TempDir()
		write(t, source+"/vm/main.tf", `resource "terraform_data" "a" {
  provisioner "local-exec" { command = "for script in post.d/*; do sh $script || exit; done" }
}`)
		write(t, source+"/vm/post.d/99.sh", "true")
		runGit(t, source, "git init -qb main; git add -A; git commit -qm source")
		plan := func(hook string) Result {
			block := fmt.Sprintf("terraform {\n source = \"git::file://%s//vm?ref=main\"\n%s}", source, hook)
			b.push(testbed.Files{"u/terragrunt.hcl": include + block})
			return b.plan("u")
		}
		hooked := plan(unitHook("before_hook", "init", "echo true >post.d/50.sh"))
		wantAll(t, warning(hooked, "added-files"), ": `u/.terragrunt-cache/…/vm/post.d/50.sh`.")

		plain := plan("")
		if b.plan("u").Plan.Digest != plain.Plan.Digest {
			t.Error("the same source gave another digest")
		}

		// With another record, the apply's init downloads the source again.
		const record = ".terragrunt-source-version"
		first := plan(unitHook("after_hook", "plan", "echo other | tee "+record+" >../"+record))
		runGit(t, source, "echo false | tee vm/post.d/99.sh >vm/post.d/new.sh; git add -A; git commit -qm moved")
		moved := plan("")
		wantNoFileNamed(t, moved)
		if moved.Read.Digest() != plain.Read.Digest() || moved.Plan.Digest == plain.Plan.Digest {
			t.Error("the changes differ, or the digest does not cover the source's scripts")
		}
		b.apply(b.job("u"), first.Bundle)

		job := b.job("u")
		job.Forget = []address.Forget{{Address: "terraform_data.gone"}}
		wantNoFileNamed(t, b.planJob(job))
	})
}

const encryptsAll = `variable "passphrase" { sensitive = true }
terraform {
  encryption {
    key_provider "pbkdf2" "k" {
      passphrase = var.passphrase
      iterations = 200000
    }
    method "aes_gcm" "m" { keys = key_provider.pbkdf2.k }
    plan { method = method.aes_gcm.m }
    state { method = method.aes_gcm.m }
  }
}
`

const givesPassphrase = `inputs = { passphrase = "CANARY-long-enough-for-pbkdf2" }` + "\n"

func TestAUnitsEncryptedPlanHasTheCodeOnDisk(t *testing.T) {
	bothTerragrunts(t, func(t *testing.T, b *bench, _ string) {
		hooks := unitHook("before_hook", "plan", `echo 'resource "terraform_data" "unseen" {}' >extra.tf`) +
			unitHook("after_hook", "plan", "rm extra.tf")
		const arguments = "extra_arguments \"a\" {\n commands = [\"plan\"]\n arguments = [\"-var=size=4\"]\n}\n"
		b.push(testbed.Files{
			"u/terragrunt.hcl": include + givesPassphrase + "terraform {\n" + hooks + arguments + "}",
			"u/main.tf":        resource("var.size") + "variable \"size\" {}\n" + encryptsAll,
		})
		result := b.plan("u")
		if !strings.Contains(string(result.Bundle.Plan), "encrypted_data") || result.Plan.Review.Counts.Create != 1 {
			t.Errorf("the plan is not encrypted, or has code that is gone: %+v", result.Plan.Review)
		}
		wantOnlyThePlan(t, result)
	})
}
