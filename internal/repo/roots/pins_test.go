package roots

import (
	"fmt"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/planwarden/planwarden/internal/config"
)

// pinned discovers the root in env/app among some further files, and hashes its inputs.
func pinned(t *testing.T, settings config.Root, more map[string]string) (root Root, inputs string) {
	t.Helper()
	tree, blobs := fstest.MapFS{"env/app/main.tf": {}}, map[string]string{}
	for name, content := range more {
		tree[name], blobs[name] = &fstest.MapFile{Data: []byte(content)}, content
	}
	settings.Path = "env/app"
	found := Discover(tree, config.Project{Roots: []config.Root{settings}})
	if len(found) != 1 {
		t.Fatalf("found %+v", found)
	}
	return found[0], found[0].Inputs(blobs)
}

func TestVersionFilesPickTheEngine(t *testing.T) {
	const tofuLock, both = `provider "registry.opentofu.org/bpg/proxmox" {}`, "terraform 1.5.7\nopentofu 1.9.1"
	type tree = map[string]string
	for _, tt := range []struct {
		settings config.Root
		files    tree
		want     string
	}{
		{files: tree{".terraform-version": "1.5.7\n"}, want: "terraform [{terraform .terraform-version [1.5.7]}]"},
		{files: tree{".terraform-version": "1.5.7", "env/.opentofu-version": "1.9.1"}, want: "tofu [{tofu env/"},
		{files: tree{".terraform-version": "1.5.7", "env/.tool-versions": "terraform 1.6.0 system # ours"},
			want: "terraform [{terraform env/.tool-versions [1.6.0 system]}]"},
		{files: tree{".terraform-version": "1.5.7", "env/.tool-versions": "nodejs 22\n#opentofu 1.9.1",
			"env/app/.terraform-version": "\n", "env/other/.opentofu-version": "1.9.1"},
			want: "terraform [{terraform .terraform-version [1.5.7]}]"},
		{files: tree{".terragrunt-version": "1.0.6"}, want: " []"},
		{files: tree{".tool-versions": "terragrunt 1.0.6\nterraform 1.5.7", "env/app/terragrunt.hcl": ""},
			want: "terragruntterraform [{terragrunt .tool-versions [1.0.6]} {terraform .tool-versions [1.5.7]}]"},
		{
			files: tree{".tool-versions": both, "env/app/" + lockFile: tofuLock},
			want:  "tofu [{tofu .tool-versions [1.9.1]}]",
		},
		{
			settings: config.Root{Engine: terraform}, files: tree{".tool-versions": both},
			want: "terraform [{terraform .tool",
		},
		{settings: config.Root{Engine: tofu}, files: tree{".terraform-version": "1.5.7"}, want: "tofu []"},

		{files: tree{".tool-versions": both}, want: "set the root's `engine`"},
		{files: tree{".tool-versions": both, "env/app/terragrunt.hcl": ""}, want: "set the root's `terragrunt_engine`"},
		{files: tree{".terraform-version": "1.5.7", "env/app/" + lockFile: tofuLock},
			want: "env/app/.terraform.lock.hcl is for tofu, but .terraform-version pins terraform"},
		{files: tree{".terraform-version": "1.5.7", "env/app/vms.tofu": ""}, want: "env/app/vms.tofu is for tofu"},
	} {
		root, _ := pinned(t, tt.settings, tt.files)
		got := fmt.Sprint(root.Engine+root.Wrapped, " ", root.Pins)
		if !strings.HasPrefix(got, tt.want) && !strings.Contains(root.Declined, tt.want) ||
			strings.Contains(tt.want, "[") && root.Declined != "" {
			t.Errorf("%v: got %s %s", tt.files, got, root.Declined)
		}
	}
}

func TestVersionFilesAsPeopleSaveThem(t *testing.T) {
	for _, file := range [][2]string{
		{".terraform-version", "1.5.7\r\n"},
		{".terraform-version", "\xef\xbb\xbf1.5.7"},
		{".terraform-version", "\xff\xfe1\x00.\x005\x00.\x007\x00\r\x00\n\x00"},
		{".terraform-version", "\"1.5.7\" \r\n"},
		{".terraform-version", "# Ask before you change this.\r\n\r\n\t1.5.7\u00a0# the last under the MPL\n\n"},
		{".tool-versions", "\xef\xbb\xbfterraform\t1.5.7#why\r\nnodejs 22\r\n"},
		{".tool-versions", "terraform-docs 0.19.0\r  terraform   1.5.7\r"},
	} {
		root, _ := pinned(t, config.Root{}, map[string]string{file[0]: file[1]})
		if len(root.Pins) != 1 || fmt.Sprintf("%q", root.Pins[0].Values) != `["1.5.7"]` {
			t.Errorf("%q: got %q", file, root.Pins)
		}
	}
}

func TestOnlyThePinThatGovernsARootTouchesIt(t *testing.T) {
	with := func(top, near string) (Root, string) {
		return pinned(t, config.Root{}, map[string]string{".terraform-version": top, "env/.tool-versions": near})
	}
	root, inputs := with("1.5.7", "terraform 1.6.0\nnodejs 20")
	if _, same := with("1.4.0", "terraform 1.6.0\nnodejs 22"); same != inputs {
		t.Error("a file farther up, or another tool's line, touches the root")
	}
	if _, other := with("1.5.7", "terraform 1.6.1\nnodejs 20"); other == inputs {
		t.Error("another version does not touch the root")
	}
	if !root.Reads("env/.tool-versions") || root.Reads(".terraform-version") {
		t.Errorf("the root reads %q", root.pinFiles)
	}
}

func TestRequirementsAreThoseThatEachEngineReads(t *testing.T) {
	block := func(constraint string) *fstest.MapFile {
		return &fstest.MapFile{Data: fmt.Appendf(nil, "terraform {\n required_version = %q\n}", constraint)}
	}
	tree := fstest.MapFS{
		"unit/terragrunt.hcl":  {Data: []byte(`terraform { source = "..//code" }`)},
		"code/main.tf":         {Data: []byte(`module "m" { source = "../m" }`)},
		"code/versions.tf":     block("~> 1.15"),
		"code/versions.tofu":   block("~> 1.11"),
		"m/versions.tf.json":   {Data: []byte(`{"terraform": {"required_version": "!= 1.15.1"}}`)},
		"over/versions.tf":     block("1.5.7"),
		"over/our_override.tf": block(">= 1.6"),
	}
	unit := Discover(tree, config.Project{Ignore: []string{"over"}})[0]
	got := fmt.Sprint(Requirements(tree, append(unit.Modules(), "over")))
	const rest = " {m/versions.tf.json != 1.15.1} {over/our_override.tf >= 1.6}]"
	if got != "map[terraform:[{code/versions.tf ~> 1.15}"+rest+" tofu:[{code/versions.tofu ~> 1.11}"+rest+"]" {
		t.Errorf("got %s", got)
	}
}

func TestOnlyAnOverrideFileReplacesARequirement(t *testing.T) {
	const first, second = `terraform { required_version = "1" }`, `terraform { required_version = "2" }`
	for name, want := range map[string]int{"override.old.tf": 2, "v1.2_override.tf": 1} {
		got := Requirements(files{"r/a.tf": first, "r/" + name: second}.fs(), []string{"r"})[tofu]
		if len(got) != want {
			t.Errorf("beside %s, the requirements are %v", name, got)
		}
	}
}
