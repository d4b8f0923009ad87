package source

import (
	"slices"
	"testing"
	"testing/fstest"
)

func TestFormerAddresses(t *testing.T) {
	moved := func(from, to string) string { return "moved {\n from = " + from + "\n to = " + to + "\n}\n" }
	root := moved("vm.first", "vm.second") + moved("vm.second", "vm.third") +
		moved("vm.single", `vm.each["a.b"]`) + moved("vm.counted[0]", "vm.alone") +
		moved("module.old", "module.app") + moved("vm.flat", "module.app[1].vm.new") +
		moved("vm.ping", "vm.pong") + moved("vm.pong", "vm.ping") +
		moved("module.loop.module.loop", "module.loop") + `module "app" { source = "./app" }`
	moves := Load(fstest.MapFS{
		"main.tf":      {Data: []byte(root)},
		"more.tf.json": {Data: []byte(`{"moved": [{"from": "vm.was[\"x\"]", "to": "vm.json"}]}`)},
		"app/main.tf":  {Data: []byte(moved("vm.old", "vm.new"))},
	}, ".", "", nil).Moves(func(address string) string { return address })

	for address, want := range map[string][]string{
		`vm.third["k"]`:  {`vm.first["k"]`, `vm.second["k"]`},
		"vm.third_one":   nil,
		`vm.each["a.b"]`: {"vm.single"},
		`vm.each["c"]`:   nil,
		"vm.alone":       {"vm.counted[0]"},
		"vm.alone[1]":    nil,
		"vm.json":        {`vm.was["x"]`},
		"vm.ping":        {"vm.pong"},
		"vm.new":         nil,
		"module.app[1].vm.new": {
			"module.app[1].vm.old", "module.old[1].vm.new", "module.old[1].vm.old", "vm.flat",
		},
	} {
		if got := slices.Sorted(slices.Values(moves.Former(address))); !slices.Equal(got, want) {
			t.Errorf("%s comes from %q, want %q", address, got, want)
		}
	}
	if endless := moves.Former("module.loop.vm.a"); len(endless) != maxFormer {
		t.Errorf("an endless chain gives %d addresses", len(endless))
	}
}
