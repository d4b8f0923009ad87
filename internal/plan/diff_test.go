package plan

import (
	"fmt"
	"strings"
	"testing"

	"github.com/planwarden/planwarden/internal/testbed/corpus"
)

func textDiff(t testing.TB, before, after string) []Attribute {
	change := `"before":{"t":` + corpus.Quote(before) + `},"after":{"t":` + corpus.Quote(after) + `}`
	return read(t, corpus.Plan(corpus.Resource("a.b", "update", change)), Options{}).Changes[0].Diff
}

func TestTextsAndDocuments(t *testing.T) {
	middle := strings.Repeat("same\n", 9)
	for name, c := range map[string]struct{ before, after, want string }{
		"distant edits": {"a\n" + middle + "z\n", "b\n" + middle + "y\n",
			"|-a|+b| same| same|#…| same| same|-z|+y"},
		"line endings": {"a\nb\n", "a\r\nb", "|#only line endings change"},
		"cloud-init": {"#cloud-config\nhostname: a\n", "#cloud-config\nhostname: b\n",
			"| #cloud-config|-hostname: a|+hostname: b"},
		"JSON": {`{"a":{"b":1,"c":2},"gone":[]}`, `{"a":{"c":2,"b":1.50},"n":null}`,
			"JSON|!a.b: 1 → 1.50|-gone: []|+n: null"},
		"JSON laid out": {`{"a":1,"b":2}`, "{\n \"b\": 2, \"a\": 1\n}", "JSON|#only the layout changes"},
		"YAML": {"mode: 0644\nl:\n  - k: x\n", "l:\n  - k: x\n  - k: y\nmode: 0600\n",
			`YAML|+l[1]: {k = "y"}|!mode: 0644 → 0600`},
		"text in YAML":      {"s: |\n  a\n  b\n", "s: |\n  a\n  c\n", "YAML|!s:|   a|-  b|+  c"},
		"a comment in YAML": {"a: 1 # x\nb: 1\n", "a: 1 # y\nb: 2\n", "|-a: 1 # x|-b: 1|+a: 1 # y|+b: 2"},
		"YAML with aliases": {"a: &x 1\nb: *x\n", "a: &x 2\nb: *x\n", "|-a: &x 1|+a: &x 2| b: *x"},
		"a secret as well": {`{"n":1,"token":"one-one"}`, `{"n":2,"token":"two-two"}`,
			"JSON|!n: 1 → 2|#a hidden value changes"},
		"a secret by place": {"chpasswd:\n  list: |\n    root:hunter22\nn: 1\n",
			"chpasswd:\n  list: |\n    root:hunter23\nn: 2\n", "YAML|!n: 1 → 2|#a hidden value changes"},
	} {
		a := textDiff(t, c.before, c.after)[0]
		same(t, name, a.Syntax+"|"+strings.Join(a.Lines, "|"), c.want)
	}
}

func TestALongListIsComparedByElement(t *testing.T) {
	key := func(owner string) string { return `"ssh-ed25519 ` + strings.Repeat("A", 60) + " " + owner + `"` }
	change := `"before":{"keys":[` + key("a") + "," + key("b") + `]},"after":{"keys":[` + key("b") + "," +
		key("c") + `]}`
	diff := read(t, corpus.Plan(corpus.Resource("a.b", "update", change)), Options{}).Changes[0].Diff
	same(t, "diff", diff, []Attribute{{Path: "keys", Lines: []string{"-" + key("a"), " " + key("b"), "+" + key("c")}}})
}

func TestAHugeListOrTextIsShownWhereItBeginsToDiffer(t *testing.T) {
	for _, value := range []string{
		"[" + strings.Repeat("0,", mostCompared) + "%d]", `"` + strings.Repeat(`a\n`, mostCompared+1) + `%d"`,
	} {
		change := fmt.Sprintf(`"before":{"a":`+value+`},"after":{"a":`+value+`}`, 123, 456)
		changed := read(t, corpus.Plan(corpus.Resource("a.b", "update", change)), Options{}).Changes[0].Diff[0]
		before, after := changed.Excerpts(80)
		if changed.Lines != nil || !strings.Contains(before, "123") || !strings.Contains(after, "456") {
			t.Errorf("%d lines, from %s to %s", len(changed.Lines), before, after)
		}
	}
}

func TestBlocksAreMatchedBySlot(t *testing.T) {
	for resourceType, c := range map[string]struct{ list, first, second, want string }{
		"proxmox_virtual_environment_vm": {"disk", `"interface":"scsi0"`, `"interface":"scsi1"`,
			"disk[scsi0].interface disk[scsi0].x disk[scsi1].x"},
		"proxmox_vm_qemu": {"network", `"id":0`, `"id":1`, "network[net0].x network[net1].x"},
		"proxmox_virtual_environment_container": {"network_interface", `"name":"eth0"`, `"name":"eth1"`,
			"network_interface[eth0].name network_interface[eth0].x network_interface[eth1].x"},
	} {
		change := `"before":{"` + c.list + `":[{` + c.first + `,"x":1},{` + c.second + `,"x":2}]},"after":{"` + c.list +
			`":[{` + c.second + `,"x":3}]}`
		var paths []string
		for _, a := range read(t, corpus.Plan(corpus.Resource(resourceType+".a", "update", change)),
			Options{}).Changes[0].Diff {
			paths = append(paths, a.Path)
		}
		same(t, resourceType, strings.Join(paths, " "), c.want)
	}
}

func TestDiffsLeaveOutWhatMisleads(t *testing.T) {
	for name, c := range map[string]struct {
		address, actions, values string
		want                     []Attribute
	}{
		"another mount path": {
			"proxmox_virtual_environment_container.a", "update",
			`"before":{"mount_point":[{"path":"/a","size":"8G"}]},"after":{"mount_point":[{"path":"/b","size":"8G"}]}`,
			[]Attribute{{Path: "mount_point[0].path", Before: `"/a"`, After: `"/b"`}},
		},
		"a new guest's zeros": {"proxmox_vm_qemu.a", "create", `"after":{"balloon":0,"onboot":false}`,
			[]Attribute{{Path: "onboot", After: "false"}}},
		"a setting named as a secret": {
			"a.b", "create", `"after":{"env":[{"name":"DB_PASSWORD","value":"hunter22"}]}`,
			[]Attribute{{Path: "env[0].name", After: `"DB_PASSWORD"`}, {Path: "env[0].value", After: "(sensitive)"}},
		},
	} {
		same(t, name, read(t, corpus.Plan(corpus.Resource(c.address, c.actions, c.values)), Options{}).Changes[0].Diff,
			c.want)
	}
}
