package e2e

import (
	"encoding/csv"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/planwarden/planwarden/internal/testbed"
)

func TestAnOperatorFreezesReleasesAndAuditsFromTheHostWithNoSetup(t *testing.T) {
	t.Parallel()
	w := quietWorld(t, setup{roots: []string{"web"}, approvals: 1})
	run := func(succeeds bool, args ...string) string {
		t.Helper()
		out, err := planwarden(t,
			append(args, "--config", filepath.Join(w.service.dir, "planwarden.yaml"))...).CombinedOutput()
		if (err == nil) != succeeds {
			t.Fatalf("planwarden %q: %v\n%s", args, err, out)
		}
		return string(out)
	}
	wantAll(t, run(false, "status"), "no service is running")
	w.service.start()
	wantAll(t, run(true, "status"), "Nothing needs attention")
	if info, err := os.Stat(filepath.Join(w.service.dataDir(), "admin.token")); err != nil ||
		info.Mode().Perm() != 0o600 {
		t.Errorf("the host's token: %v, %v", info, err)
	}
	_, page := w.service.call(http.MethodGet, "/", nil, nil)
	wantAll(t, page, "Set up access")

	r := w.open(testbed.Files{"web/main.tf": vm("web01", "1", "a")})
	r.planned()
	r.approve(testbed.Reviewer)
	wantAll(t, run(true, "freeze", "set", "infra/**", "--reason", "Storage migration", "--until", "4h", "--by",
		"author"), "It covers "+w.repo.Path())
	wantAll(t, run(true, "freeze"), "Storage migration")
	r.refused("/apply", "Storage migration")
	run(true, "freeze", "lift", "infra/**")
	r.applied("/apply")

	name := fmt.Sprint(w.repo.Path(), "!", r.number)
	wantAll(t, run(true, "status"), "Held roots (1)", name)
	var locks []struct{ Kind string }
	if must(t, json.Unmarshal([]byte(run(true, "locks", "--format", "json")), &locks)); len(locks) != 2 {
		t.Errorf("the locks are %v, want the root's and its state's", locks)
	}
	wantAll(t, run(true, "locks", "release", name, "--by", "reviewer"), "Released")
	wantAll(t, run(true, "locks"), "Nothing is held")
	wantAll(t, run(false, "locks", "release", name), "holds nothing")

	rows, err := csv.NewReader(strings.NewReader(run(true, "audit", "--format", "csv", "--since", "1d"))).ReadAll()
	must(t, err)
	var events string
	for _, row := range rows {
		events += row[1] + " by " + row[2] + "\n"
	}
	wantAll(t, events, "freeze by admin token (author)", "command by operator", "refused by operator", "unfreeze by",
		"approval by reviewer",
		"started by operator", "succeeded by operator", "release by admin token (reviewer)")
	if lines := strings.Count(run(true, "audit", "--repo", w.repo.Path()), "\n"); lines != len(rows)-3 {
		t.Errorf("the repository has %d lines, want all of %q but the heading and the freeze's two", lines, events)
	}
}
