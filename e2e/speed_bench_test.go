package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/planwarden/planwarden/internal/testbed"
)

// Each figure here is a ratio to the bare engine, whose runs alternate with
// ours. Ours are timed from the delivery's arrival until Gitea has stored the comment.

// bare is a folder in which the engine runs on its own.
type bare struct {
	b         *testing.B
	tofu, dir string
}

func newBare(b *testing.B, files testbed.Files) bare {
	folder := bare{b: b, tofu: testbed.Tool(b, "tofu"), dir: b.TempDir()}
	for name, text := range files {
		path := filepath.Join(folder.dir, name)
		must(b, os.MkdirAll(filepath.Dir(path), 0o700))
		must(b, os.WriteFile(path, []byte(text), 0o600))
	}
	return folder
}

var (
	bareInit = []string{"init", "-input=false"}
	barePlan = []string{"plan", "-input=false", "-lock=false", "-out=plan"}
	bareShow = []string{"show", "-json", "plan"}
)

// time runs commands in each root, on all cores.
func (f bare) time(roots []string, commands ...[]string) time.Duration {
	var all errgroup.Group
	all.SetLimit(runtime.NumCPU())
	start := time.Now()
	for _, root := range roots {
		all.Go(func() error {
			for _, args := range commands {
				cmd := exec.Command(f.tofu, args...)
				cmd.Dir, cmd.Env = filepath.Join(f.dir, root), append(os.Environ(), "CHECKPOINT_DISABLE=1")
				if out, err := cmd.CombinedOutput(); err != nil {
					return fmt.Errorf("%v: %w\n%s", args, err, out)
				}
			}
			return nil
		})
	}
	must(f.b, all.Wait())
	return time.Since(start)
}

func (w *world) bareCopy(b *testing.B, roots []string) bare {
	files := change(roots, "bare")
	for _, root := range roots {
		files[root+"/backend.tf"] = w.backend(root)
	}
	return newBare(b, files)
}

func median(times []time.Duration) float64 {
	slices.Sort(times)
	return float64(times[len(times)/2]) / float64(time.Millisecond)
}

func reportRatio(b *testing.B, ours, floor []time.Duration, target float64) {
	b.ReportMetric(median(ours), "ms")
	b.ReportMetric(median(floor), "floor-ms")
	report(b, "×floor", median(ours)/median(floor), target)
}

// BenchmarkPush changes one root of a request that has 1 or 20.
func BenchmarkPush(b *testing.B) {
	for _, n := range []int{1, 20} {
		b.Run(fmt.Sprint("roots=", n), func(b *testing.B) {
			roots := manyRoots(n)
			w, calls, deliveries := tappedWorld(b, setup{forge: onGitea, roots: roots, approvals: 1})
			r := w.open(change(roots, "first"))
			r.planned()
			engine := w.bareCopy(b, roots[:1])
			engine.time(roots[:1], bareInit)
			var ours, floor, inForge []time.Duration
			for i := 0; b.Loop(); i++ {
				calls.quiet(b, time.Second)
				floor = append(floor, engine.time(roots[:1], barePlan, bareShow))
				start, input := time.Now(), fmt.Sprint("push-", i)
				r.push(change(roots[:1], input))
				arrived := deliveries.first(b, start, `"synchronized"`).began
				comment := calls.first(b, start, "/comments", input)
				ours = append(ours, comment.ended.Sub(arrived))
				// The plan cannot start before the first of these calls, and the other two cannot start before it ends.
				request := calls.first(b, start, fmt.Sprintf("/pulls/%d\n", r.number))
				approvals := calls.first(b, start, "/reviews")
				inForge = append(inForge, request.took()+approvals.took()+comment.took())
				if testing.Verbose() {
					b.Log(arrived.Format("05.000"), lines(calls.since(start)))
				}
			}
			b.ReportMetric(median(inForge), "forge-ms")
			reportRatio(b, ours, floor, 3)
		})
	}
}

// BenchmarkFirstPlan opens a request that changes 20 roots.
func BenchmarkFirstPlan(b *testing.B) {
	roots := manyRoots(20)
	w, calls, deliveries := tappedWorld(b, setup{forge: onGitea, roots: roots, approvals: 1})
	var ours, floor []time.Duration
	for i := 0; b.Loop(); i++ {
		calls.quiet(b, time.Second)
		floor = append(floor, w.bareCopy(b, roots).time(roots, bareInit, barePlan, bareShow))
		start, input := time.Now(), fmt.Sprint("request-", i)
		w.open(change(roots, input))
		arrived := deliveries.first(b, start, `"opened"`).began
		ours = append(ours, calls.first(b, start, "/comments", "20 to add").ended.Sub(arrived))
	}
	reportRatio(b, ours, floor, 1.5)
}

// BenchmarkDiscovery runs `planwarden roots --changed` on 100 and 1,000 roots that share a module.
func BenchmarkDiscovery(b *testing.B) {
	repository := func(n int) bare {
		files := testbed.Files{"modules/vm/main.tf": vm("vm", "1", "a")}
		for _, root := range manyRoots(n) {
			files[root+"/main.tf"] = "module \"vm\" { source = \"../../modules/vm\" }\n" + vm("own", root, "a")
		}
		return newBare(b, files)
	}
	discover := func(in bare) time.Duration {
		cmd := planwarden(b, "roots", in.dir, "--changed", "modules/vm/main.tf")
		start := time.Now()
		must(b, cmd.Run())
		return time.Since(start)
	}
	small, large, one := repository(100), repository(1000), manyRoots(1)
	small.time(one, bareInit)
	var hundred, thousand, floor []time.Duration
	for b.Loop() {
		hundred, thousand, floor = append(hundred, discover(small)), append(thousand, discover(large)),
			append(floor, small.time(one, barePlan, bareShow))
	}
	b.ReportMetric(median(thousand), "ms")
	report(b, "×100-roots", median(thousand)/median(hundred), 12)
	report(b, "%-of-planning", 100*median(thousand)/(1000*median(floor)/float64(runtime.NumCPU())), 5)
}
