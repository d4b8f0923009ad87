package planner

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/planwarden/planwarden/internal/config"
	"github.com/planwarden/planwarden/internal/executor/engine"
	"github.com/planwarden/planwarden/internal/testbed"
)

var lfsPointer = "version https://git-lfs.github.com/spec/v1\noid sha256:" + strings.Repeat("a", 64) + "\nsize 12345\n"

func moduleAt(source string) string { return "module \"m\" {\n source = " + source + "\n}\n" }

func TestRootsThatReadAMissingSubmoduleAreDeclined(t *testing.T) {
	b := newBench(t)
	runGit(t, b.origin, "git init -q lib/sub; git -C lib/sub commit -qm one --allow-empty; git add lib/sub")
	b.merge(testbed.Files{
		config.ProjectFile:       "roots: [{path: vars, var_files: [../lib/sub/a.tfvars]}]",
		"direct/main.tf":         moduleAt(`"../lib/sub"`),
		"nested/main.tf":         moduleAt(`"../modules/a"`),
		"modules/a/main.tf":      moduleAt(`"../../lib/sub/vm"`),
		"open/main.tf":           moduleAt(`"../lib/${var.name}"`),
		"file/main.tf":           resource(`file("../lib/sub/a")`),
		"glob/main.tf":           resource(`fileset("../lib", "*/*.yaml")`),
		"guess/main.tf":          resource(`fileset(var.dir, "*.yaml")`),
		"link/main.tf":           resource(`fileset(".", "**/*.yaml")`),
		"link/data":              "-> ../lib/sub",
		"vars/main.tf":           "",
		"source/terragrunt.hcl":  `terraform { source = "../lib/sub//vm" }`,
		"include/terragrunt.hcl": `include { path = "../lib/sub/root.hcl" }`,
		"other/main.tf":          b.backend("other") + resource(`fileset("../lib", "*.yaml")`),
	})
	runGit(t, b.origin, "git -C lib/sub commit -qm two --allow-empty")
	b.push(nil)
	want := strings.Fields("direct file glob guess include link nested open source vars")
	if got := b.survey().Touched; !slices.Equal(got, want) {
		t.Errorf("the submodule's commit touches %q, want %q", got, want)
	}
	b.source.Head = "" // As in a drift check.
	for _, root := range want {
		b.fails(root, "lib/sub", "git submodule", "no address")
	}
	b.plan("other")
}

func TestRootsThatReadAPlaceholderAreDeclined(t *testing.T) {
	b := newBench(t)
	b.push(testbed.Files{
		".gitattributes": "*.tfvars filter=git-crypt\n",
		"images/a.iso":   lfsPointer,
		"upload/main.tf": "resource \"proxmox_virtual_environment_file\" \"a\" {\n" +
			" source_file { path = \"../images/a.iso\" }\n}",
		"glob/main.tf":        resource(`fileset("../images", "*.iso")`),
		"guess/main.tf":       resource(`fileset(var.dir, "*.iso")`),
		"tried/main.tf":       resource(`try(file("../images/${var.name}"), "")`),
		"late/main.tf":        "resource \"a\" \"a\" {\n source_file { path = \"../images/${var.name}\" }\n}",
		"crypt/main.tf":       "",
		"crypt/a.auto.tfvars": "\x00GITCRYPT\x00ciphertext",
		"other/main.tf":       b.backend("other") + resource(`fileset("../images", "*.yaml")`),
		"other/unused.tfvars": "\x00GITCRYPT\x00ciphertext",
		"hidden/main.tf":      resource(`file(strrev("osi.a/segami/.."))`),
	})
	for _, root := range []string{"upload", "glob", "guess", "tried", "late"} {
		b.fails(root, "This root needs images/a.iso", "Git LFS")
	}
	b.fails("crypt", "This root needs crypt/a.auto.tfvars", "git-crypt")
	b.fails("hidden", "images/a.iso cannot be read", "Git LFS")
	b.deploy("other")
}

func TestAUnitPlansBesideAPlaceholder(t *testing.T) {
	testbed.Tool(t, "terragrunt")
	b := newBench(t)
	b.push(testbed.Files{
		"logo.png":           lfsPointer,
		"modules/a/main.tf":  b.backend("a") + resource("1"),
		"app/terragrunt.hcl": `terraform { source = "..//modules/a" }`,
	})
	b.plan("app")
}

func TestADependencyOnNoFolderIsDeclined(t *testing.T) {
	b := newBench(t)
	b.push(testbed.Files{
		"a/main.tf": "", "a/terragrunt.hcl": "dependency \"n\" {\n config_path = \"../nett\"\n mock_outputs = {}\n}",
		"b/main.tf": "", "b/terragrunt.hcl": `dependencies { paths = ["../a", "../gone"] }`,
	})
	b.fails("a", "depends on nett, which does not exist")
	b.fails("b", "depends on gone, which does not exist")
}

func TestEnvironmentsOnTheSamePathAreRefused(t *testing.T) {
	b := newBench(t)
	for _, settings := range [][2]string{
		{"var_files: [dev.tfvars]", "var_files: [prod.tfvars]"},
		{"workspace: dev", "workspace: prod"},
		{"backend_config: [key=dev]", "backend_config: [key=prod]"},
	} {
		project := fmt.Sprintf("roots: [{path: app, %s}, {path: ./app/, %s}]", settings[0], settings[1])
		b.push(testbed.Files{config.ProjectFile: project, "app/main.tf": ""})
		_, err := b.Survey(t.Context(), b.repo, b.source)
		wantAll(t, fmt.Sprint(err), "roots[1]", "same path")
	}
	b.push(testbed.Files{config.ProjectFile: "roots: [{path: '*', workspace: a}, " +
		"{path: app, workspace: b, var_files: [x]}, {path: app, lock: l, var_files: [./x]}]"})
	b.survey()
}

func TestRunsRemotely(t *testing.T) {
	for _, tt := range []struct {
		failure error
		saved   string
		want    bool
	}{
		{failure: &engine.Error{Log: []byte("Error: Saving a generated plan is currently not supported")}, want: true},
		{saved: `{"remote_plan_format":1,"run_id":"run-1","hostname":"tfe.example.com"}`, want: true},
		{failure: &engine.Error{Log: []byte("Error: Unsupported argument")}},
		{failure: errors.New("no engine")},
		{saved: "PK\x03\x04"},
		{saved: `{"encrypted_data":"","encryption_version":"v0"}`},
	} {
		if got := runsRemotely(tt.failure, []byte(tt.saved)); got != tt.want {
			t.Errorf("runsRemotely(%#v, %q) = %t", tt.failure, tt.saved, got)
		}
	}
}
