package cause

import (
	"cmp"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/aymanbagabas/go-udiff"

	"github.com/planwarden/planwarden/internal/plan"
	"github.com/planwarden/planwarden/internal/support/diff"
	"github.com/planwarden/planwarden/internal/testbed/corpus"
	"github.com/planwarden/planwarden/rules"
)

// files has both sides of a merge request: a line that starts with "-" is only in the base, and one with "+"
// only in the head. One with ">" is only in the target branch and the merge. ' stands for ".
type files map[string]string

func (f files) side(marks string) fstest.MapFS {
	tree := fstest.MapFS{}
	for name, text := range f {
		var kept []byte
		for line := range strings.Lines(strings.ReplaceAll(text, "'", `"`) + "\n") {
			if !strings.Contains("+->", line[:1]) {
				kept = append(kept, line...)
			} else if strings.Contains(marks, line[:1]) {
				kept = append(kept, line[1:]...)
			}
		}
		tree[name] = &fstest.MapFile{Data: kept}
	}
	return tree
}

func compare(from, to fstest.MapFS) diff.Diff {
	var patch strings.Builder
	for _, name := range slices.Sorted(maps.Keys(from)) {
		patch.WriteString("diff --git a b\n")
		patch.WriteString(udiff.Unified("a/"+name, "b/"+name, string(from[name].Data), string(to[name].Data)))
	}
	return diff.Parse(patch.String())
}

func entry(address, actions, change, reason string) string {
	quotes := strings.NewReplacer("'", `"`)
	text := corpus.Resource(quotes.Replace(address), actions, quotes.Replace(change), `"action_reason":"`+reason+`"`)
	return strings.Replace(text, `"type":"module"`, `"type":"vm"`, 1)
}

func replaced(address string, more ...string) string {
	change := "'before':{'node':'pve1'},'after':{'node':'pve2'},'replace_paths':[['node']]"
	return entry(address, "delete,create", strings.Join(append(more, change), ","), "replace_because_cannot_update")
}

func recloned(address string) string {
	change := "'before':{'clone':[{'id':1}]},'after':{'clone':[{'id':2}]},'replace_paths':[['clone',0,'id']]"
	return entry(address, "delete,create", change, "replace_because_cannot_update")
}

func deleted(address, reason string) string {
	return entry(address, "delete", "'before':{'name':'web'},'after':null", "delete_because_"+reason)
}

func created(address string) string {
	return entry(address, "create", "'before':null,'after':{'name':'web'}", "")
}

const (
	newNode   = "-  node = 'pve1'\n+  node = 'pve2'\n"
	eachGuest = "resource 'vm' 'a' {\n  for_each = var.vms\n  node = each.value.node\n}"
)

type scene struct {
	files     files
	resources []string
	// blockAt is the merge's line of a block finding about vm.a in main.tf.
	blockAt int
	// want is "PATH:LINE ADDRESS..." for each cause. A removed line is negative.
	want []string
	// edit is the first cause's, as "FIRST-LAST" and its new lines.
	edit string
}

var scenes = map[string]scene{
	"an attribute": {
		files:     files{"main.tf": "resource 'vm' 'a' {\n+  memory = 2\n" + newNode + "}"},
		resources: []string{replaced("vm.a")}, want: []string{"main.tf:3 vm.a"},
		edit: "3-3\n  node = 'pve2'\n\n  lifecycle {\n    ignore_changes = [node]\n  }",
	},
	"a nested block": {
		files:     files{"main.tf": "resource 'vm' 'a' {\n  clone {\n-    id = 1\n+    id = 2\n  }\n}"},
		resources: []string{recloned("vm.a")}, want: []string{"main.tf:3 vm.a"},
		edit: "3-4\n    id = 2\n  }\n\n  lifecycle {\n    ignore_changes = [clone]\n  }",
	},
	"a lifecycle block is there": {
		files: files{"main.tf": "resource 'vm' 'a' {\n" + newNode +
			"  lifecycle {\n    ignore_changes = [tags]\n  }\n}"},
		resources: []string{replaced("vm.a")}, want: []string{"main.tf:2 vm.a"},
		edit: "2-4\n  node = 'pve2'\n  lifecycle {\n    ignore_changes = [tags, node]",
	},
	"an edit would quote a password": {
		files: files{"main.tf": "resource 'vm' 'a' {\n" + newNode +
			"  password = 'CANARY-1'\n  lifecycle {\n  }\n}"},
		resources: []string{replaced("vm.a")}, want: []string{"main.tf:2 vm.a"},
	},
	"a sensitive value": {
		files:     files{"main.tf": "resource 'vm' 'a' {\n" + newNode + "}"},
		resources: []string{replaced("vm.a", "'after_sensitive':{'node':true}")}, want: []string{"main.tf:2 vm.a"},
	},
	"a file that gains a secret": {
		files:     files{"main.tf": "resource 'vm' 'a' {\n+  password = 'CANARY-1'\n" + newNode + "}"},
		resources: []string{replaced("vm.a")},
	},
	"an attribute is taken out": {
		files:     files{"main.tf": "resource 'vm' 'a' {\n-  node = 'pve1'\n}"},
		resources: []string{replaced("vm.a")}, want: []string{"main.tf:-2 vm.a"},
	},
	"no line of it has changed": {
		files: files{"main.tf": "resource 'vm' 'a' {\n  node = 'pve2'\n+  memory = 2\n}\n" +
			"resource 'vm' 'b' {\n" + newNode + "}"},
		resources: []string{replaced("vm.a")},
	},
	"a variable, behind a line that was only aligned": {
		files: files{
			"main.tf":     "resource 'vm' 'a' {\n  count = 2\n-  node = var.node\n+  node   = var.node\n}",
			"prod.tfvars": "+size = 1\n" + newNode,
		},
		resources: []string{replaced("vm.a[0]"), replaced("vm.a[1]")}, want: []string{"prod.tfvars:2 vm.a[0] vm.a[1]"},
	},
	"one guest of a map": {
		files: files{
			"main.tf":  eachGuest,
			"a.tfvars": "vms = {\n db = {\n" + newNode + " }\n web = {\n+  memory = 2\n" + newNode + " }\n}",
		},
		resources: []string{replaced("vm.a['db']"), replaced("vm.a['web']")},
		want:      []string{"a.tfvars:3 vm.a['db']", "a.tfvars:7 vm.a['web']"},
	},
	"one guest of a list": {
		files: files{
			"main.tf":  strings.Replace(eachGuest, "var.vms", "{ for vm in var.vms : vm.name => vm }", 1),
			"a.tfvars": "vms = [{\n  name = 'db'\n" + newNode + "}, {\n  name = 'web'\n" + newNode + "}]",
		},
		resources: []string{replaced("vm.a['web']")}, want: []string{"a.tfvars:6 vm.a['web']"},
	},
	"a module's argument": {
		files: files{
			"main.tf":   "module 'm' {\n  source = './m'\n" + newNode + "}",
			"m/main.tf": "variable 'node' {}\nresource 'vm' 'a' {\n  node = var.node\n}",
		},
		resources: []string{replaced("module.m.vm.a")}, want: []string{"main.tf:3 module.m.vm.a"},
	},
	"a shared module": {
		files: files{
			"main.tf":   "module 'm' {\n  source = './m'\n}\nmodule 'n' {\n  source = './m'\n}",
			"m/main.tf": "resource 'vm' 'a' {\n" + newNode + "}",
		},
		resources: []string{replaced("module.m.vm.a"), replaced("module.n.vm.a")},
		want:      []string{"m/main.tf:2 module.m.vm.a module.n.vm.a"},
		edit:      "2-2\n  node = 'pve2'\n\n  lifecycle {\n    ignore_changes = [node]\n  }",
	},
	"a registry's module": {
		files:     files{"main.tf": "module 'm' {\n  source = 'a/b/c'\n-  host = 'pve1'\n+  host = 'pve2'\n}"},
		resources: []string{replaced("module.m.vm.a")}, want: []string{"main.tf:3 module.m.vm.a"},
	},
	"its version": {
		files:     files{"main.tf": "module 'm' {\n  source = 'a/b/c'\n-  version = '1'\n+  version = '2'\n}"},
		resources: []string{replaced("module.m.vm.a")}, want: []string{"main.tf:3 module.m.vm.a"},
	},
	"YAML": {
		files: files{
			"main.tf":  strings.Replace(eachGuest, "var.vms", "yamldecode(file('vms.yaml'))", 1),
			"vms.yaml": "web:\n-  node: pve1\n+  node: pve2\nold:\n  node: pve3",
		},
		resources: []string{replaced("vm.a['web']")}, want: []string{"vms.yaml:2 vm.a['web']"},
	},
	"a template, by way of another resource": {
		files: files{
			"main.tf": "resource 'vm' 'a' {\n  clone {\n    id = snippet.s.id\n  }\n}\n" +
				"resource 'snippet' 's' {\n  node = templatefile('${path.module}/s.tftpl', {})\n}",
			"s.tftpl": "packages:\n+  - git",
		},
		resources: []string{replaced("snippet.s"), recloned("vm.a")}, want: []string{"s.tftpl:2 snippet.s vm.a"},
	},
	"a deleted block": {
		files:     files{"main.tf": "+locals {}\n\n-resource 'vm' 'a' {\n-  count = 2\n-}"},
		resources: []string{deleted("vm.a[0]", "no_resource_config"), deleted("vm.a[1]", "no_resource_config")},
		want:      []string{"main.tf:-2 vm.a[0] vm.a[1]"},
	},
	"a deleted module call": {
		files:     files{"main.tf": "-module 'm' {\n-  source = './m'\n-}", "m/main.tf": "resource 'vm' 'a' {}"},
		resources: []string{deleted("module.m.vm.a", "no_module")}, want: []string{"main.tf:-1 module.m.vm.a"},
	},
	"a deleted key": {
		files:     files{"main.tf": eachGuest, "a.tfvars": "vms = {\n-  db = {}\n-  web = {\n-  }\n}"},
		resources: []string{deleted("vm.a['web']", "each_key")}, want: []string{"a.tfvars:-3 vm.a['web']"},
	},
	"a lower count": {
		files:     files{"main.tf": "resource 'vm' 'a' {\n-  count = 2\n+  count = 1\n}"},
		resources: []string{deleted("vm.a[1]", "count_index")}, want: []string{"main.tf:2 vm.a[1]"},
	},
	"a rename": {
		files:     files{"main.tf": "-resource 'vm' 'a' {\n+resource 'vm' 'b' {\n  name = 'web'\n}"},
		resources: []string{deleted("vm.a", "no_resource_config"), created("vm.b")}, want: []string{"main.tf:1 vm.a"},
		edit: "1-1\nmoved {\n  from = vm.a\n  to   = vm.b\n}\n\nresource 'vm' 'b' {",
	},
	"a rename in a module, where the moved block cannot go": {
		files: files{
			"main.tf":   "module 'm' {\n  source = './m'\n}",
			"m/main.tf": "-resource 'vm' 'a' {\n+resource 'vm' 'b' {\n}",
		},
		resources: []string{deleted("module.m.vm.a", "no_resource_config"), created("module.m.vm.b")},
		want:      []string{"m/main.tf:1 module.m.vm.a"},
	},
	"a block, below lines that only the target has": {
		files:   files{"main.tf": ">locals {\n>}\nresource 'vm' 'a' {\n  name = 'web'\n" + newNode + "}"},
		blockAt: 5, want: []string{"main.tf:3 vm.a"},
	},
	"a block over a local": {
		files:   files{"main.tf": "resource 'vm' 'a' {\n  node = local.node\n}\nlocals {\n" + newNode + "}"},
		blockAt: 2, want: []string{"main.tf:5 vm.a"},
	},
	"locals in a cycle": {
		files: files{"main.tf": "resource 'vm' 'a' {\n  node = local.a\n}\n" +
			"locals {\n  a = [local.a, local.a]\n+  b = 1\n}"},
		resources: []string{replaced("vm.a")},
	},
}

// causes reviews the scene as a root module with this name, in the top folder.
func (s scene) causes(t *testing.T, root string) []Cause {
	base, head, merged := s.files.side("-"), s.files.side("+"), s.files.side("+>")
	made, err := plan.Read(strings.NewReader(corpus.Plan(s.resources...)), plan.Options{})
	if err != nil {
		t.Fatal(err)
	}
	review := rules.NewReview(made, rules.Check(rules.Input{Plan: made, Source: merged, InService: true}))
	if s.blockAt != 0 {
		block := rules.Finding{Rule: "custom", Severity: rules.Block, Address: "vm.a", File: "main.tf", Line: s.blockAt}
		review.Findings = append(review.Findings, block)
	}
	if !slices.ContainsFunc(review.Findings, Matters) {
		t.Fatal("the scene has no finding to place")
	}
	code := Code{Base: base, Head: head, Diff: compare(base, head), FromMerged: compare(merged, head)}
	code.Folders = map[string]string{root: "."}
	return Find(code, []Root{{Path: root, Review: &review}})
}

func TestFind(t *testing.T) {
	unquoted := strings.NewReplacer(`"`, "'").Replace
	for name, s := range scenes {
		t.Run(name, func(t *testing.T) {
			var got []string
			edit := ""
			for _, c := range s.causes(t, ".") {
				text := fmt.Sprintf("%s:%d", c.Path, c.Number)
				if c.Removed {
					text = fmt.Sprintf("%s:-%d", c.Path, c.Number)
				}
				for _, f := range c.Roots[0].Review.Findings {
					text += " " + f.Address
				}
				got = append(got, unquoted(text))
				if e := c.Edit; e != nil {
					edit = cmp.Or(edit, unquoted(fmt.Sprintf("%d-%d\n%s", e.First, e.Last, strings.Join(e.New, "\n"))))
				}
			}
			if !slices.Equal(got, s.want) || edit != s.edit {
				t.Errorf("got %q with the edit\n%s\nwant %q with\n%s", got, edit, s.want, s.edit)
			}
		})
	}
}

func TestARootsNameDoesNotChangeItsCauses(t *testing.T) {
	for name, s := range scenes {
		named, unnamed := s.causes(t, "prod"), s.causes(t, ".")
		same := func(a, b Cause) bool { return a.Line == b.Line && reflect.DeepEqual(a.Edit, b.Edit) }
		if !slices.EqualFunc(named, unnamed, same) {
			t.Errorf("%s: got %+v, want %+v", name, named, unnamed)
		}
	}
}
