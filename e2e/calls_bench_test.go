package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/planwarden/planwarden/internal/testbed"
)

func manyRoots(n int) (roots []string) {
	for i := range n {
		roots = append(roots, fmt.Sprintf("env/r%02d", i))
	}
	return roots
}

// change gives each root one VM with an input.
func change(roots []string, input string) testbed.Files {
	files := testbed.Files{}
	for _, root := range roots {
		files[root+"/main.tf"] = vm("vm", input, "a")
	}
	return files
}

// report gives a figure, and fails the benchmark when it misses its target.
func report(b *testing.B, unit string, figure, target float64) {
	b.Helper()
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(figure, unit)
	if figure > target {
		b.Errorf("%.2f %s misses the target of %g", figure, unit, target)
	}
}

// BenchmarkCallsPerPush counts the API calls from a push that changes every root
// until all is quiet, those caused by the echoes of our own writes included.
func BenchmarkCallsPerPush(b *testing.B) {
	for _, kind := range []string{onGitea, onGitLab, onGitHub} {
		for _, size := range []struct{ roots, comments int }{{1, 0}, {20, 0}, {1, 1000}} {
			b.Run(fmt.Sprintf("%s/roots=%d/comments=%d", kind, size.roots, size.comments), func(b *testing.B) {
				roots := manyRoots(size.roots)
				w, calls, _ := tappedWorld(b, setup{forge: kind, roots: roots, approvals: 1})
				r := w.open(change(roots, "first"))
				r.planned()
				r.discuss(size.comments)
				calls.quiet(b, 2*time.Second)
				most, mostProgress := 0, 0
				for i := 0; b.Loop(); i++ {
					start, input := time.Now(), fmt.Sprint("push-", i)
					r.push(change(roots, input))
					r.planned(input)
					calls.quiet(b, 2*time.Second)
					made := calls.since(start, " /api/")
					// How often the summary shows progress depends on the machine's speed.
					progress := len(calls.since(start, " /api/", "planning…"))
					mostProgress = max(mostProgress, progress)
					most = max(most, len(made)-progress)
					if len(made)-progress > 10 {
						b.Log(lines(made))
					}
				}
				report(b, "calls/push", float64(most), 10)
				report(b, "progress-calls/push", float64(mostProgress), 4)
			})
		}
	}
}

// BenchmarkCallsPerPoll counts the calls, git's too, about one repository with
// three open requests in a poll that finds nothing.
func BenchmarkCallsPerPoll(b *testing.B) {
	for kind, listing := range map[string]string{
		onGitea: "/user/repos\n", onGitLab: "/projects\n", onGitHub: "/user/repos\n",
	} {
		b.Run(kind, func(b *testing.B) {
			roots := manyRoots(1)
			w, calls, _ := tappedWorld(b, setup{forge: kind, roots: roots, top: "poll: 1s"})
			for i := range 3 {
				w.open(change(roots, fmt.Sprint(i))).planned()
			}
			time.Sleep(5 * time.Second) // Our own comments are news for a poll or two.
			var counts []int
			for b.Loop() {
				this := calls.first(b, time.Now(), listing)
				next := calls.first(b, this.ended.Add(500*time.Millisecond), listing)
				_, name, _ := strings.Cut(w.repo.Path(), "/")
				counts = append(counts, len(calls.since(this.began, name))-len(calls.since(next.began, name)))
			}
			// Every sixth poll also lists all open requests, so the highest count would be a matter of chance.
			b.Log("calls in each poll:", counts)
			slices.Sort(counts)
			report(b, "calls/poll", float64(counts[len(counts)/2]), 2)
		})
	}
}

func lines(calls []tapped) string {
	var text strings.Builder
	for _, call := range calls {
		fmt.Fprintf(&text, "\n%s %4d ms %s",
			call.began.Format("05.000"), call.took().Milliseconds(), call.line)
	}
	return text.String()
}
