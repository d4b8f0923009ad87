package roots

import (
	"fmt"
	"io/fs"
	"maps"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/google/go-cmp/cmp"

	"github.com/planwarden/planwarden/internal/config"
)

// files describes a repository. Content that starts with "-> " is a link.
type files map[string]string

func (f files) fs() fs.FS {
	fsys := fstest.MapFS{}
	for name, content := range f {
		fsys[name] = &fstest.MapFile{Data: []byte(content)}
		if target, ok := strings.CutPrefix(content, "-> "); ok {
			fsys[name] = &fstest.MapFile{Data: []byte(target), Mode: fs.ModeSymlink}
		}
	}
	return fsys
}

func (f files) root(t *testing.T, path string, settings config.Root) Root {
	t.Helper()
	settings.Path = path
	for _, root := range Discover(f.fs(), config.Project{Roots: []config.Root{settings}}) {
		if root.Path == path {
			return root
		}
	}
	t.Fatalf("%s is not a root", path)
	return Root{}
}

func call(source string) string { return fmt.Sprintf("module %q {\n source = %q\n}\n", source, source) }

const s3 = "terraform {\n backend \"s3\" {\n bucket = \"b\"\n key = \"k\"\n }\n}\n"

func TestDiscover(t *testing.T) {
	for name, tt := range map[string]struct {
		files  files
		ignore []string
		want   string
	}{
		"the top, with modules that look like roots": {files: files{
			"main.tf": call("./nodes/a"), "nodes/a/main.tf": call("../../modules/vm"), "nodes/a/terraform.tfvars": "",
			"modules/vm/main.tf": "", "monitoring/main.tofu": "", "old/main.tf.backup": "",
			".terraform/modules/x/main.tf": "",
		}, want: ". monitoring"},
		"JSON": {
			files: files{"a/m.tf.json": `{"module":{"x":{"source":"../b"}}}`, "b/m.tofu.json": "{}"}, want: "a",
		},
		"uncalled under modules": {files: files{"modules/a/m.tf": "", "modules/b/m.tf": s3}, want: "modules/b"},
		"a commented call":       {files: files{"a/m.tf": "/*" + call("../b") + "*/", "b/m.tf": ""}, want: "a b"},
		"broken HCL": {
			files: files{"a/m.tf": "resource {{{ \"\n" + call("../lib"), "lib/m.tf": "", "b/m.tf": ""}, want: "a b",
		},
		"nesting without end": {files: files{"a/m.tf": "locals {\na = " + strings.Repeat("(", 1<<20)}, want: "a"},
		"a missing module":    {files: files{"a/m.tf": call("../gone") + call("../../out")}, want: "a"},
		"a cycle of calls": {
			files: files{"a/m.tf": call("../b"), "b/m.tf": call("../a"), "c/m.tf": call("./")}, want: "a b c",
		},
		"a module behind a link": {
			files: files{"a/m.tf": call("./lib"), "a/lib": "-> ../lib", "lib/m.tf": ""}, want: "a",
		},
		"ignored, with its module": {
			files:  files{"attic/m.tf": call("../lib") + call("../a"), "lib/m.tf": "", "a/m.tf": s3},
			ignore: []string{"attic"}, want: "a",
		},
	} {
		t.Run(name, func(t *testing.T) {
			var got []string
			for _, root := range Discover(tt.files.fs(), config.Project{Ignore: tt.ignore}) {
				got = append(got, root.Path)
			}
			if strings.Join(got, " ") != tt.want {
				t.Errorf("roots = %q, want %s", got, tt.want)
			}
		})
	}
}

func TestReads(t *testing.T) {
	local := func(expr string) files { return files{"r/m.tf": "locals {\n x = " + expr + "\n}"} }
	for name, tt := range map[string]struct {
		files      files
		settings   config.Root
		reads, not string
	}{
		"its own files": {files: files{"r/m.tf": "", "r/in/m.tf": ""},
			reads: "r/m.tf r/new.tofu r/.terraform.lock.hcl r/a.auto.tfvars",
			not:   "r/README.md r/site.yml r/in/m.tf r/m.tf.backup m.tf rr/m.tf"},
		"settings": {files: files{"r/m.tf": ""},
			settings: config.Root{VarFiles: []string{"../v/p.tfvars"}, Watch: []string{"tpl/**", "../play"}},
			reads:    "v/p.tfvars r/tpl/a/b.md tpl/a play/site.yml", not: "v/q.tfvars r/other"},
		"modules at depth": {files: files{
			"r/m.tf": call("../a"), "a/m.tf": call("./b"),
			"a/b/m.tf": `locals { x = [file("${path.module}/t"), file("u")] }`,
		},
			reads: "a/m.tf a/b/new.tf a/b/t r/u", not: "a/README.md a/b/u a/x.tfvars"},
		"through tfvars into a module": {files: files{
			"r/m.tf": "variable \"p\" { default = \"no\" }\nmodule \"a\" {\n source = \"./a\"\n" +
				" p = \"${path.root}/${var.p}\"\n}", "r/x.auto.tfvars": `p = "../k8s/v.yaml"`,
			"r/a/m.tf": "variable \"p\" {}\nlocals { x = file(var.p) }"}, reads: "k8s/v.yaml",
			not: "r/no k8s/w.yaml r/else"},
		"a README that is named": {files: local(`file("README.md")`), reads: "r/README.md"},
		"an unknown path": {
			files: files{"r/m.tf": `locals { x = file(var.p) }`, "r/in/m.tf": ""}, reads: "r/a/b.yml",
			not: "r/README.md r/docs/a.png r/.github/w.yml r/in/a.yml a.yml",
		},
		"a key in a known folder": {
			files: local(`file("${path.module}/users/${var.ssh_user}")`), reads: "r/users/alice", not: "r/alice",
		},
		"a key anywhere": {files: local(`file(var.ssh_key_file)`), reads: "r/a.pub", not: "r/alice"},
		"a known prefix": {
			files: local(`file("${path.module}/../cfg/vm-${replace(each.key, "a", "b")}.yml")`), reads: "cfg/vm-1.yml",
			not: "cfg/ct-1.yml r/a.yml",
		},
		"for_each": {
			files: files{"r/m.tf": "resource \"a\" \"b\" {\n for_each = toset([\"../s/a\"])\n c = file(each.value)\n}"},
			reads: "s/a", not: "s/b",
		},
		"format": {
			files: local(`file(format("%s/../cfg/%s.yml", path.module, each.key))`), reads: "cfg/a.yml",
			not: "r/a.yml cfg/README.md",
		},
		"unknown documents": {
			files: local(`file("notes/${each.key}.md")`), reads: "r/notes/a.md", not: "r/README.md",
		},
		"either side": {files: local(`file(var.c ? "../a" : "../b")`), reads: "a b", not: "c r/c"},
		"fileset": {
			files: local(`fileset("${path.module}/../p", "**/*.hcl")`), reads: "p/a.hcl p/x/b.hcl", not: "p/a.txt",
		},
		"absolute paths": {
			files: local(`[file(pathexpand("~/.ssh/k")), file("/etc/x"), file("${abspath(path.root)}/../y")]`),
			reads: "y", not: "r/k etc/x r/etc/x",
		},
		"locals in a cycle": {files: local(`file(local.x)`), reads: "r/a"},
		"a template that reads": {
			files: files{
				"r/m.tf": `locals { x = templatefile("t", { d = "../d" }) }`,
				"r/t":    `${file("${d}/k")} ${templatefile("t", { d = d })}`,
			}, reads: "r/t d/k", not: "d/j",
		},
		"providers' attributes": {files: files{
			"r/m.tf": "data \"sops_file\" \"s\" { source_file = \"../s.yaml\" }\nresource \"f\" \"f\" {\n" +
				" path = var.x\n source_file { path = \"ci.yml\" }\n}",
		},
			reads: "s.yaml r/ci.yml", not: "r/other.yml"},
		"JSON": {
			files: files{
				"r/m.tf.json": `{"locals":{"d":"../d"},"resource":{"a":{"b":{"c":{"e":"${file(\"${local.d}/f\")}"}}}}}`,
			}, reads: "d/f", not: "r/g",
		},
		"links": {files: files{
			"r/m.tf": `locals { x = file("cfg/a") }`, "r/p.tf": "-> ../lib/p.txt", "lib/p.txt": "",
			"r/cfg": "-> ../cfg", "cfg/a": "",
		},
			reads: "lib/p.txt r/cfg cfg/a", not: "cfg/b lib/q.txt"},
		"broken HCL": {
			files: files{"r/m.tf": "}}{\n" + call("../a"), "a/m.tf": ""}, reads: "r/m.tf r/t.tpl a/m.tf",
			not: "r/README.md",
		},
	} {
		t.Run(name, func(t *testing.T) {
			root := tt.files.root(t, "r", tt.settings)
			for want, paths := range map[bool]string{true: tt.reads, false: tt.not} {
				for path := range strings.FieldsSeq(paths) {
					if root.Reads(path) != want {
						t.Errorf("Reads(%s) = %t", path, !want)
					}
				}
			}
		})
	}
}

func TestInputs(t *testing.T) {
	before := files{"m.tf": `locals { x = fileset(".", "t/*") }`, "t/a": "1", "README.md": ""}
	hash := func(change files, settings config.Root) string {
		after := maps.Clone(before)
		maps.Copy(after, change)
		return after.root(t, ".", settings).Inputs(after)
	}
	base := hash(nil, config.Root{})
	if hash(files{"README.md": "new", "other/m.tf": ""}, config.Root{}) != base {
		t.Error("files that are not read changed the hash")
	}
	for name, got := range map[string]string{
		"an edit": hash(files{"t/a": "2"}, config.Root{}), "a new file": hash(files{"t/b": ""}, config.Root{}),
		"a setting": hash(nil, config.Root{Workspace: "prod"}),
	} {
		if got == base {
			t.Errorf("%s kept the hash", name)
		}
	}
}

func TestState(t *testing.T) {
	base := files{"m.tf": s3}.root(t, ".", config.Root{})
	if base.Backend != "s3" {
		t.Errorf("Backend = %q", base.Backend)
	}
	for name, tt := range map[string]struct {
		files     files
		workspace string
		same      bool
	}{
		"reformatted": {
			files: files{
				"b.tf": "terraform {\n backend s3 {\n key=\"k\" # why\n\n secret_key = \"x\"\n bucket = \"b\"\n}\n}",
			}, workspace: "default", same: true,
		},
		"as JSON": {
			files: files{"m.tf.json": `{"terraform":{"backend":{"s3":{"bucket":"b","key":"k"}}}}`}, same: true,
		},
		"another key":       {files: files{"m.tf": strings.Replace(s3, `"k"`, `"j"`, 1)}},
		"another workspace": {files: files{"m.tf": s3}, workspace: "prod"},
		"overridden":        {files: files{"m.tf": s3, "a_override.tf": strings.Replace(s3, `"k"`, `"j"`, 1)}},
		"shadowed":          {files: files{"m.tf": s3, "m.tofu": ""}},
		"by a variable": {
			files: files{
				"m.tf":             strings.Replace(s3, `"k"`, "var.k", 1) + `variable "k" { default = "k" }`,
				"terraform.tfvars": `k = "j"`,
			},
		},
	} {
		if got := tt.files.root(t, ".", config.Root{Workspace: tt.workspace}); (got.State == base.State) != tt.same {
			t.Errorf("%s: same state = %t", name, !tt.same)
		}
	}
}

func TestStateFromSettings(t *testing.T) {
	repo := files{"r/m.tf": "terraform {\n backend \"s3\" {}\n}", "b.hcl": `bucket = "b"`, "whole/m.tf": s3}
	partial := func(key string) Root {
		return repo.root(t, "r", config.Root{BackendConfig: []string{"../b.hcl", "key=" + key, "secret_key=x"}})
	}
	if whole := repo.root(t, "whole", config.Root{}); partial("k").State != whole.State ||
		partial("j").State == whole.State {
		t.Error("backend_config does not complete the backend block")
	}
	if !partial("k").Reads("b.hcl") {
		t.Error("a file of backend_config does not touch the root")
	}
	named := func(name string) Root {
		return files{"m.tf": ""}.root(t, ".", config.Root{State: config.GitLab, StateName: name})
	}
	if a := named("a"); a.Backend != "http" || a.State == named("b").State {
		t.Errorf("a GitLab state has the backend %q, or is the same under another name", a.Backend)
	}
}

func TestEngine(t *testing.T) {
	for _, tt := range []struct{ registry, setting, want string }{
		{"registry.terraform.io", "", "terraform"}, {"registry.opentofu.org", "", "tofu"},
		{"registry.terraform.io", "tofu", "tofu"}, {"example.com", "", ""},
	} {
		repo := files{"m.tf": "", lockFile: `provider "` + tt.registry + `/bpg/proxmox" {}`}
		if got := repo.root(t, ".", config.Root{Engine: tt.setting}).Engine; got != tt.want {
			t.Errorf("%+v: Engine = %q", tt, got)
		}
	}
}

func TestVariables(t *testing.T) {
	repo := files{
		"m.tf": "variable \"s\" {\n sensitive = true\n default = \"d\"\n}\n" +
			"variable \"e\" { ephemeral = true }",
		"terraform.tfvars":   "s = { a = [\"f\", 42, true] }\ne = \"plain\"",
		"a.auto.tfvars.json": `{"s": "j${x}"}`,
		"prod.tfvars":        `s = "unclosed`,
	}
	root := repo.root(t, ".", config.Root{VarFiles: []string{"prod.tfvars"}})
	got := SensitiveValues(repo.fs(), root, map[string]string{"TF_VAR_s": `["v"]`, "TF_VAR_e": "plain"})
	if diff := cmp.Diff([]string{"42", `["v"]`, "d", "f", "j${x}", "unclosed", "v"}, got); diff != "" {
		t.Error(diff)
	}
	if diff := cmp.Diff(map[string]bool{"s": false, "e": true}, Ephemeral(repo.fs(), root)); diff != "" {
		t.Error(diff)
	}
}

func TestOrder(t *testing.T) {
	graph := map[string][]string{"web": {"./db/"}, "db": {"net"}, "x": {"y"}, "y": {"z"}, "z": {"y"}}
	dependsOn := func(path string) []string { return graph[path] }
	got, err := Order([]string{"dns", "web", "net", "app"}, dependsOn)
	if err != nil || strings.Join(got, " ") != "dns net web app" {
		t.Errorf("Order = %q, %v", got, err)
	}
	if _, err := Order([]string{"x"}, dependsOn); err == nil || !strings.Contains(err.Error(), "(y → z → y)") {
		t.Errorf("a cycle gave %v", err)
	}
}

// Every prefix of a file is broken in its own way.
func TestTruncatedFileIsStillARoot(t *testing.T) {
	source := s3 + call("../a") + "variable \"v\" {\n sensitive = true\n default = [for x in [1] : \"${x}\"]\n}\n" +
		"locals {\n a = var.v ? templatefile(\"${path.module}/t\", { k = p::f(local.a[*].b) }) : <<E\n" +
		"%{ if true }${fileset(\".\", \"*\")}%{ endif }\nE\n}\n"
	for end := range len(source) {
		repo := files{"r/m.tf": source[:end], "r/terraform.tfvars": "v = " + source[end:]}
		root := repo.root(t, "r", config.Root{})
		SensitiveValues(repo.fs(), root, nil)
		if !root.Reads("r/m.tf") {
			t.Fatalf("cut at %d, the root lost its file", end)
		}
	}
}
