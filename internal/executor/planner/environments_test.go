package planner

import (
	"fmt"
	"slices"
	"testing"

	"github.com/planwarden/planwarden/internal/config"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/testbed"
)

// environments is one folder that is two roots, each with its var file and its state.
func (b *bench) environments() testbed.Files {
	return testbed.Files{
		config.ProjectFile: `
roots:
  - {name: dev, path: app, var_files: [dev.tfvars], backend_config: [dev.backend]}
  - {name: prod, path: app, var_files: [prod.tfvars], backend_config: [prod.backend]}
`,
		"app/main.tf":      "terraform {\n backend \"http\" {}\n}\nvariable \"size\" {}\n" + resource("var.size"),
		"app/dev.tfvars":   `size = "small"`,
		"app/prod.tfvars":  `size = "large"`,
		"app/dev.backend":  `address = "` + b.stateURL + `/dev"`,
		"app/prod.backend": `address = "` + b.stateURL + `/prod"`,
	}
}

func (b *bench) wantTouched(names ...string) {
	b.t.Helper()
	if touched := b.survey().Touched; !slices.Equal(touched, names) {
		b.t.Fatalf("%q are touched, want %q", touched, names)
	}
}

func TestOneFolderIsSeveralRoots(t *testing.T) {
	b := newBench(t)
	b.repo.Config.Hooks = []config.Hook{
		{Name: "check", When: config.BeforePlan, Command: `test "$PLANWARDEN_ROOT $PLANWARDEN_ROOT_NAME" = "app prod"`},
	}
	files := b.environments()
	files[config.ProjectFile] += "  - {path: '*', hooks: [check]}"
	b.merge(files)
	b.push(testbed.Files{"app/prod.tfvars": `size = "huge"`})
	b.wantTouched("prod")
	b.deploy("prod")
	b.wantLive("prod", "terraform_data.a", "huge")
}

func TestNamingARootKeepsIt(t *testing.T) {
	for _, kind := range []string{"remote", "local"} {
		t.Run(kind, func(t *testing.T) {
			b := newBench(t)
			code := resource("1")
			if kind == "remote" {
				code += b.backend("app")
			}
			b.merge(testbed.Files{"app/main.tf": code, config.ProjectFile: "roots: [{path: app, lock: site}]"})
			former := "app"
			for _, name := range []string{"prod", "live"} {
				b.push(testbed.Files{config.ProjectFile: "roots: [{name: " + name + ", path: app, lock: site}]"})
				v := b.survey()
				if gone := v.Removed[former]; !gone.Moved || !slices.Equal(gone.Heirs, []string{name}) {
					t.Errorf("%s is taken for removed: %+v", former, gone)
				}
				if o := v.Roots[name].Ownership; o.New || o.Owners[0] != (config.RootID{Folder: "app", Name: former}) {
					t.Errorf("the ownership is %+v", o)
				}
				b.merge(nil)
				former = name
			}
		})
	}
}

func TestANewNameOrFolderEscapesNoRuleAndNoLock(t *testing.T) {
	const policy = `
rules:
  custom: [{id: frozen, severity: block, when: 'root == "prod" && folder == "app"', message: no}]
  exceptions: [{rule: frozen, root: "lab*", reason: a playground}]
`
	for _, c := range []struct{ what, name, folder string }{
		{"renamed", "lab", "app"}, {"unnamed", "app", "app"}, {"moved", "lab", "lab"},
	} {
		t.Run(c.what, func(t *testing.T) {
			b := newBench(t)
			code := b.backend("app") + resource("1")
			b.merge(testbed.Files{
				"app/main.tf": code, config.ProjectFile: "roots: [{name: prod, path: app, lock: site}]" + policy,
			})
			b.push(testbed.Files{"app/main.tf": testbed.Deleted})
			entry := fmt.Sprintf("roots: [{name: %s, path: %s}]", c.name, c.folder)
			b.push(testbed.Files{c.folder + "/main.tf": code, config.ProjectFile: entry + policy})
			result := b.plan(c.name)
			wantAll(t, findingOf(result, "frozen"), "block")
			wantNoFinding(t, result, "state-changed")
			if !slices.Contains(result.Plan.Locks, record.GroupLock("site")) {
				t.Errorf("the locks are %q", result.Plan.Locks)
			}
		})
	}
}

func TestANameThatComesWithAnotherStateNeedsAConfirmation(t *testing.T) {
	b := newBench(t)
	files := b.environments()
	named := files[config.ProjectFile]
	files[config.ProjectFile] = "roots: [{path: app, backend_config: [address=" + b.stateURL + "/old]}]"
	b.merge(files)
	b.push(testbed.Files{config.ProjectFile: named})
	wantAll(t, findingOf(b.plan("prod"), "state-changed"), "confirm", "was the root `app`")
}

func TestTwoNamesOnOneStateAreDeclined(t *testing.T) {
	b := newBench(t)
	b.merge(b.environments())
	b.push(testbed.Files{"app/dev.backend": "retry_max = 5\naddress = \"" + b.stateURL + "/prod/\""})
	b.fails("dev", "dev has the same state as prod", "`workspace`")
	if o := b.survey().Roots["dev"].Ownership; len(o.Owners) != 1 || o.Owners[0].Name != "prod" {
		t.Errorf("the ownership is %+v", o)
	}
}

func TestTheServersEnvTellsStatesApart(t *testing.T) {
	b := newBench(t)
	site := func(name, size string) config.RootSettings {
		env := map[string]string{"TF_HTTP_ADDRESS": b.stateURL + "/" + name, "TF_VAR_size": size}
		return config.RootSettings{Name: name, Env: env}
	}
	b.repo.Config.Roots = []config.RootSettings{site("prod", "large"), site("dr", "small")}
	b.merge(testbed.Files{
		"app/main.tf": b.environments()["app/main.tf"], config.ProjectFile: "roots: [{name: prod, path: app}]",
	})
	b.push(testbed.Files{config.ProjectFile: "roots: [{name: prod, path: app}, {name: dr, path: app}]"})
	b.wantTouched("dr")
	result := b.plan("dr")
	if !result.Plan.Ownership.New {
		t.Errorf("the ownership is %+v", result.Plan.Ownership)
	}
	b.apply(b.job("dr"), result.Bundle)
	b.wantLive("dr", "terraform_data.a", "small")

	before := b.survey().Roots
	b.repo.Config.Roots[1] = site("dr", "medium")
	if after := b.survey().Roots; after["dr"].Inputs == before["dr"].Inputs ||
		after["prod"].Inputs != before["prod"].Inputs {
		t.Error("an entry's env must outdate the plans of its own roots, and no others")
	}

	// Under a name that no entry selects, a root keeps the settings of its state.
	b.merge(nil)
	b.push(testbed.Files{config.ProjectFile: "roots: [{name: lab, path: app}, {name: dr, path: app}]"})
	if o := b.survey().Roots["lab"].Ownership; len(o.Owners) != 1 || o.Owners[0].Name != "prod" {
		t.Errorf("the ownership is %+v", o)
	}
}

func TestAChangedVarFileThatNoRootReads(t *testing.T) {
	b := newBench(t)
	files := b.environments()
	files[config.ProjectFile] += "ignore: [attic]"
	files["app/gone.tfvars"] = "a = 1"
	b.merge(files)
	b.repo.Config.Env = map[string]string{"TF_CLI_ARGS_plan": "-var-file=site.tfvars"}
	changed := testbed.Files{"app/gone.tfvars": testbed.Deleted}
	for _, name := range []string{
		"app/prod.tfvars", "app/a.auto.tfvars", "app/example.tfvars", "app/site.tfvars", "attic/a.tfvars",
		"app/qa.tfvars", "app/env/terraform.tfvars",
	} {
		changed[name] = `size = "new"`
	}
	b.push(changed)
	if unread := b.survey().UnreadVarFiles; !slices.Equal(unread,
		[]string{"app/env/terraform.tfvars", "app/qa.tfvars"}) {
		t.Errorf("%q are unread", unread)
	}
}

func TestANamedEntryWithAMistypedPath(t *testing.T) {
	b := newBench(t)
	b.merge(testbed.Files{"app/main.tf": "", config.ProjectFile: "roots: [{name: prod, path: app}]"})
	b.push(testbed.Files{config.ProjectFile: "roots: [{name: prod, path: app}, {name: dev, path: App}]"})
	_, err := b.Survey(t.Context(), b.repo, b.source)
	wantAll(t, fmt.Sprint(err), "lists the root dev, but the folder App has no")

	// A folder can be deleted before its entry.
	b.push(testbed.Files{"app/main.tf": testbed.Deleted, config.ProjectFile: "roots: [{name: prod, path: app}]"})
	b.wantTouched()
	b.merge(nil)
	b.push(testbed.Files{"other/main.tf": ""})
	b.wantTouched("other")
}

func TestARootThatReadsAnOutputStillToComeIsToldTheOrder(t *testing.T) {
	b := newBench(t)
	b.push(testbed.Files{
		"net/main.tf": b.backend("net") + resource("1"),
		"app/main.tf": b.backend("app") + resource("data.terraform_remote_state.net.outputs.bridge") + fmt.Sprintf(`
data "terraform_remote_state" "net" {
  backend = "http"
  config  = { address = "%s/net" }
}`, b.stateURL),
	})
	b.fails("app", "This root depends on net.", "Unable to find remote state")
	b.deploy("net")
	b.fails("app", "This root depends on net.", "Unsupported attribute")
}
