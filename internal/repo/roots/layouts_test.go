package roots

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/tools/txtar"

	"github.com/planwarden/planwarden/internal/config"
)

// layout reads a repository from testdata, and the lines after its description.
func layout(t testing.TB, name string) (files, []string) {
	t.Helper()
	archive, err := txtar.ParseFile(filepath.Join("testdata", "layouts", name))
	if err != nil {
		t.Fatal(err)
	}
	repo := files{}
	for _, f := range archive.Files {
		if repo[f.Name] = string(f.Data); strings.HasPrefix(repo[f.Name], "-> ") {
			repo[f.Name] = strings.TrimSpace(repo[f.Name])
		}
	}
	_, lines, _ := strings.Cut(strings.TrimSpace(string(archive.Comment)), "\n\n")
	return repo, strings.Split(lines, "\n")
}

func touched(roots []Root, name string) string {
	var paths []string
	for _, root := range roots {
		if name == "roots" || root.Reads(name) {
			paths = append(paths, root.Path)
		}
	}
	return strings.Join(paths, " ")
}

// A layout lists its roots, and then paths, each with the roots that it touches.
func TestLayouts(t *testing.T) {
	entries, err := os.ReadDir(filepath.Join("testdata", "layouts"))
	if err != nil {
		t.Fatal(err)
	}
	for _, entry := range entries {
		t.Run(entry.Name(), func(t *testing.T) {
			repo, lines := layout(t, entry.Name())
			found, declined := Discover(repo.fs(), config.Project{}), ""
			for _, line := range lines {
				name, want, _ := strings.Cut(line, ":")
				if want = strings.TrimSpace(want); name == "declined" {
					declined = want
				} else if got := touched(found, name); got != want {
					t.Errorf("%s: got %q, want %q", name, got, want)
				}
			}
			for _, root := range found {
				if !strings.Contains(root.Declined, declined) || declined == "" && root.Declined != "" {
					t.Errorf("%s: Declined = %q", root.Path, root.Declined)
				}
				hashesWhatItReads(t, repo, root)
			}
		})
	}
}

func hashesWhatItReads(t *testing.T, blobs files, root Root) {
	t.Helper()
	before := root.Inputs(blobs)
	for name, content := range blobs {
		blobs[name] += "edited"
		if changed := root.Inputs(blobs) != before; changed != root.Reads(name) {
			t.Errorf("%s: an edit of %s changes the hash: %t", root.Path, name, changed)
		}
		blobs[name] = content
	}
}

func TestSharedModuleTouchesExactlyItsUsers(t *testing.T) {
	repo := files{
		"a/m.tf": call("../modules/cluster"), "b/m.tf": call("../modules/cluster"), "c/m.tf": call("../modules/dns"),
		"modules/cluster/m.tf": call("../vm"), "modules/vm/m.tf": "", "modules/dns/m.tf": "",
	}
	got := map[string]string{}
	for _, root := range Discover(repo.fs(), config.Project{}) {
		if reason, ok := root.Why("modules/vm/m.tf"); ok {
			got[root.Path] = reason
		}
	}
	const reason = "module modules/vm, called through modules/cluster"
	if diff := cmp.Diff(map[string]string{"a": reason, "b": reason}, got); diff != "" {
		t.Error(diff)
	}
}

func TestInputsThatAreNotConfiguration(t *testing.T) {
	root := files{
		"web/main.tf": `locals { data = templatefile("../cloud-init/web.yaml", {}) }`,
	}.root(t, "web", config.Root{})
	for name, want := range map[string]string{
		"cloud-init/web.yaml":     "read by templatefile() in web/main.tf",
		"web/.terraform.lock.hcl": "its lock file",
		"web/README.md":           "",
	} {
		if got, ok := root.Why(name); got != want || ok != (want != "") {
			t.Errorf("Why(%s) = %q, %t", name, got, ok)
		}
	}
}

func TestPathsThroughValues(t *testing.T) {
	resource := func(each, expr string) string {
		return "resource \"a\" \"b\" {\n for_each = " + each + "\n c = file(" + expr + ")\n}\n"
	}
	for name, tt := range map[string]struct {
		main, reads, not, unresolved string
	}{
		"a decoded file": {
			main:  resource(`yamldecode(file("vms.yaml"))`, `try(each.value.init, "../ci/plain.yml")`),
			reads: "r/vms.yaml ci/web.yml ci/plain.yml", not: "ci/other.yml r/x",
		},
		"a for expression": {
			main: `locals { x = [for n in ["a", "b"] : file("../t/${upper(n)}.tpl")] }`, reads: "t/A.tpl t/B.tpl",
			not: "t/a.tpl",
		},
		"a merged map": {
			main: resource(`merge({ a = "../x" }, { b = "../y" })`, "each.value"), reads: "x y", not: "z",
		},
		"string functions": {
			main: `locals { x = file(format("../%s/%s", split("-", "a-b")[1], replace(regex("[a-z.]+", "1c.d"), ` +
				`".", "_"))) }`, reads: "b/c_d", not: "b/c",
		},
		"a dynamic block": {
			main: "resource \"a\" \"b\" {\n dynamic \"source_file\" {\n for_each = [\"../i.img\"]\n" +
				" content { path = source_file.value }\n}\n}", reads: "i.img",
		},
		"a remote module": {
			main:  "module \"m\" {\n source = \"a/b/c\"\n image = { from = \"../i.yaml\" }\n name = \"web\"\n}",
			reads: "i.yaml", not: "r/web",
		},
		"a local chart": {
			main: `resource "helm_release" "r" { chart = "../chart" }`, reads: "chart/templates/a.yaml",
			not: "chart/README.md",
		},
		"a known end": {
			main: `locals { x = file("../e/${terraform.workspace}/v.yml") }`, reads: "e/prod/v.yml",
			not: "e/prod/w.yml", unresolved: "r/m.tf: the path for file() is known only as ../e/*/v.yml",
		},
		"nothing known": {
			main: `locals { x = file(var.p) }`, reads: "r/a", not: "r/lib/m.tf r/ignored/a",
			unresolved: "r/m.tf: the path for file() is not known before a plan",
		},
		"in a submodule": {main: `locals { x = file("../sub/a") }`, reads: "sub", not: "sub/b"},
		"a module's absent": {
			main: call("../gone"), reads: "gone/m.tf",
			unresolved: `module "../gone" in r: ../gone is not in the repository`,
		},
	} {
		t.Run(name, func(t *testing.T) {
			repo := files{
				"r/m.tf": tt.main, "r/vms.yaml": "web: {init: ../ci/web.yml}\ndb:\n  cores: 2\n",
				"sub/.git": "gitdir: elsewhere",
			}
			root := Discover(repo.fs(), config.Project{Ignore: []string{"r/ignored"}})[0]
			for want, paths := range map[bool]string{true: tt.reads, false: tt.not} {
				for path := range strings.FieldsSeq(paths) {
					if root.Reads(path) != want {
						t.Errorf("Reads(%s) = %t", path, !want)
					}
				}
			}
			if got := strings.Join(root.Unresolved, "\n"); got != tt.unresolved {
				t.Errorf("Unresolved = %q", got)
			}
		})
	}
}

func TestFurtherWatchGlobs(t *testing.T) {
	options := Options{
		Watch: func(settings config.Root) []string { return map[string][]string{"a": {"ansible"}}[settings.Path] },
	}
	found := options.Discover(files{"a/m.tf": "", "b/m.tf": ""}.fs(), config.Project{})
	if got := touched(found, "ansible/roles/bridge.yml"); got != "a" {
		t.Errorf("touched %q", got)
	}
}

func TestAListedFolderIsARoot(t *testing.T) {
	repo := files{"modules/a/m.tf": "", "modules/b/m.tf": ""}
	project := config.Project{Roots: []config.Root{{Path: "modules/a"}, {Path: "modules/*"}}}
	if got := touched(Discover(repo.fs(), project), "roots"); got != "modules/a" {
		t.Errorf("roots = %q", got)
	}
}

func TestResources(t *testing.T) {
	repo := files{
		"r/m.tf": "resource \"a\" \"b\" {}\ndata \"c\" \"d\" {}\nmodule \"one\" { source = \"../lib\" }\n" +
			"module \"two\" { source = \"../lib\" }\nmodule \"far\" { source = \"x/y/z\" }",
		"lib/m.tf":         "resource \"vm\" \"this\" { count = 2 }\nmodule \"self\" { source = \"./\" }",
		"u/terragrunt.hcl": `terraform { source = "..//lib" }`,
		"u/own.tf":         `resource "a" "own" {}`,
	}
	for path, want := range map[string][]string{
		"r": {"a.b", "module.far", "module.one.vm.this", "module.two.vm.this"},
		"u": {"a.own", "vm.this"},
	} {
		if got := Resources(repo.fs(), repo.root(t, path, config.Root{})); !slices.Equal(got, want) {
			t.Errorf("%s: got %q, want %q", path, got, want)
		}
	}
}
