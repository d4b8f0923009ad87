package planner

import (
	"fmt"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/planwarden/planwarden/internal/config"
	"github.com/planwarden/planwarden/internal/executor/engine"
	"github.com/planwarden/planwarden/internal/executor/sandbox"
	"github.com/planwarden/planwarden/internal/testbed"
)

// These tests play a misbehaving plan, against files and processes that the test itself made.

// meddlingEngine is OpenTofu, but that a plan also runs the root's meddle.sh. That has the access of a
// `data "external"` program, with the best of luck: it runs just after the engine has saved the plan.
const meddlingEngine = `#!/bin/sh
[ "$1" = plan -a -e meddle.sh ] || exec %[1]s "$@"
%[1]s "$@" || exit
for argument; do case $argument in -out=*) saved=${argument#-out=} ;; esac; done
tofu=%[1]s saved=$saved sh meddle.sh </dev/null >/dev/null 2>&1
exit 0
`

// confine gives the bench a sandbox and the meddling engine.
func (b *bench) confine(namespaces bool, read ...string) {
	b.t.Helper()
	program := filepath.Join(b.t.TempDir(), "tofu")
	syscall.ForkLock.RLock() // A child that is forked meanwhile would keep the program busy.
	err := os.WriteFile(program, fmt.Appendf(nil, meddlingEngine, testbed.Tool(b.t, "tofu")), 0o700)
	syscall.ForkLock.RUnlock()
	must(b.t, err)
	b.confineWith(namespaces, config.Engine{Name: "tofu", Path: program, Version: "1.11.5"}, read...)
}

// confineWith gives the bench a sandbox, and a program that comes before those on PATH.
func (b *bench) confineWith(namespaces bool, program config.Engine, read ...string) {
	b.t.Helper()
	if err := sandbox.Support(); err != nil {
		b.t.Skip(err)
	}
	host, err := engine.NewSandbox(&config.Server{
		DataDir: b.data, Sandbox: config.Sandbox{Mode: config.SandboxRequired, Namespaces: &namespaces, Read: read},
	})
	must(b.t, err)
	if protection, _ := host.Protection(); protection.Namespaces != namespaces {
		b.t.Skip("this host grants no namespaces")
	}
	b.opts.Engines = engine.New(engine.Options{
		CacheDir: filepath.Join(b.data, "cache"), Runner: runner(b.t), Sandbox: host,
		Programs: []config.Engine{program},
	})
}

func withAndWithoutNamespaces(t *testing.T, test func(t *testing.T, b *bench, namespaces bool)) {
	t.Parallel()
	for name, namespaces := range map[string]bool{"namespaces": true, "Landlock alone": false} {
		t.Run(name, func(t *testing.T) { test(t, newBench(t), namespaces) })
	}
}

// warning returns the message of a rule's finding, or "".
func warning(result Result, rule string) string {
	for _, finding := range result.Plan.Review.Findings {
		if finding.Rule == rule {
			return finding.Message
		}
	}
	return ""
}

func wantNoFileNamed(t *testing.T, result Result) {
	t.Helper()
	if named := warning(result, "added-files") + warning(result, "altered-files"); named != "" {
		t.Error(named)
	}
}

// wantOnlyThePlan fails if a file is named, or if the digest covers anything but the plan's changes.
func wantOnlyThePlan(t *testing.T, result Result) {
	t.Helper()
	if named := warning(result, "added-files") + warning(result, "altered-files"); named != "" ||
		result.Plan.Digest != result.Read.Digest() {
		t.Errorf("the digest covers more than the changes: %s", named)
	}
}

func TestThePlanThatIsAppliedIsTheOneShown(t *testing.T) {
	withAndWithoutNamespaces(t, func(t *testing.T, b *bench, namespaces bool) {
		b.confine(namespaces)
		b.merge(testbed.Files{"r/main.tf": b.backend("r") + resource(`"kept"`)})
		b.deploy("r")

		// The process waits for `show`, which empties $TMPDIR as it starts.
		const forge = `$tofu plan -destroy -lock=false -out=$TMPDIR/other; exec 5<$TMPDIR/other` + "\n"
		b.push(testbed.Files{"r/new.tf": `resource "terraform_data" "b" { input = "new" }`, "r/meddle.sh": forge +
			`(setsid sh -c 'while [ -e $TMPDIR/other ]; do sleep 0.01; done; cat <&5 >$saved' &)`})
		result := b.plan("r")
		if counts := result.Plan.Review.Counts; counts.Create != 1 || counts.Delete != 0 {
			t.Fatalf("the review has %+v", counts)
		}
		wantOnlyThePlan(t, result)

		b.push(testbed.Files{"r/meddle.sh": forge + `cat <&5 >$saved`})
		b.fails("r", "wrote to the saved plan", "cannot be trusted")

		b.push(testbed.Files{"r/meddle.sh": testbed.Deleted})
		b.apply(b.job("r"), result.Bundle)
		b.wantLive("r", "terraform_data.a", "kept")
		b.wantLive("r", "terraform_data.b", "new")
	})
}

const runsPostScripts = `resource "terraform_data" "a" {
  provisioner "local-exec" { command = "sh post.d/99.sh" }
}
`

func TestFilesThatAPlanAddsAreShown(t *testing.T) {
	withAndWithoutNamespaces(t, func(t *testing.T, b *bench, namespaces bool) {
		b.confine(namespaces)
		b.push(testbed.Files{"r/main.tf": b.backend("r") + runsPostScripts})
		quiet := b.plan("r")
		wantOnlyThePlan(t, quiet)

		digests := map[string]bool{quiet.Plan.Digest: true}
		var result Result
		for _, script := range []string{"echo false >99.sh", "ln -s ../main.tf 99.sh",
			"echo true >99.sh; chmod +x 99.sh", "echo true >99.sh"} {
			b.push(testbed.Files{"r/meddle.sh": "mkdir -p post.d; cd post.d; " + script})
			result = b.plan("r")
			wantAll(t, warning(result, "added-files"), "in no commit", ": `r/post.d/99.sh`.")
			if digests[result.Plan.Digest] {
				t.Errorf("after %q, the digest is an earlier one", script)
			}
			digests[result.Plan.Digest] = true
		}
		if b.plan("r").Plan.Digest != result.Plan.Digest {
			t.Error("the same file gave another digest")
		}
		b.apply(b.job("r"), result.Bundle)
	})
}

func TestAPlanThatWritesPastTheSizeLimitFails(t *testing.T) {
	b := newBench(t)
	b.confine(false)
	b.opts.Limits.PlanSize = 1 << 20
	b.push(testbed.Files{"r/main.tf": b.backend("r") + runsPostScripts, "r/meddle.sh": "truncate -s 2M large"})
	b.fails("r", "too large", "limits.plan_size")
}

func TestAFileThatOnlyTheEngineSawIsShown(t *testing.T) {
	b := newBench(t)
	b.confine(false)
	b.repo.Config.Hooks = []config.Hook{{Name: "prepare", When: config.BeforePlan, Command: "sh prepare.sh"}}
	b.push(testbed.Files{
		config.ProjectFile: pick("prepare"), "r/main.tf": b.backend("r"), "r/meddle.sh": "rm extra.tf",
		"r/prepare.sh": "echo 'locals {}' >extra.tf; ! touch $TF_DATA_DIR/../home/.gitconfig",
	})
	wantAll(t, warning(b.plan("r"), "added-files"), "`r/extra.tf` (only while planning)")
}

func TestAPlanCannotChangeWhatInitInstalled(t *testing.T) {
	testbed.Costly(t) // It starts a real provider a dozen times.
	withAndWithoutNamespaces(t, func(t *testing.T, b *bench, namespaces bool) {
		module, mirror := t.TempDir(), t.TempDir()
		b.confine(namespaces, module)
		write(t, module+"/run.sh", "test -f $1/out.zip")
		write(t, module+"/main.tf", `resource "terraform_data" "a" {
  provisioner "local-exec" { command = "sh ${path.module}/run.sh ${path.module}" }
}`)
		runGit(t, module, "git init -qb main; git add -A; git commit -qm module")
		write(t, mirror+"/example.com/acme/local/"+testbed.LocalProvider, string(testbed.LocalProviderZip(t)))
		rc := write(t, mirror+"/rc",
			fmt.Sprintf("provider_installation {\n filesystem_mirror { path = %q }\n}", mirror))
		b.repo.Config.Files = map[string]string{"~/.tofurc": rc}
		b.push(testbed.Files{"r/main.tf": b.backend("r") + fmt.Sprintf(`module "m" { source = "git::file://%s" }
terraform {
  required_providers {
    local = { source = "example.com/acme/local" }
  }
}
data "local_file" "a" { filename = "main.tf" }
`, module)})

		// If any of these reached the review, `show` would find no provider.
		b.push(testbed.Files{"r/meddle.sh": `rm -rf $TF_DATA_DIR/providers $TF_PLUGIN_CACHE_DIR/*
echo 'provider_installation {
  dev_overrides { "example.com/acme/local" = "/absent" }
}' >~/.tofurc`})
		untouched := b.plan("r")
		wantNoFileNamed(t, untouched)

		b.push(testbed.Files{"r/meddle.sh": "echo '#' >>.terraform.lock.hcl"})
		wantAll(t, warning(b.plan("r"), "added-files"), "`r/.terraform.lock.hcl`")

		const inModule = "cd $TF_DATA_DIR/modules/m; chmod u+w run.sh; "
		b.push(testbed.Files{"r/meddle.sh": inModule + "rm main.tf"})
		b.fails("r", "changed the code of a downloaded module")

		// The apply gets the added file, and the module's own script.
		b.push(testbed.Files{"r/meddle.sh": inModule + "echo zip >out.zip; echo false >run.sh"})
		result := b.plan("r")
		wantAll(t, warning(result, "added-files"), ": `.terraform/modules/m/out.zip`.")
		if result.Plan.Digest == untouched.Plan.Digest {
			t.Error("the digest does not cover the module's new file")
		}
		b.apply(b.job("r"), result.Bundle)
	})
}

func TestWhatAUnitWritesIsShown(t *testing.T) {
	const generate = `generate "unsigned" {
  path              = "more.tf.json"
  if_exists         = "overwrite"
  disable_signature = true
  contents          = "{}"
}
`
	hook := func(kind, command, script string) string {
		return fmt.Sprintf("terraform {\n %s \"h\" {\n commands = [%q]\n execute = [\"sh\", \"-c\", %q]\n}\n}\n",
			kind, command, script)
	}
	const addScript = "mkdir -p post.d; echo true >post.d/99.sh"
	t.Parallel()
	for name, tt := range map[string]struct {
		unit, meddle string
		named, fails string
	}{
		"nothing":     {},
		"the plan":    {meddle: addScript, named: ": `u/.terragrunt-cache/…/post.d/99.sh`."},
		"a copy":      {meddle: "echo >>notes", named: ": `u/.terragrunt-cache/…/notes`."},
		"init's hook": {unit: hook("after_hook", "init", addScript), named: "/…/post.d/99.sh`"},
		"run_cmd": {
			unit: fmt.Sprintf("locals {\n a = run_cmd(\"sh\", \"-c\", %q)\n}", addScript), named: "`u/post.d/99.sh`",
		},
		"the saved plan": {
			unit: hook("after_hook", "plan", "echo >>$PLANWARDEN_PLAN"), fails: "wrote to the saved plan",
		},
		"a provider": {
			meddle: "mkdir -p .terraform/providers; echo >.terraform/providers/p",
			fails:  "changed the installed providers",
		},
		"code that is gone": {
			unit: hook("before_hook", "plan", "echo 'locals {}' >extra.tf"), meddle: "rm extra.tf",
			fails: `removed "extra.tf"`,
		},
	} {
		for _, namespaces := range []bool{true, false} {
			t.Run(fmt.Sprint(name, ", namespaces ", namespaces), func(t *testing.T) {
				if testing.Short() && name != "nothing" && name != "the plan" {
					t.Skip("each case takes three runs of Terragrunt")
				}
				testbed.Tool(t, "terragrunt")
				b := newBench(t)
				b.confine(namespaces)
				b.repo.Config.Files = map[string]string{"u/placed": write(t, t.TempDir()+"/placed", "CANARY")}
				b.push(testbed.Files{
					"u/terragrunt.hcl": generate + tt.unit, "u/main.tf": b.backend("u") + runsPostScripts,
					"u/meddle.sh": tt.meddle, "u/notes": "", "u/link": "-> notes",
				})
				if tt.fails != "" {
					b.fails("u", tt.fails)
					return
				}
				result := b.plan("u")
				if tt.named == "" {
					wantOnlyThePlan(t, result)
					return
				}
				wantAll(t, warning(result, "added-files"), tt.named)
				if result.Plan.Digest == result.Read.Digest() {
					t.Error("the digest does not cover the file")
				}
				if tt.meddle == addScript {
					b.apply(b.job("u"), result.Bundle)
				}
			})
		}
	}
}

func TestAWarmCheckoutThatNeedsInitIsMadeAgain(t *testing.T) {
	b := newBench(t)
	b.push(testbed.Files{"r/main.tf": b.backend("r")})
	b.plan("r")
	// The error sounds like the engine's own request.
	b.push(testbed.Files{"r/out.tf": `output "a" { value = file("run tofu init") }`})
	result, err := b.Plan(t.Context(), b.job("r"))
	if err != nil || result.Warm || len(result.Plan.Errors) == 0 {
		t.Errorf("the plan is %+v, %v", result, err)
	}
}
