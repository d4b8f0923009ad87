package config

import (
	"strings"
	"testing"
	"testing/fstest"
)

// atlantisRepo is a repository with an atlantis.yaml, and with other files that are empty.
func atlantisRepo(text string, others ...string) fstest.MapFS {
	repo := fstest.MapFS{AtlantisFile: {Data: []byte(text)}}
	for _, name := range others {
		repo[name] = &fstest.MapFile{}
	}
	return repo
}

func readAtlantis(t *testing.T, text string, others ...string) Project {
	t.Helper()
	project, err := ReadProject(atlantisRepo("version: 3\n"+text, others...))
	if err != nil {
		t.Fatal(err)
	}
	return project
}

func TestAtlantisProjects(t *testing.T) {
	project := readAtlantis(t, `
automerge: true
projects:
  - &app {dir: ./app/, apply_requirements: [approved]}
  - {<<: *app, workspace: staging, terraform_version: v1.10.0, depends_on: [net]}
  - name: net
    dir: network
    terraform_distribution: opentofu
    execution_order_group: -1
    autoplan: {enabled: false, when_modified: ["**.tf", "!test/*", ../modules/]}
  - {dir: "sites/*", terraform_version: 1.5.7}
`, "app/env/staging.tfvars", "sites/a/main.tf", "sites/b/terragrunt.hcl", "sites/docs/README.md")
	same(t, []Root{
		{Name: "app@default", Path: "app", Workspace: "default"},
		{
			Name: "app@staging", Path: "app", Workspace: "staging", Engine: "terraform", Version: "1.10.0",
			DependsOn: []string{"net"}, VarFiles: []string{"env/staging.tfvars"},
		},
		{
			Name: "net", Path: "network", Engine: "tofu", OrderGroup: -1, Autoplan: new(false),
			WhenModified: []string{"network/**/*.tf", "!network/test/*", "modules"},
		},
		{Path: "sites/a", Engine: "terraform", Version: "1.5.7"},
		{Path: "sites/b", TerragruntEngine: "terraform"},
	}, project.Roots)
}

func TestOwnFileComesBeforeAtlantis(t *testing.T) {
	same(t, Project{}, readAtlantis(t, "projects: [{dir: a}]", ProjectFile))
}

func TestAtlantisDiscovery(t *testing.T) {
	for text, want := range map[string]string{
		"":                               "",
		"projects: [{dir: a}]":           "b old/x",
		"autodiscover: {mode: disabled}": "a b old/x",
		"projects: [{dir: a}]\nautodiscover: {mode: enabled, ignore_paths: [a, old/**]}": "old/x",
	} {
		var left []string
		project := readAtlantis(t, text)
		for _, dir := range []string{"a", "b", "old/x"} {
			if project.LeavesOut(dir) {
				left = append(left, dir)
			}
		}
		same(t, want, strings.Join(left, " "))
	}
	same(t, []string{"env/default.tfvars"}, readAtlantis(t, "", "a/main.tf", "a/env/default.tfvars").Root("a").VarFiles)
}

func TestAtlantisWorkflowArguments(t *testing.T) {
	project := readAtlantis(t, `
projects: [{name: prod, dir: app, workspace: blue, workflow: w}]
workflows:
  w:
    plan:
      steps:
        - run: rm -rf .terraform
        - init: {extra_args: [-upgrade, '-backend-config="key=$PROJECT_NAME"', -backend-config, ../s3.hcl]}
        - plan:
            extra_args: [-var, a=1, "-var-file=${WORKSPACE}.tfvars", "-var 'b=x y'", --parallelism, 2, -lock=false]
    policy_check: {steps: [{run: conftest}]}
`, "app/env/blue.tfvars")
	same(t, []Root{{
		Name: "prod", Path: "app", Workspace: "blue", Parallelism: 2, BackendConfig: []string{"key=prod", "../s3.hcl"},
		VarFiles: []string{"blue.tfvars", "env/blue.tfvars"}, Vars: []Var{{"a", "1", 0}, {"b", "x y", 1}},
	}}, project.Roots)
}

func TestAtlantisWorkflowsThatAreDeclined(t *testing.T) {
	planWith := func(args string) string { return "{plan: {steps: [{plan: {extra_args: [" + args + "]}}]}}" }
	for workflow, want := range map[string]string{
		"{plan: {steps: [{run: ./fetch.sh}, init, plan]}}":                 "`before_plan` for `./fetch.sh`",
		"{plan: {steps: [plan, {run: {command: tflint --token CANARY}}]}}": "`before_apply` for `tflint --token …`",
		"{apply: {steps: [apply, {run: TOKEN=CANARY notify}]}}":            "`after_apply` for `TOKEN…`",
		"{plan: {steps: [{run: terragrunt plan -out $PLANFILE}]}}":         "remove the steps that run them",
		"{plan: {steps: [{run: rm -rf .terraform; make}, plan]}}":          "`before_plan` for `rm -rf …`",
		"{plan: {steps: [{env: {name: A, value: CANARY}}, plan]}}":         "`env` in the server's configuration",
		"{apply: {steps: []}}":             "does not simply plan and then apply",
		planWith("-target=a.b"):            "passes `-target` to `plan`",
		planWith("-refresh=false"):         "passes `-refresh` to `plan`",
		planWith("-var-file=../../x"):      "not in the repository",
		planWith("-var-file=/etc/x"):       "not in the repository",
		planWith("-parallelism=0"):         "invalid value. Give a number of 1 or more",
		planWith("-var, token=$PVE_TOKEN"): "the variable `PVE_TOKEN`",
	} {
		got := readAtlantis(t, "projects: [{dir: a, workflow: w}]\nworkflows: {w: "+workflow+"}").Roots[0].Declined
		if !strings.Contains(got, want) || strings.Contains(got, "CANARY") {
			t.Errorf("%s:\ngot  %s\nwant %s", workflow, got, want)
		}
	}
	for project, want := range map[string]string{
		"workflow: other": "server's file", "branch: /dev/": "Remove `branch`",
	} {
		if got := readAtlantis(t, "projects: [{dir: a, "+project+"}]").Roots[0].Declined; !strings.Contains(got, want) {
			t.Errorf("%s: %s", project, got)
		}
	}
}

func TestAtlantisMistakes(t *testing.T) {
	for text, want := range map[string]string{
		"version: 4":              "1: version: must be 2 or 3",
		"projects: [{name: a}]":   "2: projects[0].dir: is missing",
		"projects: [{dir: ../a}]": "2: projects[0].dir: leaves the repository",
		"projects: [{dir: a, worksapce: b}]": "" +
			`2: projects[0].worksapce: unknown key; did you mean "workspace"?`,
		"projects: [{dir: a, workspace: -x}]":            "2: projects[0].workspace: expected letters",
		"projects: [{dir: a, name: my app}]":             "2: projects[0].name: expected ASCII letters",
		"projects: [{dir: a/*, name: a}]":                "2: projects[0].name: would name every project",
		"projects: [{dir: a}, {dir: a}]":                 "2: projects[1]: is called a@default, like projects[0]",
		"projects: [{dir: a, terraform_version: '> 1'}]": "2: projects[0].terraform_version: expected one version",
		"workflows: {w: {plan: {steps: [plam]}}}":        "2: workflows.w.plan.steps[0]: must be one of",

		"workflows: {w: {plan: {steps: [{plan: , extra_args: [a]}]}}}": "" +
			"2: workflows.w.plan.steps[0]: expected one step",
	} {
		if !strings.HasPrefix(text, "version") {
			text = "version: 3\n" + text
		}
		_, err := ReadProject(atlantisRepo(text))
		if err == nil || !strings.HasPrefix(err.Error(), "atlantis.yaml:"+want) {
			t.Errorf("got  %v\nwant atlantis.yaml:%s", err, want)
		}
	}
}
