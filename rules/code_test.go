package rules

import (
	"fmt"
	"strings"
	"testing"

	"github.com/planwarden/planwarden/internal/plan"
)

func TestNewCodeIsPointedOut(t *testing.T) {
	root := func(code string) map[string]string { return map[string]string{"main.tf": remote + code} }
	unit := func(code string) map[string]string {
		return map[string]string{"main.tf": remote, "terragrunt.hcl": code}
	}
	provisioned := func(command string) string {
		return "resource 'terraform_data' 'a' {\n provisioner 'local-exec' {\n command = '" + command + "'\n}\n}\n"
	}
	called := func(version string) map[string]string {
		return root("module 'm' {\n source = 'acme/vm/proxmox'\n version = '" + version + "'\n}\n")
	}
	const external = "data 'external' 'hash' {\n program = ['sh', 'hash.sh']\n}\n"
	const remoteModule = "'configuration':{'root_module':{'module_calls':{'m':{'module':{'resources':[" +
		"{'address':'terraform_data.a','provisioners':[{'type':'local-exec'}]}]}}}}}"
	play(t, map[string]scene{
		"an external program": {
			base: root(""), files: root(external),
			want: []string{"info new-code | `data.external.hash` | main.tf:4", "info new-code | `hashicorp/external`"},
		},
		"only moved down": {
			base:  root(external + provisioned("a")),
			files: root("\n# note\n" + provisioned("a") + external),
		},
		"no target branch": {files: root(external)},
		"another command": {
			base: root(provisioned("a")), files: root(provisioned("b")),
			want: []string{"info new-code | `terraform_data.a` has a new or changed provisioner"},
		},
		"run_cmd and a hook": {
			base: unit("locals {\n a = run_cmd('date')\n}\n"),
			files: unit(
				"locals {\n a = run_cmd('date')\n b = upper(run_cmd('id'))\n}\nterraform {\n before_hook 'x' {\n" +
					" execute = ['x']\n}\n}\n",
			),
			want: []string{"`run_cmd` | terragrunt.hcl:3", "`x` is a new or changed Terragrunt hook"},
		},
		"a provider from another source": {
			base:  root("terraform {\n required_providers {\n p = { source = 'good/p' }\n}\n}\n"),
			files: root("terraform {\n required_providers {\n p = { source = 'other/p' }\n}\n}\n"),
			want:  []string{"`other/p` is new"},
		},
		"a remote module's new version": {
			top: remoteModule, base: called("1"), files: called("2"), want: []string{"`module.m.terraform_data.a`"},
		},
		"the same remote module": {top: remoteModule, base: called("1"), files: called("1")},
	})
}

func TestTheEnginesWarnings(t *testing.T) {
	const checks = "'checks':[{'status':'fail','instances':[{'address':{'to_display':'check.disk'},'status':'fail'," +
		"'problems':[{'message':'Too small, password=CANARY-1'}]}]},{'status':'pass','instances':[{'status':'pass'}]}]"
	const event = `{"@level":"warn","type":"diagnostic","diagnostic":{"severity":"warning","summary":%q,` +
		`"detail":"Why.","address":%q}}` + "\n"
	log := fmt.Sprintf(event, "No agent", "a.b") + fmt.Sprintf(event, plan.CheckFailed, "") +
		fmt.Sprintf(event, "No agent", "a.c") + fmt.Sprintf(event, "Deprecated", "a.c")
	play(t, map[string]scene{"a check, and two alike": {
		top: checks, in: Input{Warnings: plan.ReadWarnings(strings.NewReader(log), nil)}, never: "CANARY",
		files: map[string]string{"main.tf": remote + "check 'disk' {}"},
		want: []string{
			"warn check-failed check.disk | Too small | main.tf:4",
			"info engine-warning | warns 2 times about `a.b` and `a.c`: No agent. Why.",
		},
	}})
}
