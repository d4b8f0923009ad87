package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/planwarden/planwarden/internal/testbed"
)

func TestPollAloneDoesTheWholeJob(t *testing.T) {
	onEveryForge(t, func(t *testing.T, kind string) {
		w := quietWorld(t, setup{
			forge: kind, roots: []string{"web"}, top: "poll: 1s",
			files: testbed.Files{"web/size.tf": `locals { size = "small" }`},
		})
		w.deafen()
		w.service.start()
		r := w.open(testbed.Files{"web/main.tf": `resource "terraform_data" "web01" { input = local.size }`})
		r.planned("small")
		w.repo.Push(testbed.Operator, "main", testbed.Files{"web/size.tf": `locals { size = "large" }`})
		r.planned("large")
		r.merge()
		r.calledOut("Merged, but never applied")
		r.applied("/apply")
		w.wantLive("web", "web01=large")
	})
}

func TestHoldOutlastsARename(t *testing.T) {
	onEveryForge(t, func(t *testing.T, kind string) {
		w := quietWorld(t, setup{forge: kind, roots: []string{"web"}})
		old := w.repo.Path()
		w.service.configure(strings.Replace(w.config(), "match: "+old, fmt.Sprintf(`match: "%s{,-renamed}"`, old), 1))
		w.service.start()
		a := w.open(testbed.Files{"web/a.tf": vm("a", "1", "x")})
		a.planned()
		a.applied("/apply")

		w.repo.Rename(strings.TrimPrefix(old, "infra/") + "-renamed")
		b := w.open(testbed.Files{"web/b.tf": vm("b", "2", "x")})
		b.summary("stale: held by")
		a.refused("/apply", "nothing to apply")
		a.merge()
		b.planned("Nothing is lost")
	})
}
