package e2e

import (
	"cmp"
	"flag"
	"fmt"
	"math/rand/v2"
	"net/http/httptest"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/planwarden/planwarden/internal/testbed"
	"github.com/planwarden/planwarden/internal/testbed/httpstate"
	"github.com/planwarden/planwarden/internal/testbed/itop"
)

var (
	soakFaults = flag.Int("soak.faults", 18, "how many faults TestSoak causes in all")
	soakSeed   = flag.Uint64("soak.seed", 1, "the seed of TestSoak's choices")
)

var soakRoots = []string{"a", "b"}

// soakLayout says which processes a soak has. Without the embedded store, it has two replicas.
type soakLayout struct{ embedded, agents bool }

// soakLayouts each get an equal share of the faults.
var soakLayouts = map[string]soakLayout{
	"two replicas on Redis": {},
	"the embedded store":    {embedded: true},
	"a pool of two agents":  {agents: true},
}

// soak takes merge requests through plan, approval and apply in rounds, while things break at random.
type soak struct {
	*world
	dice       *rand.Rand
	courier    *courier
	witness    *witness
	witnessURL string
	outages    []outage
	// pool is empty where the replicas plan and apply.
	pool []*member
	// orphans are the runners that have outlived their replica or agent.
	orphans []int
	// stranded is true once an apply has been left to end as unknown. The first that can be, is.
	stranded bool
	// left is how many faults are still to be caused.
	left int
	// diary is the round's, and struck and outcomes count for the whole soak.
	diary            []string
	struck, outcomes map[string]int
}

// errand is one merge request of a round. Its token is what it writes into its root's VM.
type errand struct {
	*request
	root, token     string
	approved, fails bool
	// replaces is true when the plan that was shown at the command destroyed the VM first.
	replaces bool
	command  int64
	// unknown is true while the reply calls the outcome unknown, and wasUnknown from then on.
	unknown, wasUnknown bool
}

func TestSoak(t *testing.T) {
	t.Parallel()
	if runtime.GOOS != "linux" {
		t.Skip("finds the engines through /proc")
	}
	testbed.Tool(t, "curl")
	for name, layout := range soakLayouts {
		t.Run(name, func(t *testing.T) {
			if layout.agents {
				testbed.Costly(t)
			}
			t.Parallel()
			s := newSoak(t, layout)
			for round := 1; s.left > 0; round++ {
				s.round(round)
			}
			t.Logf("faults: %v\noutcomes: %v", s.struck, s.outcomes)
		})
	}
}

func newSoak(t *testing.T, layout soakLayout) *soak {
	s := &soak{
		dice:    rand.New(rand.NewPCG(*soakSeed, uint64(len(t.Name())))),
		left:    (*soakFaults-1)/len(soakLayouts) + 1,
		courier: &courier{}, witness: &witness{states: httpstate.New()}, struck: map[string]int{},
		outcomes: map[string]int{},
	}
	s.witness.notes()
	witness, courier := httptest.NewServer(s.witness), httptest.NewServer(s.courier)
	t.Cleanup(witness.Close)
	t.Cleanup(courier.Close)
	s.witnessURL = witness.URL
	files := testbed.Files{}
	for _, root := range soakRoots {
		files[root+"/backend.tf"] = httpstate.Backend(witness.URL, root)
	}
	wanted := setup{files: files, approvals: 1, embedded: layout.embedded, top: "poll: 2s"}
	if layout.agents {
		wanted = throughAgent(wanted)
	}
	s.world = quietWorld(t, wanted)
	s.states, s.courier.replicas = s.witness.states, []*service{s.service}
	if !layout.embedded {
		s.courier.replicas = append(s.courier.replicas, newService(t))
	}
	for _, replica := range s.courier.replicas {
		replica.configure(strings.Replace(s.config(), "lease: 4s", "lease: 2s", 1))
		replica.start()
	}
	if layout.agents {
		s.startPool(t)
	}
	s.repo.SetWebhook(courier.URL+"/webhooks/gitlab", webhookSecret)
	s.deploy(testbed.Files{"a/main.tf": vm("vm", "first", "first"), "b/main.tf": vm("vm", "first", "first")})
	s.witness.notes()
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("seed %d; the last round's faults:\n%s", *soakSeed, strings.Join(s.diary, "\n"))
		}
	})
	return s
}

func (s *soak) newErrand(token string) *errand {
	e := &errand{
		root: soakRoots[s.dice.IntN(len(soakRoots))], token: token, approved: s.dice.IntN(5) > 0,
		fails: s.dice.IntN(3) == 0,
	}
	image, step := token, func(name string) string {
		return fmt.Sprintf("%s%s/step/%s/%s; sleep 0.6", curl, s.witnessURL, name, token)
	}
	if !e.fails && s.dice.IntN(4) == 0 {
		image = "first" // An update in place, unless an earlier round has replaced the VM.
	}
	hcl := vm("vm", token, image, fmt.Sprintf("%s; %t", step("create"), !e.fails))
	hcl = strings.TrimSuffix(hcl, "}\n") + fmt.Sprintf("  provisioner \"local-exec\" {\n    when    = destroy\n"+
		"    command = %q\n  }\n}\n", step("destroy"))
	e.request = s.open(testbed.Files{e.root + "/main.tf": hcl})
	return e
}

// text returns the bot's comment of a name, or "".
func (e *errand) text(name string) string {
	found := e.ours(name)
	if len(found) > 1 {
		e.t.Fatalf("the bot wrote %d comments as %s on request %d", len(found), name, e.number)
	}
	if len(found) == 0 {
		return ""
	}
	return found[0].Body
}

func (e *errand) answer() string { return e.text(fmt.Sprint("reply:", e.command)) }

// advance does what the request's people would do next, and reports whether it has an outcome.
func (e *errand) advance() bool {
	if summary := e.text("summary"); e.command == 0 && holds(summary, e.token) {
		if e.approved {
			e.approve(testbed.Reviewer)
		}
		confirm := confirmationOf.FindString(summary)
		e.replaces, e.command = confirm != "", e.say(testbed.Operator, cmp.Or(confirm, "/apply"))
	}
	heading, _, _ := strings.Cut(e.answer(), "\n")
	e.unknown = holds(heading, "unknown")
	e.wasUnknown = e.wasUnknown || e.unknown
	return heading != "" && !holds(heading, "⏳") && !e.unknown
}

// round causes some ten faults while three requests go their way, and checks how all has ended.
func (s *soak) round(n int) {
	s.diary = nil
	faults, floor := s.faults(), max(s.left-8, 0)
	grave := slices.DeleteFunc(slices.Clone(faults), func(f fault) bool {
		return !holds(f.subject, "replica") && !holds(f.subject, "agent") && f.subject != "redis"
	})
	var errands []*errand
	for i := range 3 {
		errands = append(errands, s.newErrand(fmt.Sprintf("round-%d-%d-", n, i)))
	}
	// In every third round, the next of the forge, iTop, chat and Redis is down for a minute.
	if long := n/3 - 1; n%3 == 0 && long < 4 {
		s.strike(faults[long], time.Minute)
	}
	next, limit := time.Now(), time.Now().Add(time.Minute+2*deadline)
	for busy := true; busy; time.Sleep(50 * time.Millisecond) {
		busy = false
		for _, e := range errands {
			busy = !e.advance() || busy
		}
		lasting := time.Duration(s.dice.IntN(4000)) * time.Millisecond
		switch stirred := s.witness.stirred.Swap(false); {
		case !busy:
		case stirred && (!s.stranded || s.left > 0 && s.dice.IntN(6) == 0) && s.strand(errands):
			s.stranded = true
		case stirred && s.left > 0 && s.dice.IntN(3) == 0:
			// Chance alone would seldom hit a running engine.
			s.strike(grave[s.dice.IntN(len(grave))], lasting)
		case s.left > floor && time.Now().After(next):
			s.strike(faults[s.dice.IntN(len(faults))], lasting)
			next = time.Now().Add(time.Duration(s.dice.IntN(1500)) * time.Millisecond)
		}
		s.repairDue()
		if busy = busy || len(s.outages) > 0; time.Now().After(limit) {
			s.t.Fatalf("round %d does not end", n)
		}
	}
	s.verify(errands)
	for _, e := range errands {
		s.tidy(e)
	}
	for _, root := range soakRoots {
		if s.states.Locked(root) {
			s.t.Fatalf("the state of %s is locked, and no reply says so", root)
		}
	}
}

func (s *soak) verify(errands []*errand) {
	applies, overlaps, steps := s.witness.notes()
	if len(overlaps) > 0 {
		s.t.Fatalf("applies overlapped: %v", overlaps)
	}
	started := map[string]int{}
	for _, e := range errands {
		heading, _, _ := strings.Cut(e.answer(), "\n")
		applied, refused := holds(heading, "Applied"), holds(heading, "refused")
		destroyed, created := steps["destroy/"+e.token], steps["create/"+e.token]
		live := s.live(e.root)["terraform_data.vm"] == e.token && !holds(string(s.states.State(e.root)), "tainted")
		switch s.outcomes[strings.TrimPrefix(heading, "### ")]++; {
		case destroyed > 1 || created > 1:
			s.t.Fatalf("%s was applied twice", e.token)
		case !e.approved && !refused:
			s.t.Fatalf("%s was not approved, and got %q", e.token, heading)
		case refused && (live || destroyed+created > 0), applied && (!live || e.replaces && created == 0),
			live && !applied && !holds(heading, "interrupted"):
			s.t.Fatalf("%s got %q; live: %t, destroyed: %d, created: %d", e.token, heading, live, destroyed, created)
		case !refused:
			started[e.root]++
		}
		if e.wasUnknown {
			s.outcomes["unknown for a while"]++
		}
		s.verifyTicket(e, !applied && (destroyed > 0 || e.replaces && created > 0) || e.replaces && e.wasUnknown)
		s.verifyWords(e, applied, refused)
	}
	for _, root := range soakRoots {
		// Whichever starts first holds the root for the rest of the round.
		if applies[root] > started[root] || started[root] > 1 {
			s.t.Fatalf("%d engines applied to %s, for %d commands that were not refused",
				applies[root], root, started[root])
		}
	}
}

// verifyTicket allows for a ticket without a loss where the engine was not heard of, or died as it began.
func (s *soak) verifyTicket(e *errand, lost bool) {
	want := 0
	if told := holds(e.answer(), "icket"); lost && !told || told && !e.replaces {
		s.t.Fatalf("%s: replaces: %t, lost its VM: %t, and the reply is:\n%s", e.token, e.replaces, lost, e.answer())
	} else if told {
		want = 1
		e.reply(e.command, "I-0")
		s.outcomes["tickets"]++
	}
	name := fmt.Sprintf("(%s!%d)", s.repo.Path(), e.number)
	if got := slices.DeleteFunc(s.itop.Tickets(),
		func(t itop.Ticket) bool { return !holds(t.Title, name) }); len(got) != want {
		s.t.Fatalf("%s has %d tickets, want %d", e.token, len(got), want)
	}
}

func (s *soak) verifyWords(e *errand, applied, refused bool) {
	e.status("plan", "success")
	switch {
	case applied:
		e.status("apply", "success")
		next := "**Next:** merge"
		if !e.replaces && holds(e.summary("| applied |"), "is missing") {
			// An engine that was killed in an earlier round has left the destroyed VM in the state.
			// An update does not bring that VM back.
			next = "For this merge request: merge"
		}
		e.summary("| applied |", next)
	case refused:
		e.status("apply", "pending")
		wantNone(s.t, e.summary(e.token), "| applied |", "The reply to the apply")
	default:
		e.status("apply", "failure")
		e.summary("The reply to the apply")
	}
}

var unlockOf = regexp.MustCompile(`/force-unlock [0-9a-f-]{36} --root \w+`)

// tidy frees the lock that a reply names, and ends the request.
func (s *soak) tidy(e *errand) {
	if unlock := unlockOf.FindString(e.answer()); unlock != "" {
		e.outcome(e.say(testbed.Operator, unlock), "is freed")
		s.outcomes["locks freed"]++
	}
	if holds(e.answer(), "✅ Applied") {
		e.merge()
	} else {
		s.repo.Close(testbed.Author, e.number)
	}
}
