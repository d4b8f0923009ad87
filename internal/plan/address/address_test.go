package address

import (
	"slices"
	"testing"

	"github.com/planwarden/planwarden/internal/plan"
)

func TestForgetsNameWholeResourcesWhereTheyCan(t *testing.T) {
	const gone = "delete_because_no_resource_config"
	changes := []plan.Change{
		{Address: `module.m["x]"].vm.all[0]`, Type: "vm", Reason: gone},
		{Address: `module.m["x]"].vm.all[1]`, Type: "vm", Reason: gone},
		{Address: "vm.part[0]", Type: "vm", Reason: gone}, {Address: "vm.part[1]", Type: "vm", Reason: gone},
		{Address: `vm.each["a b"]`, Type: "vm", Reason: "delete_because_each_key"},
		{Address: "vm.one", Type: "vm", Reason: gone}, {Address: "vm.one_more", Type: "vm", Reason: gone},
	}
	var got []string
	for _, forget := range Forgets(changes, func(c plan.Change) bool {
		return slices.ContainsFunc([]string{"module.m", "vm.part[1]", "vm.each", "vm.one", "vm"},
			func(address string) bool { return Covers(address, c.Address) })
	}) {
		got = append(got, forget.Address+" "+forget.Via[:max(0, len(forget.Via)-len("_hash"))])
	}
	if want := []string{"module.m.vm.all ", "vm.part[1] vm.forgotten_part_1", `vm.each["a b"] vm.forgotten_each_a_b`,
		"vm.one "}; !slices.Equal(got, want) {
		t.Errorf("got %q\nwant %q", got, want)
	}
}

func TestParseLetsNoCodeThrough(t *testing.T) {
	for text, want := range map[string]string{
		`module.m["é"].vm.a[0]`: `module.m["é"].vm.a[0]`, `vm.a[ "x" ]`: `vm.a["x"]`,
		"vm": "", "vm.a }": "", `vm.a["${file("x")}"]`: "", "vm.a[var.i]": "", "-state=x": "",
	} {
		if got, ok := Parse(text); got != want || ok != (want != "") {
			t.Errorf("%q: got %q, want %q", text, got, want)
		}
	}
}
