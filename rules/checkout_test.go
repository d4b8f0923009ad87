package rules

import "testing"

func TestCheckoutPath(t *testing.T) {
	const old, now = "/data/work/1/tree", "/data/checkout/tree/live"
	stable := Input{Checkout: Checkout{Dirs: []string{now}, Stable: true}}
	unstable := Input{Checkout: Checkout{Dirs: []string{now}}}
	const snippet = "{'id':'local:snippets/a.yaml','source_file':[{'path':'" + old + "/app/a.yaml'}]}"
	const forced = "'replace_paths':[['source_file',0,'path']]"
	const script = "{'id':'1','input':'sh " + old + "/run.sh'}"
	reader := change("terraform_data.b", replace, "{'in':'x'}", "{}",
		"'after_unknown':{'in':true}", "'replace_paths':[['in']]")
	play(t, map[string]scene{
		"only the path differs": {
			in: unstable, resources: []string{edit("VE_file.a", replace, snippet, old, now, forced)},
			want: []string{"block checkout-path VE_file.a | `source_file` | no mount namespace", "confirm replace"},
		},
		"the state is from a laptop": {
			in: stable, resources: []string{edit("VE_file.a", replace, snippet, old, now, forced)},
			want: []string{"block checkout-path VE_file.a | own machine | ignore_changes", "confirm replace"},
		},
		"it is another file": {
			in: stable, resources: []string{edit("VE_file.a", replace, snippet, old+"/app/a", now+"/app/b", forced)},
			want: []string{"confirm replace"},
		},
		"the replace was asked for": {
			in: stable, resources: []string{edit("VE_file.a", replace, snippet, old, now, forced, byRequest)},
			want: []string{"confirm replace", "warn checkout-path"},
		},
		"an update in place": {
			in: unstable, resources: []string{edit("terraform_data.a", "update", script, old, now)},
			want: []string{"warn checkout-path terraform_data.a | `input`"},
		},
		"an update that replaces another resource": {
			in: unstable, resources: []string{edit("terraform_data.a", "update", script, old, now), reader},
			top: "'configuration':{'root_module':{'resources':[{'address':'terraform_data.b','mode':'managed'," +
				"'type':'terraform_data','name':'b','expressions':{'in':{'references':['terraform_data.a']}}}]}}",
			want: []string{"block checkout-path terraform_data.a | has other resources replaced", "confirm replace"},
		},
		"a disposable snippet that rebuilds a VM": {
			in: unstable, policy: "disposable: [VE_file]",
			resources: []string{edit("VE_file.a", replace, snippet, old, now, forced), onSnippet("VE_vm.a", "a", 1)},
			want:      []string{"block checkout-path VE_file.a", "confirm replace VE_vm.a"},
		},
		"the path is a key": {
			in: unstable,
			resources: []string{
				remove("random_pet.a['"+old+"/a']", "{'id':'1'}"), create("random_pet.a['"+now+"/a']", "{'length':2}"),
			},
			want: []string{"block checkout-path | in its key", "confirm destroy"},
		},
		"a stable path in a new resource": {
			in: stable, resources: []string{create("terraform_data.a", "{'input':'"+now+"'}")},
		},
	})
}
