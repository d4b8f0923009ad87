package planner

import (
	"maps"
	"slices"
	"testing"

	"github.com/planwarden/planwarden/internal/config"
	"github.com/planwarden/planwarden/internal/testbed"
)

func atlantis(text string) testbed.Files {
	return testbed.Files{config.AtlantisFile: "version: 3\n" + text}
}

func (b *bench) wantManual(names ...string) {
	b.t.Helper()
	v := b.survey()
	manual := slices.DeleteFunc(slices.Clone(v.Touched), func(name string) bool { return !v.Roots[name].Manual })
	if !slices.Equal(manual, names) {
		b.t.Fatalf("%q are manual, want %q", manual, names)
	}
}

func TestAtlantisVariablesKeepTheirOrder(t *testing.T) {
	b := newBench(t)
	b.push(atlantis(`
projects:
  - {name: web, dir: app, workflow: web}
  - {name: scripted, dir: cdk, workflow: scripted}
workflows:
  scripted: {plan: {steps: [{run: make synth}, init, plan]}}
  web:
    plan:
      steps:
        - init: {extra_args: ["-backend-config=address=` + b.stateURL + `/$PROJECT_NAME"]}
        - plan: {extra_args: [-var, a=early, -var-file, web.tfvars, -var=b=late, -var=c=late]}
`))
	b.push(testbed.Files{
		"app/main.tf": "terraform {\n backend \"http\" {}\n}\nvariable \"a\" {}\nvariable \"b\" {}\n" +
			"variable \"c\" {}\n" +
			resource(`"${var.a} ${var.b} ${var.c}"`),
		"app/web.tfvars": "a = \"file\"\nb = \"file\"", "app/env/default.tfvars": `c = "env"`, "cdk/main.ts": "",
	})
	b.deploy("web")
	b.wantLive("web", "terraform_data.a", "file late env")
	b.fails("scripted", "runs commands", "`before_plan` for `make synth`")
}

func TestWhatPlansAnAtlantisProjectComesFromTheTarget(t *testing.T) {
	b := newBench(t)
	call := `module "m" { source = "../modules/m" }`
	b.push(testbed.Files{"auto/main.tf": call, "off/main.tf": call, "some/main.tf": call, "modules/m/main.tf": ""})
	const projects = `
projects:
  - {dir: auto}
  - {dir: "off", autoplan: {enabled: false}}
  - {dir: some, autoplan: {when_modified: ["*.tf", ../play, "!../play/*.md"]}}
`
	b.merge(atlantis(projects))

	b.push(testbed.Files{"play/README.md": "1", "unlisted/main.tf": ""})
	b.wantTouched()
	b.push(testbed.Files{"modules/m/main.tf": resource("1")})
	b.wantTouched("auto", "off", "some")
	b.wantManual("off", "some")
	b.merge(nil)

	b.push(testbed.Files{"play/roles/site.yml": "1"})
	b.wantTouched("some")
	b.wantManual()

	// A request can neither switch its own plans off, nor take a folder out of the list.
	b.push(testbed.Files{"auto/more.tf": "", "off/more.tf": ""})
	for _, text := range []string{
		"projects: [{dir: auto, autoplan: {enabled: false}}, {dir: 'off'}, {dir: some, autoplan: {when_modified: []}}]",
		"autodiscover: {mode: disabled}",
	} {
		b.push(atlantis(text))
		b.wantTouched("auto", "off", "some")
		b.wantManual("off")
	}
	b.push(testbed.Files{"auto/main.tf": testbed.Deleted, "auto/more.tf": testbed.Deleted})
	if removed := slices.Collect(maps.Keys(b.survey().Removed)); !slices.Equal(removed, []string{"auto"}) {
		t.Errorf("%q are removed", removed)
	}
}

func TestANewAtlantisFileHidesNoRoot(t *testing.T) {
	b := newBench(t)
	b.merge(testbed.Files{"a/main.tf": "", "b/main.tf": ""})
	b.push(testbed.Files{"b/main.tf": resource("1"), "c/main.tf": ""})
	b.push(atlantis("projects: [{dir: a}]"))
	b.wantTouched("b", "c")
}

func TestAtlantisOrder(t *testing.T) {
	b := newBench(t)
	b.push(testbed.Files{"a/main.tf": "", "b/main.tf": "", "c/main.tf": "", "d/main.tf": ""})
	b.push(atlantis(`
projects:
  - {dir: a, execution_order_group: 2}
  - {dir: b, execution_order_group: 1, depends_on: [last]}
  - {dir: c, execution_order_group: 1, name: last}
  - {dir: d}
`))
	b.wantTouched("d", "last", "b", "a")
	b.merge(nil)
	b.push(testbed.Files{"a/more.tf": "", "d/more.tf": ""})
	b.wantTouched("d", "a")
	if needs := b.survey().Roots["b"].DependsOn; !slices.Equal(needs, []string{"last"}) {
		t.Errorf("b is not touched, and would be planned for the outputs of %q", needs)
	}
}

func TestARemedyDoesNotSwitchTheAtlantisProjectsOff(t *testing.T) {
	b := newBench(t)
	b.push(atlantis(`
projects:
  - {dir: app, name: web}
  - {dir: old, terraform_version: 0.12.31}
`))
	b.merge(testbed.Files{
		"app/main.tf":            b.backend("app") + "variable \"a\" { default = 1 }\n" + resource("var.a"),
		"app/env/default.tfvars": "a = 2", "old/main.tf": b.backend("old"),
	})
	b.fails("old", "`version` in .planwarden.yaml", "`terraform_version`", "would replace that file")

	b.push(testbed.Files{config.ProjectFile: "roots: [{path: app, parallelism: 1}]"})
	wantAll(t, findingOf(b.plan("app"), "atlantis-replaced"), "warn: ", "their variables: `web`.")
	b.push(testbed.Files{config.ProjectFile: "roots: [{path: app, name: web, var_files: [env/default.tfvars]}]"})
	wantNoFinding(t, b.plan("web"), "atlantis-replaced")
}
