package rules

import (
	"slices"
	"strings"
	"testing"

	"github.com/planwarden/planwarden/internal/testbed/corpus"
)

func TestASnippetThatSeemsDeleted(t *testing.T) {
	findings := check(t, string(corpus.File(t, "updates", "hidden-snippet", "plan.json")), Input{})
	findings = slices.DeleteFunc(findings, func(f Finding) bool {
		return f.Rule == "provider-unpinned" || f.Rule == "pve-snippets-ssh"
	})
	if len(findings) != 2 || findings[0].Rule != "replace" || findings[1].Rule != "pve-snippet-unlisted" {
		t.Fatalf("got %+v", findings)
	}
	for _, f := range findings {
		if !strings.Contains(f.Fix, "`Datastore.Allocate` on `/storage/local`") ||
			strings.Contains(f.Message, "outside the code") {
			t.Errorf("the cause is missing from %+v", f)
		}
	}
}

func TestAnEditThatTheProviderDoesNotSee(t *testing.T) {
	const file = "{'source_file':[{'path':'./files/../user.yaml'}]}"
	with := func(content string) map[string]string {
		return map[string]string{"web/main.tf": remote, "web/user.yaml": content}
	}
	in, kept := Input{Root: "web"}, []string{keep("VE_file.a", file)}
	play(t, map[string]scene{
		"edited": {
			resources: kept, in: in, base: with("a"), files: with("b"),
			want: []string{"warn pve-file-edit-unseen | `web/user.yaml` | source_raw"},
		},
		"not edited": {resources: kept, in: in, base: with("a"), files: with("a")},
		"uploaded":   {resources: []string{create("VE_file.a", file)}, in: in, base: with("a"), files: with("b")},
	})
}

func TestPlansThatNeverSettle(t *testing.T) {
	withKeys := func(keys string) []string {
		return []string{create("VE_vm.a", "{'initialization':[{'user_account':[{'keys':["+keys+"]}]}]}")}
	}
	play(t, map[string]scene{
		"a key from a file": {
			resources: withKeys(`'ssh-ed25519 A\n'`),
			want:      []string{"warn pve-never-settles | trimspace()"},
		},
		"two in one file": {
			resources: withKeys(`'ssh-ed25519 A\nssh-rsa B\n'`),
			want:      []string{"warn pve-never-settles | split("},
		},
		"trimmed keys": {resources: withKeys(`'ssh-ed25519 A','ssh-rsa B'`)},
		"Telmate": {
			resources: []string{
				updateOf("proxmox_vm_qemu", "'vm_state':<'running'|null>,'startup_shutdown':[<{'order':-1}|>]"),
			},
			want: []string{"info pve-never-settles | vm_state = 'running' | startup_shutdown {\n  order = -1\n}"},
		},
	})
}

func TestARemovedGuardIsNamed(t *testing.T) {
	guarded := func(value string) map[string]string {
		return map[string]string{
			"main.tf": remote + "resource 'a' 'b' {\n lifecycle {\n prevent_destroy = " + value + "\n}\n}",
		}
	}
	gone, empty := []string{remove("a.b[0]", "{}")}, map[string]string{"main.tf": remote}
	play(t, map[string]scene{
		"destroyed": {
			resources: gone,
			base:      guarded("true"),
			files:     empty,
			want:      []string{"confirm destroy | removes that protection"},
		},
		"replaced": {
			resources: []string{
				change("a.b", "delete,create", "{}", "{}"),
			},
			base:  guarded("true"),
			files: guarded("false"),
			want:  []string{"confirm replace | `prevent_destroy`"},
		},
		"never guarded": {
			resources: gone,
			base:      guarded("false"),
			files:     empty,
			want:      []string{"destroy"},
			never:     "prevent_destroy",
		},
	})
}
