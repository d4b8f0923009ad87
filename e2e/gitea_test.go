package e2e

import (
	"fmt"
	"maps"
	"strings"
	"testing"

	"github.com/planwarden/planwarden/internal/testbed"
	"github.com/planwarden/planwarden/internal/testbed/corpus"
)

func TestADeletedRequestEndsAsAClosedOneDoes(t *testing.T) {
	testbed.Costly(t)
	t.Parallel()
	d := quietDatacenterWith(t, setup{forge: onGitea, roots: []string{"a", "b", "c"}}, "")
	d.service.configure(d.config() + "poll: 1h\n")
	d.service.start()

	// It claims a VMID in one root, and holds another.
	files := d.files("a", recorded(t, "bpg-vmid-exists"))
	maps.Copy(files, d.files("c", &recording{
		plan: corpus.Plan(corpus.Resource("terraform_data.c", "create", "")),
		log:  `{"type":"apply_complete","hook":{"resource":{"addr":"terraform_data.c"},"action":"create"}}`,
	}))
	// d.open would read its comments after a failure, when it is gone.
	deleted := &request{world: d.world, branch: "deleted"}
	deleted.push(files)
	deleted.number = d.repo.Open(testbed.Author, deleted.branch, "main", "To be deleted")
	deleted.planned()
	deleted.applied("/apply c")
	exits(t, d.service.command("locks"), 0, fmt.Sprint(d.repo.Path(), "#", deleted.number))
	rival := d.open(d.files("b", recorded(t, "bpg-vmid-exists")))
	rival.planned("claims the same VMID", fmt.Sprintf("#%d]", deleted.number))

	d.repo.DeleteRequest(deleted.number)
	rival.await("summary", "the warning to go", func(body string) bool { return !strings.Contains(body, "claim") })
	d.heard("Closed after an apply, and never merged")
	exits(t, d.service.command("locks"), 0, "Nothing is held")
	eventually(t, "nothing to be retried", func() bool {
		return holds(exits(t, d.service.command("status"), 0), "Nothing needs attention")
	})
}

func TestAStackedRequestIsPlannedOnceTheLowerOneMerges(t *testing.T) {
	testbed.Costly(t)
	t.Parallel()
	w := newWorld(t, setup{forge: onGitea, roots: []string{"web"}, top: "poll: 1h", embedded: true})
	lower := w.open(testbed.Files{"web/a.tf": vm("a", "1", "x")})
	upper := &request{world: w, branch: "upper"}
	w.repo.NewBranch(testbed.Author, upper.branch, lower.branch)
	upper.push(testbed.Files{"web/b.tf": vm("b", "2", "x")})
	upper.number = w.repo.Open(testbed.Author, upper.branch, lower.branch, "Stacked")
	lower.planned()
	lower.applied("/apply")

	w.repo.MergeAndDeleteBranch(testbed.Operator, lower.number)
	upper.planned("Nothing is lost: 1 to add", "terraform_data.b", ", planned for main")
	upper.applied("/apply")
	w.wantLive("web", "a=1", "b=2")
}
