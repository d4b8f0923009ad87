package e2e

import (
	"fmt"
	"path/filepath"
	"testing"

	"github.com/planwarden/planwarden/internal/testbed"
)

const appAfterNet = "roots: [{path: app, depends_on: [net]}]"

func TestDependentIsPlannedAgainAfterItsDependency(t *testing.T) {
	testbed.Costly(t)
	t.Parallel()
	w := newWorld(t, setup{roots: []string{"app", "net"}, files: testbed.Files{".planwarden.yaml": appAfterNet}})
	net := func(bridge string) string {
		return vm("bridge", bridge, "x") + fmt.Sprintf("output \"bridge\" { value = %q }\n", bridge)
	}
	app := readerOfNet(w)

	// With the same changes as were shown, one command applies both.
	r := w.open(testbed.Files{"net/main.tf": net("vmbr0"), "app/other.tf": vm("other", "1", "x")})
	r.planned()
	r.refused("/apply app", "`app` comes after `net`")
	r.applied("/apply", "✅", "| `net` | 1 to add | done; a new plan shows no changes |\n| `app` | 1 to add | done")

	// With other changes, it stops and shows them.
	r.planned(r.push(testbed.Files{"net/main.tf": net("vmbr1"), "app/main.tf": app})[:7], "terraform_data.app")
	r.applied("/apply", "Applied in part", "**Not applied:** `app`", "had not been shown")
	w.wantLive("app", "other=1")
	r.status("apply", "pending")
	r.applied("/apply", "✅")
	w.wantLive("app", "other=1", "app=vmbr1")

	// A failure stops what comes after it.
	r.planned(r.push(testbed.Files{
		"net/more.tf": vm("more", "1", "x", "exit 1"), "app/other.tf": vm("other", "2", "x"),
	})[:7], "terraform_data.more")
	r.outcome(r.say(testbed.Operator, "/apply"), "The apply failed", "| `app` | comes after the above | not started |")
	w.wantLive("app", "other=1", "app=vmbr1")
}

func TestRemovedRootsAreNamedAndDestroyedInReverse(t *testing.T) {
	testbed.Costly(t)
	t.Parallel()
	w := newWorld(t,
		setup{forge: onGitHub, roots: []string{"app", "net"}, files: testbed.Files{".planwarden.yaml": appAfterNet}})
	w.deploy(testbed.Files{"net/main.tf": vm("bridge", "1", "x"), "app/main.tf": vm("app01", "1", "x")})
	r := w.open(testbed.Files{
		"net/main.tf": testbed.Deleted, "net/backend.tf": testbed.Deleted, "app/main.tf": testbed.Deleted,
		"app/backend.tf": testbed.Deleted,
	})
	r.planned("left behind", "`terraform_data.bridge`", "`terraform_data.app01`", "`/plan app --destroy`")
	r.refused("/plan app", "is removed")

	r.say(testbed.Author, "/plan app net --destroy")
	wantNone(t, r.planned("2 resources will be destroyed"), "left behind")
	r.applied(r.confirm(),
		"| `app` | 1 to destroy | done; a new plan shows no changes |\n"+
			"| `net` | 1 to destroy | done; a new plan shows no changes |")
	w.wantLive("app")
	w.wantLive("net")
	r.merge()
	wantNone(t, r.await("summary", "the summary of a merged request",
		func(body string) bool { return !holds(body, "**Next:**") }), "left behind", "never applied")
}

func TestRenamedRoots(t *testing.T) {
	testbed.Costly(t)
	t.Parallel()
	w := newWorld(t, setup{roots: []string{"web"}})
	web := vm("web01", "1", "x")
	w.deploy(testbed.Files{"web/main.tf": web})

	r := w.open(testbed.Files{
		"web/main.tf": testbed.Deleted, "web/backend.tf": testbed.Deleted, "prod/web/main.tf": web,
		"prod/web/backend.tf": w.backend("prod/web"),
	})
	r.planned("+ terraform_data.web01", "resources are left behind", "the state does not move",
		"`/plan web --destroy`")
	r.say(testbed.Author, "/plan web --destroy")
	r.confirm()

	// With the old state, the destroy that was asked for would end what prod/web manages.
	r.push(testbed.Files{"prod/web/backend.tf": w.backend("web")})
	wantNone(t, r.planned("its state follows", "`web` is now `prod/web`", "nothing to apply"),
		"resources are left behind", "destroy")
	r.refused("/plan web --destroy", "shares its state with `prod/web`")
	r.refused("/apply", "nothing to apply")
	w.wantLive("web", "web01=1")
}

func TestUndoingAnAppliedMoveIsPlannedUnderTheOldName(t *testing.T) {
	t.Parallel()
	w := newWorld(t, setup{roots: []string{"web"}})
	web := vm("web01", "1", "x")
	w.deploy(testbed.Files{"web/main.tf": web})
	r := w.open(testbed.Files{
		"web/main.tf": testbed.Deleted, "web/backend.tf": testbed.Deleted,
		"prod/web/main.tf": vm("web01", "2", "x"), "prod/web/backend.tf": w.backend("web"),
	})
	r.planned()
	r.applied("/apply")
	r.push(testbed.Files{
		"web/main.tf": web, "web/backend.tf": w.backend("web"),
		"prod/web/main.tf": testbed.Deleted, "prod/web/backend.tf": testbed.Deleted,
	})
	wantNone(t, r.planned(`"2" → "1"`), "unmanaged")
}

// Neither request was planned with the other's code, so nobody has applied the new module to the new root.
func TestTwoMergesBetweenTwoReadsHideNoChange(t *testing.T) {
	for _, first := range []int{0, 1} {
		t.Run(fmt.Sprint("first=", first), func(t *testing.T) {
			t.Parallel()
			const call = `module "m" { source = "../modules/m" }`
			w := newWorld(t, setup{roots: []string{"a"}})
			w.deploy(testbed.Files{"a/main.tf": call, "modules/m/main.tf": vm("vm", "1", "x")})
			requests := []*request{
				w.open(testbed.Files{"b/main.tf": call, "b/backend.tf": w.backend("b")}),
				w.open(testbed.Files{"modules/m/main.tf": vm("vm", "2", "x")}),
			}
			for _, r := range requests {
				r.planned()
				r.applied("/apply")
			}
			w.service.stop()
			w.repo.Merge(testbed.Operator, requests[first].number)
			w.repo.Merge(testbed.Operator, requests[1-first].number)
			w.service.start()
			requests[1-first].summary("never applied", `"1" → "2"`)
		})
	}
}

func TestARemovedRootWithNoKnownResourcesIsOfferedADestroy(t *testing.T) {
	t.Parallel()
	w := newWorld(t, setup{
		files: testbed.Files{"vm/terragrunt.hcl": `terraform { source = "git::https://example.com/modules.git//vm" }`},
	})
	r := w.open(testbed.Files{"vm/terragrunt.hcl": testbed.Deleted})
	wantNone(t, r.summary("comment `/plan vm --destroy`, which plans from the target"), "bring the code back")
}

func TestUntouchedDependentJoinsWhenOutputsChange(t *testing.T) {
	t.Parallel()
	w := newWorld(t, setup{
		roots: []string{"app", "net"}, approvals: 1,
		files: testbed.Files{".planwarden.yaml": appAfterNet, "app/main.tf": vm("app01", "1", "x")},
	})
	r := w.open(testbed.Files{"net/main.tf": `output "bridge" { value = "vmbr1" }`})
	wantNone(t, r.planned(), "app01")
	r.approve(testbed.Reviewer)
	r.applied("/apply")
	r.planned("terraform_data.app01", "a dependency whose outputs were changed")
	r.status("apply", "pending")
	r.refused("/apply", "came before the current plan of `app`")
	w.wantLive("app")
}

func TestAMistypedDependencyIsAnError(t *testing.T) {
	t.Parallel()
	w := newWorld(t, setup{roots: []string{"app", "net"}, files: testbed.Files{".planwarden.yaml": "ignore: [attic]"}})
	r := w.open(testbed.Files{
		".planwarden.yaml": "roots: [{path: app, depends_on: [attic, nett]}]", "app/main.tf": vm("app01", "1", "x"),
	})
	r.status("plan", "failure")
	r.summary("names nett, which is not a root")

	// A closed request's commits are let go of, and a reopened one gets them again.
	held := func() bool {
		refs, _ := filepath.Glob(filepath.Join(w.service.dataDir(), "mirrors", "*", "refs", "requests", "*"))
		return len(refs) > 0
	}
	eventually(t, "the request's ref", held)
	w.repo.Close(testbed.Author, r.number)
	eventually(t, "the request's ref to be dropped", func() bool { return !held() })
	w.repo.Reopen(testbed.Author, r.number)
	r.push(testbed.Files{".planwarden.yaml": "roots: [{path: app, depends_on: [attic, net]}]"})
	r.planned("1 to add")
}
