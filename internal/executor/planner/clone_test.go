package planner

import (
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/planwarden/planwarden/internal/config"
	"github.com/planwarden/planwarden/internal/forge"
	"github.com/planwarden/planwarden/internal/plan"
	"github.com/planwarden/planwarden/internal/testbed"
	"github.com/planwarden/planwarden/internal/testbed/githost"
	"github.com/planwarden/planwarden/rules"
)

const (
	trackISOs = "echo '*.iso filter=lfs -text' >.gitattributes\n"
	// largeContent prints more than a checkout copies for a root that does not read it.
	largeContent = "yes | head -c 5000000"
)

var largeHash = fmt.Sprintf("%x", sha256.Sum256([]byte(strings.Repeat("y\n", 2_500_000))))

// hosted is a bench whose repository is on a forge, beside others.
type hosted struct {
	*bench
	host *githost.Host
}

func (b *bench) onForge() hosted {
	h := hosted{b, githost.New(b.t)}
	h.host.Protect(b.repo.Path, "CANARY-forge")
	remote := forge.Remote{URL: h.host.URL + "/infra/live.git", Authorization: githost.Basic("CANARY-forge")}
	b.repo.Forge.URL, b.repo.Remote = h.host.URL, func(context.Context) (forge.Remote, error) { return remote, nil }
	h.merge(nil, "")
	return h
}

func (h hosted) commitTo(repo string, files testbed.Files, script string) string {
	h.t.Helper()
	for name, content := range files {
		write(h.t, filepath.Join(h.host.Dir, repo, name), content)
	}
	return h.host.Commit(repo, script)
}

// push commits files, and what a script of githost does.
func (h hosted) push(files testbed.Files, script string) {
	h.t.Helper()
	h.source.Head = h.commitTo(h.repo.Path, files, script)
	remote, _ := h.repo.Remote(h.t.Context())
	_, err := h.repo.Mirror.Fetch(h.t.Context(), remote, "main", "")
	must(h.t, err)
}

func (h hosted) merge(files testbed.Files, script string) {
	h.t.Helper()
	h.push(files, script)
	h.source.Tip = h.source.Head
}

// planAs plans a root for another merge request.
func (b *bench) planAs(owner, root string) Result {
	b.t.Helper()
	job := b.job(root)
	job.Owner = owner
	return b.planJob(job)
}

func pathFinding(result Result) rules.Finding {
	for _, f := range result.Plan.Review.Findings {
		if f.Rule == "checkout-path" {
			return f
		}
	}
	return rules.Finding{}
}

func slow(t *testing.T) {
	t.Helper()
	testbed.Costly(t) // It runs the engine many times.
}

func TestTerragruntFindsTheRepositorysRoot(t *testing.T) {
	slow(t)
	for _, program := range []string{"terragrunt", "terragrunt0"} {
		t.Run(program, func(t *testing.T) {
			withAndWithoutNamespaces(t, func(t *testing.T, b *bench, namespaces bool) {
				b.confineWith(namespaces, config.Engine{Name: "terragrunt", Path: testbed.Tool(t, program)})
				h := b.onForge()
				const parent = `remote_state {
					backend = "http"
					generate = { path = "backend.tf", if_exists = "overwrite" }
					config = { address = "%s/${basename(get_repo_root())}-${get_path_from_repo_root()}" }
				}`
				h.push(testbed.Files{
					"root.hcl":           fmt.Sprintf(parent, b.stateURL),
					"modules/vm/main.tf": "variable \"a\" {}\noutput \"a\" { value = var.a }\n" + resource("var.a"),
					"net/terragrunt.hcl": `include { path = find_in_parent_folders("root.hcl") }
						terraform { source = "${get_repo_root()}/modules//vm" }
						inputs = { a = run_cmd("--terragrunt-quiet", "git", "rev-parse", "HEAD") }`,
					"app/terragrunt.hcl": `include { path = find_in_parent_folders("root.hcl") }
						terraform { source = "${get_repo_root()}//modules/vm" }
						dependency "net" {
							config_path = "../net"
							mock_outputs = { a = "mock" }
						}
						inputs = { a = dependency.net.outputs.a }`,
				}, trackISOs+largeContent+" >unread.iso")
				if mocked := b.plan("app").Plan.Mocked; !slices.Equal(mocked, []string{"net"}) {
					t.Errorf("mocked: %q", mocked)
				}
				// The apply has the plan's HEAD, though the plan was kept over a later push.
				saved, head := b.plan("net").Bundle, b.source.Head
				h.push(testbed.Files{"README.md": ""}, "")
				b.apply(b.job("net"), saved)
				b.wantLive("live-net", "terraform_data.a", head)

				// The large file is in Terragrunt's copy of the repository, and not in the bundle.
				b.opts.Limits.PlanSize = 1 << 20
				result := b.plan("app")
				if p := result.Plan; len(p.Mocked) > 0 || rules.Worst(p.Review.Findings) > rules.Warn ||
					strings.Contains(fmt.Sprint(p.Review.Findings), "-files") {
					t.Errorf("mocked: %q, findings: %+v", p.Mocked, p.Review.Findings)
				}
				b.apply(b.job("app"), result.Bundle)
				b.wantLive("live-app", "terraform_data.a", head)
			})
		})
	}
}

func TestAModuleInASubmodule(t *testing.T) {
	slow(t)
	b := newBench(t)
	h := b.onForge()
	h.host.Protect("lib/vm", "CANARY-module")
	b.repo.Config.ModuleTokens = []config.ModuleToken{{URL: h.host.URL + "/lib", User: "u", Token: "CANARY-module"}}
	h.commitTo("lib/vm", testbed.Files{
		"main.tf": resource(`file("${path.module}/../../shared.txt")`), "examples/simple/main.tf": moduleAt(`"../.."`),
	}, "")
	const pin = "pin vendor/vm lib/vm git@127.0.0.1:lib/vm.git"
	h.merge(testbed.Files{
		"app/main.tf": b.backend("app") + moduleAt(`"../vendor/vm"`), "other/main.tf": "", "shared.txt": "one",
	}, pin)
	b.deploy("app")
	b.wantLive("app", "module.m.terraform_data.a", "one")
	if roots := b.survey().Roots; len(roots) != 2 {
		t.Errorf("the roots are %v", roots)
	}

	h.push(testbed.Files{"app/unrelated.tf": "locals {}"}, "")
	if review := b.plan("app").Plan.Review; !review.Empty() {
		t.Errorf("an unrelated request has %+v", review.Changes)
	}
	h.merge(nil, "")
	h.push(testbed.Files{"shared.txt": "two"}, "")
	b.wantTouched("app")
	h.merge(nil, "")
	h.commitTo("lib/vm", testbed.Files{"main.tf": resource(`"three"`)}, "")
	h.push(nil, pin)
	b.wantTouched("app")

	// A submodule that is out of reach is fetched by the next plan after it is in reach again.
	h.commitTo("lib/vm", testbed.Files{"main.tf": resource(`"four"`)}, "")
	h.push(testbed.Files{config.ProjectFile: "roots: [{path: vendor/vm/examples/simple}]"}, pin)
	h.host.Protect("lib/vm", "CANARY-other")
	b.fails("app", "This root needs vendor/vm", "`module_tokens`")
	b.fails("vendor/vm/examples/simple", "This root needs vendor/vm")
	h.host.Protect("lib/vm", "CANARY-module")
	wantAll(t, fmt.Sprint(b.plan("app").Plan.Review.Changes), "four")
	b.wantNowhere("CANARY")
}

func TestSettingsInAMissingSubmoduleAreNotTakenForNone(t *testing.T) {
	slow(t)
	b := newBench(t)
	h := b.onForge()
	h.commitTo("lib/policy", testbed.Files{"settings.yaml": "ignore: [app]"}, "")
	h.push(testbed.Files{"app/main.tf": ""},
		"pin policy lib/policy ../../lib/none.git; ln -s policy/settings.yaml "+config.ProjectFile)
	_, err := b.Survey(t.Context(), b.repo, b.source)
	wantAll(t, fmt.Sprint(err), config.ProjectFile, "it is in policy", "`module_tokens`")
	h.merge(nil, "pin policy lib/policy ../../lib/policy.git")
	if roots := b.survey().Roots; len(roots) > 0 {
		t.Errorf("the roots are %v", roots)
	}
}

func TestARootGetsTheContentOfAnLFSFile(t *testing.T) {
	b := newBench(t)
	h := b.onForge()
	h.merge(testbed.Files{
		"app/main.tf":    b.backend("app") + resource(`filesha256("../a.iso")`),
		"named/main.tf":  resource(`file("../${trimspace(file("../name.iso"))}")`),
		"other/main.tf":  "",
		"name.iso":       "a.txt",
		"a.txt":          "one",
		"broken/main.tf": resource(`file("../gone.iso")`),
		"gone.iso":       lfsPointer,
	}, trackISOs+largeContent+" >a.iso")
	b.deploy("app")
	b.wantLive("app", "terraform_data.a", largeHash)
	b.fails("broken", "This root needs gone.iso", "git lfs push")

	h.push(testbed.Files{"a.iso": "new", "a.txt": "two"}, "")
	b.wantTouched("app", "named")
}

func TestAPlanReadsASharedFileAndCannotAlterIt(t *testing.T) {
	slow(t)
	withAndWithoutNamespaces(t, func(t *testing.T, b *bench, namespaces bool) {
		b.confine(namespaces)
		h := b.onForge()
		h.push(testbed.Files{
			// Discovery cannot tell that the root reads them.
			"app/main.tf": b.backend("app") +
				resource(`"${filesha256(strrev("osi.a/.."))} ${filesha256(strrev("nib.b/.."))}"`),
			"app/meddle.sh": `for name in ../a.iso ../b.bin "$(cat ../.git/objects/info/alternates)"/pack/*.pack; do
				chmod u+w $name; printf x 1<>$name; touch $name; rm "$(readlink $name)"; done
				git log -1 --format=%s >subject`,
		}, trackISOs+largeContent+" | tee a.iso >b.bin")
		result := b.plan("app")
		wantAll(t, fmt.Sprint(result.Plan.Review.Findings), "app/subject")
		h.host.Shell(b.data, `test $(du -sk work | cut -f1) -lt 2000
			test $(sha256sum mirrors/*/files/* | grep -c `+largeHash+`) = 2; git -C mirrors/*.git fsck`)
		b.apply(b.job("app"), result.Bundle)
		b.wantLive("app", "terraform_data.a", largeHash+" "+largeHash)
	})
}

func TestADownloadedModuleGetsNoEmptyListing(t *testing.T) {
	slow(t)
	b := newBench(t)
	h := b.onForge()
	h.commitTo("lib/listing", testbed.Files{
		"main.tf":        "variable \"name\" {}\nmodule \"inner\" {\n source = \"./inner\"\n name = var.name\n}",
		"inner/main.tf":  "variable \"name\" {}\n" + resource(`fileset("${path.root}/../data/${var.name}", "*.yaml")`),
		"source/main.tf": "variable \"top\" {}\n" + resource(`fileset("${var.top}/data/vms", "*.yaml")`),
	}, "")
	source := "git::" + h.host.URL + "/lib/listing.git"
	call := func(name string) string { return moduleAt(fmt.Sprintf("%q\n name = %q", source, name)) }
	h.push(testbed.Files{
		"app/main.tf": call("vms"), "other/main.tf": call("nets"), "data/nets/a.yaml": "",
		"unit/terragrunt.hcl": "terraform { source = \"" + source + "//source\" }\ninputs = { top = get_repo_root() }",
	}, "pin data/vms lib/listing https://example.invalid/lib/vms.git")
	b.fails("app", "This root needs data/vms", "`submodule_hosts`")
	b.fails("unit", "This root needs data/vms", "`submodule_hosts`")
	wantAll(t, fmt.Sprint(b.plan("other").Plan.Review.Changes), "a.yaml")
}

// replacedByPath is replaced whenever the path of the checkout, of the engine's home or of its data differs.
const replacedByPath = `resource "terraform_data" "vm" {
	triggers_replace = [abspath("user-data.yaml"), pathexpand("~/key")]
	provisioner "local-exec" { command = "test -f ${abspath("user-data.yaml")}" }
}
`

func TestEveryCheckoutHasOnePath(t *testing.T) {
	b := newBench(t)
	b.confine(true)
	h := b.onForge()
	h.commitTo("lib/vm", testbed.Files{"main.tf": resource("path.module")}, "")
	h.merge(testbed.Files{
		"app/main.tf":        b.backend("app") + replacedByPath + moduleAt(`"git::`+h.host.URL+`/lib/vm.git"`),
		"app/user-data.yaml": "",
	}, "")
	b.deploy("app") // Its check after the apply finds nothing.
	if review := b.planAs("another request", "app").Plan.Review; !review.Empty() || len(review.Findings) > 1 {
		t.Errorf("another request has %+v, %+v", review.Changes, review.Findings)
	}
}

func TestAPathThatCannotBeKeptBlocksTheReplace(t *testing.T) {
	slow(t)
	b := newBench(t)
	b.confine(false)
	b.merge(testbed.Files{"app/main.tf": b.backend("app") + replacedByPath, "app/user-data.yaml": ""})
	first := b.plan("app")
	if f := pathFinding(first); f.Severity != rules.Warn {
		t.Errorf("the create has %+v", f)
	}
	b.apply(b.job("app"), first.Bundle)
	wantBlocked := func(words string) {
		t.Helper()
		if f := pathFinding(b.planAs("another request", "app")); f.Severity != rules.Block {
			t.Errorf("the replace has %+v", f)
		} else {
			wantAll(t, f.Message, "terraform_data.vm", "triggers_replace", words)
		}
	}
	wantBlocked("no mount namespace")

	// Once the path is stable, the state still has the old one, until someone asks for the replace.
	b.confine(true)
	wantBlocked("an earlier checkout")
	job := b.job("app")
	job.Replace = []string{"terraform_data.vm"}
	asked := b.planJob(job)
	if f := pathFinding(asked); f.Severity == rules.Block || asked.Plan.Review.Changes[0].Action != plan.Replace {
		t.Errorf("the replace that was asked for has %+v", f)
	}

	// A replica without namespaces cannot give that plan its path.
	b.confine(false)
	must(t, b.stage(job, asked.Bundle, true).Close())
	b.confine(true)
	b.apply(job, asked.Bundle)
	if review := b.planAs("a third request", "app").Plan.Review; !review.Empty() {
		t.Errorf("after the replace, %+v remains", review.Changes)
	}
}

func TestAPlanFromAnUnnamedCheckoutIsAppliedThere(t *testing.T) {
	slow(t)
	b := newBench(t)
	b.merge(testbed.Files{"app/main.tf": b.backend("app") + resource(`abspath("a")`)})
	job := b.job("app")
	job.Repo.Path = "" // The checkout is then the folder "tree" itself, as in earlier releases.
	saved := b.planJob(job).Bundle
	saved.Tree, saved.HoldsPath = "", false
	b.restart()
	b.confine(true)
	b.apply(b.job("app"), saved)
	tree, err := filepath.EvalSymlinks(b.opts.Dir)
	must(t, err)
	b.wantLive("app", "terraform_data.a", filepath.Join(tree, filepath.Base(b.slotDir("app")), "tree/app/a"))
	if _, err := os.Stat(b.slotDir("app")); err == nil {
		t.Error("the checkout is still there")
	}
}
