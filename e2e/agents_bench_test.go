package e2e

import (
	"bytes"
	"encoding/json"
	"flag"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/planwarden/planwarden/internal/executor/agent/protocol"
	"github.com/planwarden/planwarden/internal/testbed"
)

var (
	benchAgents = flag.Int("agents.count", 50, "how many agents BenchmarkManyAgents runs")
	benchPause  = flag.Duration("agents.pause", time.Second, "the time between its merge requests")
)

const (
	reposPerAgent = 4
	idleTime      = 30 * time.Second
)

// cpuTime returns what the process has used itself, and what its children that have ended did. It needs Linux.
func (d *daemon) cpuTime() (own, children time.Duration) {
	const tick = 10 * time.Millisecond
	_, rest, _ := strings.Cut(contentOf(fmt.Sprintf("/proc/%d/stat", d.process.Process.Pid)), ") ")
	// proc_pid_stat(5) has them as utime, stime, cutime and cstime.
	var ticks [4]time.Duration
	for i, field := range strings.Fields(rest)[11:15] {
		n, err := strconv.Atoi(field)
		must(d.t, err)
		ticks[i] = time.Duration(n) * tick
	}
	return ticks[0] + ticks[1], ticks[2] + ticks[3]
}

var peakResident = regexp.MustCompile(`VmHWM:\s*(\d+) kB`)

// peakMiB returns the process's highest resident size so far. It needs Linux.
func (d *daemon) peakMiB() float64 {
	status := contentOf(fmt.Sprintf("/proc/%d/status", d.process.Process.Pid))
	kilobytes, err := strconv.ParseFloat(peakResident.FindStringSubmatch(status)[1], 64)
	must(d.t, err)
	return kilobytes / 1024
}

func needProc(b *testing.B) {
	if runtime.GOOS != "linux" {
		b.Skip("reads CPU time and memory from /proc")
	}
}

// pusher times pushes to one request, as BenchmarkPush does.
type pusher struct {
	*request
	calls, deliveries *wiretap
	daemons           []*daemon

	times    []time.Duration
	cpu      time.Duration
	forgeUse int
}

func newPusher(b *testing.B, withAgent bool) *pusher {
	s := setup{forge: onGitea, roots: manyRoots(1), approvals: 1, top: "poll: 1h"}
	if withAgent {
		s = throughAgent(s)
	}
	w, calls, deliveries := tappedWorld(b, s)
	p := &pusher{calls: calls, deliveries: deliveries, daemons: []*daemon{&w.service.daemon}}
	if withAgent {
		a := w.newAgent("")
		a.start()
		p.daemons = append(p.daemons, &a.daemon)
	}
	p.request = w.open(change(s.roots, "first"))
	p.planned()
	calls.quiet(b, time.Second)
	return p
}

func (p *pusher) cpuSoFar() (all time.Duration) {
	for _, d := range p.daemons {
		own, children := d.cpuTime()
		all += own + children
	}
	return all
}

func (p *pusher) timePush(input string) {
	start, cpu := time.Now(), p.cpuSoFar()
	p.push(change(p.setup.roots, input))
	arrived := p.deliveries.first(p.t, start, `"synchronized"`).began
	p.times = append(p.times, p.calls.first(p.t, start, "/comments", input).ended.Sub(arrived))
	p.calls.quiet(p.t, time.Second)
	p.cpu += p.cpuSoFar() - cpu
	p.forgeUse += len(p.calls.since(start))
	if testing.Verbose() {
		p.t.Log(arrived.Format("05.000"), lines(p.calls.since(start)))
	}
}

func (p *pusher) String() string {
	n := len(p.times)
	return fmt.Sprintf("%.0f ms (median), %d ms of CPU, %.1f requests to the forge",
		median(p.times), p.cpu.Milliseconds()/int64(n), float64(p.forgeUse)/float64(n))
}

// BenchmarkAgentDelay pushes in turn to a request that the server plans, and to one that an agent plans.
func BenchmarkAgentDelay(b *testing.B) {
	needProc(b)
	without, with := newPusher(b, false), newPusher(b, true)
	order := []*pusher{without, with}
	for i := 0; b.Loop(); i++ {
		for _, p := range order {
			p.timePush(fmt.Sprint("push-", i))
		}
		slices.Reverse(order) // Neither always goes first.
	}
	// A benchmark that misses a target prints no metrics.
	b.Logf("\nwithout an agent: %v\nwith an agent: %v", without, with)
	report(b, "%-added", 100*(median(with.times)/median(without.times)-1), 20)
}

// jobClock stands before the server, and notes for each repository when
// its first delivery arrived, and when an agent was first handed its plan.
type jobClock struct {
	url               string
	mu                sync.Mutex
	delivered, handed map[string]time.Time
}

func newJobClock(b *testing.B, server *service) *jobClock {
	c := &jobClock{delivered: map[string]time.Time{}, handed: map[string]time.Time{}}
	proxy := newBalancer(b, server)
	proxy.ModifyResponse = func(answer *http.Response) error {
		if answer.StatusCode != http.StatusOK || !strings.HasSuffix(answer.Request.URL.Path, "/calls") {
			return nil
		}
		var calls []protocol.Call
		err := peekJSON(&answer.Body, &calls)
		for _, call := range calls {
			if call.Method == string(protocol.Plan) {
				c.note(c.handed, call.Target.Path)
			}
		}
		return err
	}
	front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var delivery struct {
			Project struct {
				Path string `json:"path_with_namespace"`
			}
		}
		if r.Header.Get("X-Gitlab-Event") == "Merge Request Hook" && peekJSON(&r.Body, &delivery) == nil {
			c.note(c.delivered, delivery.Project.Path)
		}
		proxy.ServeHTTP(w, r)
	}))
	b.Cleanup(front.Close)
	c.url = front.URL
	return c
}

// peekJSON decodes a body, and leaves it to be read again.
func peekJSON(body *io.ReadCloser, into any) error {
	data, err := io.ReadAll(*body)
	_ = (*body).Close() // It has been read.
	*body = io.NopCloser(bytes.NewReader(data))
	if err != nil {
		return err
	}
	return json.Unmarshal(data, into)
}

func (c *jobClock) note(first map[string]time.Time, repo string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if first[repo].IsZero() {
		first[repo] = time.Now()
	}
}

// waits returns the sorted times from delivery to job.
func (c *jobClock) waits() (times []time.Duration) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for repo, delivered := range c.delivered {
		if handed, was := c.handed[repo]; was {
			times = append(times, handed.Sub(delivered))
		}
	}
	slices.Sort(times)
	return times
}

// fleet is one server with many agents, each of which has a few repositories.
type fleet struct {
	server *service
	clock  *jobClock
	agents []*agent
	// repos are in an order in which neighbours have different agents.
	repos []*world
}

func newFleet(b *testing.B) *fleet {
	var names []string
	for i := range *benchAgents {
		names = append(names, fmt.Sprintf("c%03d", i))
	}
	w := quietWorld(b, setup{top: agentsKey(names...)})
	f := &fleet{server: w.service, clock: newJobClock(b, w.service)}
	entries := ""
	for i := range reposPerAgent * len(names) {
		other := w.neighbour(testbed.Files{"web/backend.tf": w.backend("web")})
		other.repo.SetWebhook(f.clock.url+"/webhooks/gitlab", webhookSecret)
		f.repos = append(f.repos, other)
		entries += fmt.Sprintf("  - {match: %s, agent: %s}\n", other.repo.Path(), names[i%len(names)])
	}
	// The lease and the polls are the defaults.
	w.service.configure(withEntries(strings.Replace(w.config(), "lease: 4s\n", "", 1), entries))
	w.service.start()
	agentFile := stubEngineKey(b) + "\nrepos: [{match: infra/**}]\n"
	for _, name := range names {
		a := agentOf(b, name, f.clock.url, agentFile)
		a.start()
		f.agents = append(f.agents, a)
	}
	return f
}

// BenchmarkManyAgents runs 50 agents and 200 repositories on one server. It measures
// the server while all is idle, and while each repository gets a request. Run it with -benchtime 1x.
func BenchmarkManyAgents(b *testing.B) {
	needProc(b)
	for b.Loop() {
		f := newFleet(b)
		atStart, _ := f.server.cpuTime()
		time.Sleep(idleTime)
		afterIdle, gitBefore := f.server.cpuTime()
		idleMiB := f.server.peakMiB()

		var requests []*request
		began := time.Now()
		for i, w := range f.repos {
			time.Sleep(time.Until(began.Add(time.Duration(i) * *benchPause)))
			requests = append(requests, w.open(change([]string{"web"}, "1")))
		}
		for _, r := range requests {
			r.planned("1 to add")
		}
		atEnd, git := f.server.cpuTime()
		waits := f.clock.waits()
		if len(waits) != len(requests) {
			b.Fatalf("%d of %d requests were seen to go from a delivery to an agent", len(waits), len(requests))
		}
		agentMiB := 0.0
		for _, a := range f.agents {
			agentMiB = max(agentMiB, a.peakMiB())
		}

		b.Logf("%d agents, %d repositories, planned in %.0f s",
			len(f.agents), len(f.repos), time.Since(began).Seconds())
		b.ReportMetric(0, "ns/op")
		b.ReportMetric(100*(afterIdle-atStart).Seconds()/idleTime.Seconds(), "idle-%-of-core")
		b.ReportMetric(idleMiB, "idle-MiB")
		b.ReportMetric((atEnd - afterIdle).Seconds(), "server-CPU-s")
		b.ReportMetric((git - gitBefore).Seconds(), "server-git-CPU-s")
		b.ReportMetric(f.server.peakMiB(), "server-MiB")
		b.ReportMetric(agentMiB, "agent-MiB")
		b.ReportMetric(median(waits), "to-job-ms")
		b.ReportMetric(float64(waits[len(waits)*99/100].Milliseconds()), "to-job-p99-ms")
	}
}
