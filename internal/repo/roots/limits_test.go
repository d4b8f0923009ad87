package roots

import (
	"fmt"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/planwarden/planwarden/internal/config"
)

func times(n int, format string) string {
	var out strings.Builder
	for i := range n {
		out.WriteString(strings.NewReplacer("#", fmt.Sprint(i), "@", fmt.Sprint(i+1)).Replace(format))
	}
	return out.String()
}

// Unbounded, each of these would outlast the test's timeout or overflow the stack.
func TestCostlyCodeEndsAndKeepsItsRoot(t *testing.T) {
	read := func(expr string) files { return files{"r/m.tf": "locals {\n x = file(" + expr + ")\n}"} }
	chain := func(n int, step, last string) files {
		return files{
			"r/m.tf": "locals {\n x = file(local.l0)\n" + times(n, "l# = "+step+"\n") +
				fmt.Sprintf("l%d = %s\n}", n, last),
		}
	}
	modules, units := files{"r/m.tf": call("../modules/0")}, files{"r/terragrunt.hcl": `include { path = "../0.hcl" }`}
	for i := range 40 {
		modules[fmt.Sprintf("modules/%d/m.tf", i)] = times(4,
			fmt.Sprintf("module \"m#\" { source = \"../%d\" }\n", i+1))
		units[fmt.Sprintf("%d.hcl", i)] = times(4, fmt.Sprintf("include \"i#\" { path = \"../%d.hcl\" }\n", (i+1)%40))
	}
	decoded := func(document string) files {
		return files{"r/m.tf": `locals { x = file(yamldecode(file("d"))) }`, "r/d": document}
	}
	for name, repo := range map[string]files{
		"brackets closed in strings": read(strings.Repeat(`[")]",`, 5000)),
		"a chain of conditions":      read(strings.Repeat("a ? b :\n", 5000) + "c"),
		"a chain of sums":            read(strings.Repeat("1+", 5000) + "1"),
		"nested directives":          read(`"` + strings.Repeat("%{if true}", 3000) + `"`),
		"a string of many pieces":    read(`"` + strings.Repeat("$a", 90_000) + `"`),
		"endless digits":             read(strings.Repeat("9", 1<<20)),
		"a huge number":              read(`"${1e99999999}${[1][1e99999999]}${1/0}"`),
		"a huge range":               read("range(1e12)[5]"),
		"a wide format":              read(`format("%999999999d", 1)`),
		"nested loops":               read(times(30, "[for a# in [1,2,3,4] : ") + "1" + strings.Repeat("]", 30)),
		"a costly pattern": read(`regexall("` + strings.Repeat("(a?){900}", 20) + `", "` +
			strings.Repeat("a", 1000) + `")`),
		"a costly glob":          read(`fileset(".", "` + strings.Repeat("{a,a}", 40) + `b")`),
		"doubling text":          chain(80, `"${local.l@}${local.l@}"`, `"a"`),
		"doubling lists":         chain(80, `[local.l@, local.l@]`, `"a"`),
		"doubling choices":       chain(80, `"${local.l@}${var.u ? "a" : "b"}"`, `"a"`),
		"a long chain of locals": chain(3000, `local.l@`, `local.l0`),
		"YAML aliases":           decoded("a0: &a0 [x]\n" + times(60, "a@: &a@ [*a#, *a#]\n")),
		"nested YAML":            decoded(strings.Repeat("- ", 20000)),
		"a template that recurses": {
			"r/m.tf": `locals { x = file(templatefile("t", {})) }`,
			"r/t":    strings.Repeat(`${templatefile("t", {})}`, 3),
		},
		"a loop of links":    {"r/m.tf": `locals { x = file("a") }`, "r/a": "-> b", "r/b": "-> a"},
		"branching modules":  modules,
		"branching includes": units,
		"a unit that reads itself": {
			"r/terragrunt.hcl": "locals { a = read_terragrunt_config(\"terragrunt.hcl\") }\n" +
				"terraform { source = local.a.terraform.source }",
		},
		"a stack of itself": {
			"r/" + stackFile: times(4, "stack \"s#\" {\n source = \"${get_repo_root()}/t\"\n}\n"),
			"t/" + stackFile: times(4, "stack \"s#\" {\n source = \"${get_repo_root()}/t\"\n}\n"),
		},
	} {
		t.Run(name, func(t *testing.T) {
			repo["r/"+strings.Repeat("a", 40)] = ""
			root := repo.root(t, "r", config.Root{})
			Resources(repo.fs(), root)
			if !root.Reads("r/m.tf") || root.Reads("README.md") {
				t.Error("the root lost its own file, or gained a README")
			}
		})
	}
}

func TestARootThatRunsOutOfFuelReadsEverything(t *testing.T) {
	loops := times(30, "[for a# in [1,2,3,4] : ") + "1" + strings.Repeat("]", 30)
	found := Discover(files{
		"a/m.tf": "locals { x = file(" + loops + ") }", "b/m.tf": `locals { x = file("${path.module}/t") }`,
	}.fs(), config.Project{})
	if got := touched(found, "elsewhere/x"); got != "a" || len(found[0].Unresolved) != 1 || !found[1].Reads("b/t") {
		t.Errorf("touched %q, unresolved %q", got, found[0].Unresolved)
	}
}

func FuzzDiscover(f *testing.F) {
	for _, name := range []string{"tofu-only", "terragrunt-classic", "terragrunt-generate", "terragrunt-sources",
		"terragrunt-stacks"} {
		repo, _ := layout(f, name+".txtar")
		for _, content := range repo {
			f.Add(content, `{ for k, v in merge(var.a, { b = [1] }) : k => try(v[*].c, split("/", k), `+
				`slice(flatten([v]), 0, 1))... if k != null }`)
		}
	}
	f.Fuzz(func(t *testing.T, source, expr string) {
		repo := files{
			"r/m.tf": source, "r/n.tf": "locals {\n x = file(" + expr + ")\n}", "r/j.tf.json": source,
			"r/terraform.tfvars": source,
			"u/" + unitFile:      source, "v/" + unitFile: includeRoot + "inputs = " + expr, "root.hcl": source,
			"s/" + stackFile: source,
		}
		options := Options{Cache: NewCache(1 << 20), Blobs: repo}
		first, again := options.Discover(repo.fs(), config.Project{}), options.Discover(repo.fs(), config.Project{})
		for i, root := range first {
			Resources(repo.fs(), root)
			SensitiveValues(repo.fs(), root, nil)
			if root.State != again[i].State || root.Inputs(repo) != again[i].Inputs(repo) {
				t.Errorf("%s differs between two discoveries", root.Path)
			}
		}
	})
}

// counted counts the files whose content is read.
type counted struct {
	fstest.MapFS
	reads *int
}

func (c counted) ReadFile(name string) ([]byte, error) {
	*c.reads++
	return c.MapFS.ReadFile(name)
}

func TestCacheSparesUnchangedFiles(t *testing.T) {
	repo := files{"a/m.tf": call("../lib"), "b/m.tf": "-> ../c/m.tf", "c/m.tf": "", "lib/m.tf": "# empty"}
	cache := NewCache(1 << 20)
	discover := func() (found []Root, reads int) {
		return Options{
			Cache: cache, Blobs: repo,
		}.Discover(counted{repo.fs().(fstest.MapFS), &reads}, config.Project{}), reads
	}
	discover()
	repo["c/m.tf"] = `locals { x = file("../t") }`
	if found, reads := discover(); reads != 1 || touched(found, "t") != "b" {
		t.Errorf("read %d files, and t touches %q", reads, touched(found, "t"))
	}
}

func TestCacheStaysWithinItsLimit(t *testing.T) {
	cache, f := NewCache(100_000), parseSource([]byte(s3), native)
	for i := range 100 {
		cache.put(fileKey{name: fmt.Sprint(i)}, f)
	}
	if held := (len(cache.recent) + len(cache.old)) * f.weight(); held > 100_000 ||
		cache.get(fileKey{name: "99"}) != f {
		t.Errorf("the cache holds %d bytes, or lost its newest file", held)
	}
}
