package source

import (
	"fmt"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/planwarden/planwarden/internal/support/hclfile"
)

func load(files map[string]string) *Module {
	fsys := fstest.MapFS{}
	for name, text := range files {
		fsys[name] = &fstest.MapFile{Data: []byte(text)}
	}
	return Load(fsys, "root", "", func(name string, _ []string) (string, bool) { return "planned", name == "given" })
}

func TestText(t *testing.T) {
	const definitions = `
variable "given" { default = "default" }
variable "unset" { default = { a = 1.5 } }
locals {
  object = merge(var.other, { key = "value" })
  circle = "${local.circle}${local.circle}"
  list   = ["a", "b"]
  by     = { planned = { a = 1 } }
}`
	for expression, want := range map[string]string{
		`"a-${var.given}-${data.a.b.c}"`:            "a-planned-" + Gap,
		`var.unset["a"]`:                            "1.5",
		`local.object.key`:                          "value",
		`local.object.other`:                        Gap,
		`local.list`:                                Gap,
		`var.given != "planned" ? 1 : (2)`:          "2",
		`!data.a.b.c`:                               Gap,
		`try(var.unset.a, 2)`:                       "1.5",
		`try(var.unset.b, 2)`:                       "",
		`lookup(local.object, "key", 2)`:            "value",
		`coalesce(null, "", var.given)`:             "planned",
		`coalesce(data.a.b.c, "x")`:                 Gap,
		`format("%s!ci=%s", var.given, data.a.b.c)`: "planned!ci=" + Gap,
		`format("%q%s", "a")`:                       Gap,
		`join("=", [var.given, "b"])`:               "planned=b",
		`local.by[var.given].a`:                     "1",
		`local.by[data.a.b.c].a`:                    Gap,
		`null`:                                      "",
		`1e99999999`:                                "+Inf",
	} {
		m := load(map[string]string{"root/a.tf": definitions, "root/b.tf": "x = " + expression})
		if got := m.Top().Text("x"); got != want {
			t.Errorf("%s: got %q, want %q", expression, got, want)
		}
	}
	if got := load(map[string]string{"root/a.tf": definitions + "\nx = local.circle"}).Top().Text("x"); Known(got) {
		t.Errorf("a circle gives %q", got)
	}
}

func TestFilesAndModules(t *testing.T) {
	m := load(map[string]string{
		"root/a.tf": `x = "shadowed"`,
		"root/a.tofu": "\uFEFFx = \"tofu\"\r\nmodule \"m\" {\r\n source = \"../m\"\r\n in = var.given\r\n}\r\n" +
			"module \"far\" {\r\n source = \"a/b/c\"\r\n}\r\n",
		"m/main.tf.json": "{\"resource\": {\"t\": {\n\"n\": {\"block\": [{\n\"out\": \"${var.in}\"}]}}}}",
	})
	out := First(m.Child("m").Named("t.n")).Get("block", "out")
	if m.Top().Text("x") != "tofu" || out.Text() != "planned" || out.Place() != (Place{"m/main.tf.json", 3}) ||
		m.Child("far", "inner") != nil {
		t.Errorf("got %q, and %q at %v", m.Top().Text("x"), out.Text(), out.Place())
	}
}

func TestWorkIsBounded(t *testing.T) {
	calls := "module \"a\" {\n source = \"./\"\n}\nmodule \"b\" {\n source = \"./\"\n}\n"
	if n := len(load(map[string]string{"root/a.tf": calls}).All()); n < 3 || n > maxRepeated {
		t.Errorf("a module that calls itself gives %d modules", n)
	}
	doubling := "locals {\n l0 = \"" + strings.Repeat("x", 1000) + "\"\n"
	for i := range 60 {
		doubling += fmt.Sprintf("l%d = \"${local.l%d}${local.l%[2]d}\"\n", i+1, i)
	}
	if text := load(map[string]string{"root/a.tf": doubling + "}\nx = local.l60"}).Top().Text("x"); Known(text) ||
		len(text) > 2*maxText {
		t.Errorf("doubling locals give %d bytes", len(text))
	}
	for _, deep := range []string{"(", "!", "a ? b : "} {
		if nodes, ok := parse("a.tf", []byte("x = "+strings.Repeat(deep, 100_000))); ok || nodes != nil {
			t.Errorf("%q without end is parsed", deep)
		}
	}
}

func TestWhatEnginesLoadIsRead(t *testing.T) {
	const backend = "terraform {\n backend \"s3\" {}\n}\n"
	for name, files := range map[string]map[string]string{
		"a long rule in a comment":   {"root/a.tf": "# " + strings.Repeat("-", 2000) + "\n" + backend},
		"brackets in a string":       {"root/a.tf": `locals { a = "` + strings.Repeat("(", 2000) + "\" }\n" + backend},
		"many tokens":                {"root/a.tf": "# " + strings.Repeat("a ", int(hclfile.Quick)) + "\n" + backend},
		"a folder named like a file": {"root/a.tf": backend, "root/a.tofu/README": ""},
	} {
		if got := load(files).Backend().Type; got != "s3" {
			t.Errorf("%s: the backend is %q", name, got)
		}
	}
	m := load(map[string]string{"root/a.tf": `module "m" { source = "..\\m" }`, "m/a.tf": `locals { a = "b" }`})
	if got := First(m.Child("m").Named("local.a")).Text(); got != "b" {
		t.Errorf("a module behind a backslash gives %q", got)
	}
}

func TestOnlyOpenTofuLetsATofuFileHideATfFile(t *testing.T) {
	fsys := fstest.MapFS{
		"a.tf":   {Data: []byte(`module "m" { source = "./m" }`)},
		"m/a.tf": {Data: []byte(`data "external" "a" {}`)}, "m/a.tofu": {},
	}
	for engine, want := range map[string]int{"terraform": 1, "tofu": 0} {
		if got := Load(fsys, ".", engine, nil).Programs(); len(got) != want {
			t.Errorf("%s runs %v", engine, got)
		}
	}
}

func TestVariablesInUTF16AreRead(t *testing.T) {
	m := load(map[string]string{"root/a.tfvars": "\xff\xfea\x00=\x001\x00"})
	if got := First(m.VariableFiles()).Text("a"); got != "1" {
		t.Errorf("got %q", got)
	}
}

func TestIgnored(t *testing.T) {
	m := load(map[string]string{
		".gitignore": "# a.tf\n*.tfvars\r\n!keep.tfvars\n/top.tf\nprivate/\n", "root/.gitignore": "!own.tfvars\n",
	})
	for name, want := range map[string]bool{
		"root/a.tfvars": true, "root/keep.tfvars": false, "root/own.tfvars": false, "own.tfvars": true,
		"top.tf": true, "root/top.tf": false, "root/private/a.tf": true, "root/private": false, "a.tf": false,
	} {
		if m.Ignored(name) != want {
			t.Errorf("Ignored(%q) is %v", name, !want)
		}
	}
}

func FuzzLoad(f *testing.F) {
	for _, seed := range []string{
		"terraform {\n backend \"s3\" {\n key = \"${local.a}\"\n}\n}\nlocals {\n" +
			" a = var.b[0] ? [1] : { (c) = d.*.e }\n}",
		"include {\n path = find_in_parent_folders()\n}\ngenerate \"a\" {\n contents = \"terraform {\"\n}",
		`{"terraform": [{"required_providers": {"a": {"version": "${"}}}], "module": {"m": {"source": "./"}}}`,
		"dynamic \"a\" {\n content {\n b = [c[\"d\"].0, null]\n", "!**/[\n",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		for _, name := range []string{"root/a.tf", "root/a.tf.json", "root/terragrunt.hcl"} {
			m := load(map[string]string{name: text, "root/.terraform.lock.hcl": text, ".gitignore": text})
			m.SameState()
			m.Required()
			m.Locked()
			m.Ignored(name)
			visit(t, m.Top())
		}
	})
}

func visit(t *testing.T, v Value) {
	for _, member := range v.Members() {
		if member.Place().Line < 1 || len(member.Text()) > hclfile.MaxSize {
			t.Errorf("%q at %v has %d bytes", member.Name(), member.Place(), len(member.Text()))
		}
		member.Origins()
		member.References()
		member.Path()
		visit(t, member)
	}
}
