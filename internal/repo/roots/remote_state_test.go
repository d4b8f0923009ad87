package roots

import (
	"fmt"
	"strings"
	"testing"

	"github.com/planwarden/planwarden/internal/config"
)

// Both helpers take settings separated by ";".
func backend(kind, settings string) string {
	return fmt.Sprintf("terraform {\n backend %q {\n%s\n}\n}\n", kind, strings.ReplaceAll(settings, ";", "\n"))
}

func readsState(kind, settings, more string) string {
	return fmt.Sprintf("data \"terraform_remote_state\" \"s\" {\n backend = %q\n config = {\n%s\n}\n%s\n}\n",
		kind, strings.ReplaceAll(settings, ";", "\n"), more)
}

func wantAfter(t *testing.T, root Root, want string) {
	t.Helper()
	if got := strings.Join(root.DependsOn, " "); got != want {
		t.Errorf("%s comes after %q, want %q; unresolved: %q", root.Name, got, want, root.Unresolved)
	}
}

func TestRemoteStateOfEachBackend(t *testing.T) {
	// NAME tells the roots net and dns apart. The reader spells net's address in another way.
	for _, tt := range []struct{ kind, own, read string }{
		{"s3", `bucket="b"; key="NAME"; region="eu"; endpoints={s3="https://s3.lan"}`,
			`bucket="b"; key="net"; endpoint="s3.lan:443/"`},
		{"s3", `key="NAME"`, `bucket=var.bucket; key="net"`},
		{"gcs", `bucket="b"; prefix="state/NAME"`, `bucket="b"; prefix="/state/net/"`},
		{"azurerm", `storage_account_name="a"; container_name="c"; key="NAME"`, `container_name="c"; key="net"`},
		{"consul", `path="NAME"; address="consul.lan"`, `path="net"`},
		{"pg", `conn_str="postgres://u:p@db/tf"; schema_name="NAME"`,
			`conn_str="host=db dbname=tf"; schema_name="net"`},
		{"kubernetes", `secret_suffix="NAME"`, `secret_suffix="net"; namespace="default"`},
		{"oss", `bucket="b"; prefix="NAME"`, `bucket="b"; prefix="net"; key="terraform.tfstate"`},
		{"remote", `organization="o"; workspaces { prefix="NAME-" }`, `organization="o"; workspaces={prefix="net-"}`},
		{"local", `workspace_dir="../NAME.d"; path="../NAME.tfstate"`,
			`workspace_dir="../net.d"; path="${path.module}/../net.tfstate"`},
	} {
		t.Run(tt.kind, func(t *testing.T) {
			found := files{
				"net/m.tf":  backend(tt.kind, strings.ReplaceAll(tt.own, "NAME", "net")),
				"dns/m.tf":  backend(tt.kind, strings.ReplaceAll(tt.own, "NAME", "dns")),
				"app/m.tf":  readsState(tt.kind, tt.read, "workspace = terraform.workspace"),
				"none/m.tf": readsState(tt.kind, tt.read, `workspace = "qa"`),
			}.discover(t, `
roots:
  - {path: net}
  - {path: app}
  - {name: net-prod, path: net, workspace: prod}
  - {name: app-prod, path: app, workspace: prod}
`)
			wantAfter(t, found["app"], "net")
			wantAfter(t, found["app-prod"], "net-prod")
			wantAfter(t, found["none"], "")
		})
	}
}

func TestRemoteStateAsItIsWritten(t *testing.T) {
	const gitLab = "https://git.lan/api/v4/projects/"
	http := func(address string) string { return readsState("http", `address="`+address+`"`, "") }
	others := files{
		"web/m.tf":  backend("http", `address="https://state.lan/web"; lock_address="https://state.lan/web/lock"`),
		"dev/m.tf":  backend("s3", `bucket="b"; key="dev/net"`),
		"prod/m.tf": backend("s3", `bucket="b"; key="prod/net"`),
		"blue/m.tf": backend("s3", ""), "blue/b.hcl": "bucket = \"b\"\nkey = \"colour\"",
		"env/m.tf": backend("http", ""), "kept/m.tf": "",
		"lab/m.tf": backend("http", `address="`+gitLab+`7/terraform/state/lab"`),
		"hcp/m.tf": "terraform {\n cloud {\n organization = \"o\"\n workspaces { name = \"w\" }\n}\n}",
		"unit/terragrunt.hcl": "remote_state {\n backend = \"s3\"\n" +
			" config = { bucket = \"b\", key = \"${basename(get_terragrunt_dir())}/s\" }\n}",
		"unit/m.tf":         "",
		"modules/read/m.tf": `variable "key" {}` + "\n" + readsState("s3", `bucket="b"; key=var.key`, ""),
	}
	project := config.Project{Roots: []config.Root{
		{Path: "blue", Workspace: "blue", BackendConfig: []string{"b.hcl"}},
		{Path: "kept", State: config.GitLab, StateName: "kept"},
	}}
	for name, tt := range map[string]struct{ code, want, note string }{
		"with credentials":        {code: http("http://me:secret@STATE.lan/web/"), want: "web"},
		"a host from a variable":  {code: http("${var.server}/web"), want: "web"},
		"another host":            {code: http("https://other.lan/web")},
		"an unknown address":      {code: http("${var.address}")},
		"GitLab by number":        {code: http(gitLab + "42/terraform/state/kept"), want: "kept"},
		"GitLab by path":          {code: http(gitLab + "infra%2Flive/terraform/state/kept"), want: "kept"},
		"GitLab by variables":     {code: http("${var.api}/projects/${var.id}/terraform/state/lab"), want: "lab"},
		"another project by path": {code: http(gitLab + "infra%2Fold/terraform/state/kept")},
		"another project":         {code: http(gitLab + "8/terraform/state/lab")},
		"Gitea": {
			code: http("https://git.lan/api/packages/infra/terraform/state/kept"), want: "kept",
		},
		"another owner in Gitea": {code: http("https://git.lan/api/packages/lab/terraform/state/kept")},
		"another bucket":         {code: readsState("s3", `bucket="c"; key="dev/net"`, "")},
		"a workspace in the key": {code: readsState("s3", `bucket="b"; key="env:/blue/colour"`, ""), want: "blue"},
		"a cloud block": {
			code: readsState("remote", `organization="o"; workspaces={name="w"}`, ""), want: "hcp",
		},
		"a Terragrunt unit": {code: readsState("s3", `bucket="b"; key="unit/s"`, ""), want: "unit"},
		"in a module": {
			code: "module \"m\" {\n source = \"../modules/read\"\n key = \"prod/net\"\n}", want: "prod",
		},
		"for_each": {
			code: readsState("s3", `key="${each.key}/net"`, `for_each = toset(["dev", "prod"])`), want: "dev prod",
		},
		"no instance": {code: readsState("s3", `key="dev/net"`, "count = 0")},
		"one of several": {
			code: readsState("s3", `key="${var.env}/net"`, ""), note: "add the correct root to depends_on",
		},
		"its own state": {code: backend("s3", `key="app"`) + readsState("s3", `key="app"`, "")},
	} {
		t.Run(name, func(t *testing.T) {
			others["app/m.tf"] = tt.code
			app := Options{Repository: "infra/live"}.Discover(others.fs(), project)[0]
			wantAfter(t, app, tt.want)
			if notes := strings.Join(app.Unresolved, ""); !strings.Contains(notes, tt.note) ||
				tt.note == "" && notes != "" {
				t.Errorf("unresolved: %s", notes)
			}
		})
	}
}

func TestRemoteStateInJSON(t *testing.T) {
	found := files{
		"net/m.tf":      s3,
		"app/m.tf.json": `{"data": {"terraform_remote_state": {"n": {"backend": "s3", "config": {"key": "k"}}}}}`,
	}.discover(t, "")
	wantAfter(t, found["app"], "net")
}

func TestRemoteStateMakesNoCycle(t *testing.T) {
	root := func(own, read string) string {
		return backend("s3", `key="`+own+`"`) + readsState("s3", `key="`+read+`"`, "")
	}
	found := files{
		"a/m.tf": root("a", "b"), "b/m.tf": root("b", "c"), "c/m.tf": root("c", "a"),
		"x/m.tf": root("x", "y"), "y/m.tf": root("y", "none"),
	}.discover(t, "roots: [{path: y, depends_on: [x]}]")
	for name, want := range map[string]string{"a": "b", "b": "c", "c": "", "x": "", "y": "x"} {
		wantAfter(t, found[name], want)
	}
	if notes := fmt.Sprint(found["c"].Unresolved); !strings.Contains(notes,
		"reads the state of a, which is applied after it") {
		t.Errorf("unresolved: %s", notes)
	}
}
