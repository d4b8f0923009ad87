package e2e

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"testing"
	"time"

	"github.com/planwarden/planwarden/internal/testbed/corpus"
)

// stubEngine plans the same create in every root at once, and gives each root a state of its own.
const stubEngine = `#!/bin/sh
for last; do case $last in -out=*) out=${last#-out=};; esac; done
case $1 in
--version) echo "OpenTofu v1.11.5";;
init) printf '{"backend":{"type":"http","config":{"address":"http://state/%%s"}}}' "${PWD##*/}" \
  >"$TF_DATA_DIR/terraform.tfstate";;
plan) echo '%s' >"$out";;
show) cat "$last";;
esac
`

// stubEngineKey writes that script, and returns the line of a configuration that has it for its engine.
func stubEngineKey(b *testing.B) string {
	engine := filepath.Join(b.TempDir(), "tofu")
	plan := corpus.Plan(corpus.Resource("terraform_data.vm", "create", ""))
	must(b, os.WriteFile(engine, fmt.Appendf(nil, stubEngine, plan), 0o700))
	return fmt.Sprintf("engines: [{name: tofu, path: %s}]", engine)
}

// cost is what the service has used.
type cost struct {
	// calls are round trips to the store, and reads those of single records within them.
	calls, reads float64
	cpuSeconds   float64
}

func (c cost) String() string {
	return fmt.Sprintf("%.0f calls, %.0f reads, %.1f s of CPU", c.calls, c.reads, c.cpuSeconds)
}

// BenchmarkManyRoots plans 50 and then all of a repository's 500 roots. Run it with -benchtime 1x.
// Each root's checkout has the whole repository, so a repository of just 50 roots shows what its size costs.
func BenchmarkManyRoots(b *testing.B) {
	for b.Loop() {
		alone := planningCost(b, 50, 50)
		small := planningCost(b, 50, 500)
		large := planningCost(b, 500, 500)
		// A benchmark that misses a target prints no metrics.
		b.Logf("\n50 of 50 roots: %v\n50 of 500 roots: %v\n500 of 500 roots: %v", alone, small, large)
		report(b, "×calls", large.calls/small.calls, 12)
		report(b, "×reads", large.reads/small.reads, 12)
		report(b, "×CPU", large.cpuSeconds/small.cpuSeconds, 12)
		b.ReportMetric(large.cpuSeconds/alone.cpuSeconds, "×CPU-of-50-root-repository")
	}
}

// planningCost has a new service plan a request that changes n of a repository's roots.
// It measures from the push until the summary has every plan.
func planningCost(b *testing.B, n, of int) cost {
	roots := manyRoots(of)
	w := newWorld(b, setup{roots: roots, top: "poll: 1h\n" + stubEngineKey(b)})
	defer w.service.stop()
	eventually(b, "the workers to start", func() bool {
		return holds(w.redis.Do("INFO", "commandstats"), "cmdstat_zcard")
	})

	before := w.costSoFar()
	r := w.open(change(roots[:n], "1"))
	head := w.repo.Head(r.number)
	for limit := time.Now().Add(10 * time.Minute); w.repo.Statuses(head)["planwarden/plan"].State != "success"; {
		if time.Now().After(limit) {
			b.Fatalf("%d roots were not planned", n)
		}
		time.Sleep(100 * time.Millisecond)
	}
	r.summary(fmt.Sprint(n, " to add"))
	after := w.costSoFar()
	return cost{
		calls:      after.calls - before.calls,
		reads:      after.reads - before.reads,
		cpuSeconds: after.cpuSeconds - before.cpuSeconds,
	}
}

// costSoFar asks Redis and /metrics. Each call to the store is one script, which reads a record with one HMGET.
func (w *world) costSoFar() cost {
	number := func(text, pattern string) float64 {
		match := regexp.MustCompile(`(?m)^` + pattern + `([0-9.e+]+)`).FindStringSubmatch(text)
		if match == nil {
			w.t.Fatalf("%q is missing from:\n%s", pattern, text)
		}
		value, err := strconv.ParseFloat(match[1], 64)
		must(w.t, err)
		return value
	}
	commands := w.redis.Do("INFO", "commandstats")
	_, metrics := w.service.call(http.MethodGet, "/metrics", nil, nil)
	// Workers ask their queues for work by the clock, so those calls are left out. Each has one ZCARD and one HMGET.
	claims := number(commands, "cmdstat_zcard:calls=")
	return cost{
		calls:      number(commands, "cmdstat_evalsha:calls=") - claims,
		reads:      number(commands, "cmdstat_hmget:calls=") - claims,
		cpuSeconds: number(metrics, "planwarden_process_cpu_seconds_total "),
	}
}
