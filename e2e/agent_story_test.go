package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/planwarden/planwarden/internal/testbed"
	"github.com/planwarden/planwarden/internal/testbed/httpstate"
)

// hoster is one server for several customers. All have their cluster and their states at the same addresses.
type hoster struct {
	*world
	t                *testing.T
	out              wayOut
	cluster, backend string
}

// newHoster starts a server with a repository for each of some agents, and returns the worlds of those.
func newHoster(t *testing.T, approvals int, agents ...string) (*hoster, []*world) {
	w := quietWorld(t,
		setup{approvals: approvals, embedded: true, top: agentsKey(agents...), repo: "agent: " + agents[0]})
	worlds, entries := []*world{w}, ""
	for _, name := range agents[1:] {
		other := w.neighbour(nil)
		worlds = append(worlds, other)
		entries += fmt.Sprintf("  - {match: %s, agent: %s, approvals: %d}\n", other.repo.Path(), name, approvals)
	}
	w.service.configure(withEntries(patient(w.config()), entries))
	w.service.start()
	h := &hoster{world: w, t: t, out: newWayOut(t, w.service), cluster: privateAddress(t), backend: privateAddress(t)}
	return h, worlds
}

// neighbour returns the world of another repository, whose deliveries go to the same service.
func (w *world) neighbour(files testbed.Files) *world {
	other := *w
	if files == nil {
		files = testbed.Files{"README.md": "Infrastructure\n"}
	}
	other.repo = w.forge.NewRepo(w.t, files)
	other.listen()
	return &other
}

// withEntries adds to the `repos` of a server's file.
func withEntries(config, entries string) string {
	return strings.Replace(config, "repos:\n", "repos:\n"+entries, 1)
}

// patient gives a server's file a lease that an agent on a busy machine does not miss.
func patient(config string) string { return strings.Replace(config, "lease: 4s", "lease: 30s", 1) }

// customer makes a lab of one of the hoster's worlds. Its agent has all its settings, and
// runs in a network namespace. Unless hook is nil, each apply waits for that before its engine starts.
func (h *hoster) customer(name string, w *world, s labSetup, hook *latch) (*lab, *agent) {
	w.states = httpstate.New()
	l := quietLab(h.t, s, w)
	hosts := map[string]string{h.cluster: l.pve.URL(), h.backend: serveScripts(h.t, l.states.ServeHTTP)}
	if l.playerURL != "" {
		hosts[hostOf(h.t, l.playerURL)] = l.playerURL
	}
	l.code[labRoot+"/backend.tf"] = httpstate.Backend("http://"+h.backend, labRoot)
	l.code[".planwarden.yaml"] = "roots: [{path: '*', lock: cluster}]\n"
	if hook != nil {
		hosts[hostOf(h.t, hook.url)] = hook.url
		l.code[".planwarden.yaml"] = "roots: [{path: '*', lock: cluster, hooks: [wait]}]\n"
		l.setup.repo += fmt.Sprintf("\nhooks: [{name: wait, when: before_apply, command: %q}]", hook.script())
	}
	l.repo.Push(testbed.Operator, "main", l.code)

	caFile := filepath.Join(h.t.TempDir(), "ca.pem")
	must(h.t, os.WriteFile(caFile, append([]byte(contentOf(l.pve.CAFile())), h.out.caPEM...), 0o600))
	cluster := "https://" + h.cluster
	moved := strings.NewReplacer(l.pve.CAFile(), caFile, l.pve.URL(), cluster, l.wire.clusterURL, cluster)
	a := agentOf(h.t, name, "https://"+publicName, moved.Replace(l.setup.top+l.entry(l.setup.repo)))
	a.isolate(h.out, hosts)
	a.start()
	return l, a
}

// allSaid returns all that was written on the world's requests and in their statuses.
func (w *world) allSaid() (text string) {
	for _, r := range w.repo.Requests() {
		text += fmt.Sprintln(w.repo.Comments(r.Number), w.repo.Statuses(w.repo.Head(r.Number)))
	}
	return text
}

// Both customers have the same cluster address, state address, VMID and lock group.
// One holds its locks in an apply, from before the other's push until after that one's restore.
func TestWithProvidersTwoCustomersHaveTheSameAddresses(t *testing.T) {
	t.Parallel()
	h, worlds := newHoster(t, 1, "acme", "globex")
	hook := newLatch(t)
	acme, acmesAgent := h.customer("acme", worlds[0], labSetup{borrows: "uefi-clone"}, nil)
	globex, globexsAgent := h.customer("globex", worlds[1], labSetup{borrows: "incident"}, hook)

	held, confirm := globex.upgrade()
	command := held.say(testbed.Operator, confirm)
	hook.reached()
	aFailedReplaceIsRestored(acme)
	globex.wantOriginal(globex.VMID)

	hook.open()
	held.outcome(command, " Applied")
	held.status("apply", "success")
	if g := globex.guest(globex.VMID); len(g.Data) > 0 || !g.Running {
		t.Fatalf("the replacement is %+v", g)
	}
	acme.wantOriginal(acme.VMID)
	acme.wantBackups(acme.VMID, 1)
	globex.wantBackups(globex.VMID, 1)

	signs := []string{"another repository", "claims the same", "held by"}
	wantNone(t, acme.allSaid()+acme.ticket()+acmesAgent.log(), append(signs, globex.repo.Path(), "globex")...)
	wantNone(t, globex.allSaid()+globexsAgent.log(), append(signs, acme.repo.Path(), "acme", "I-000001")...)
	secrets := regexp.MustCompile(`@pve!\w+=([\w-]+)`).FindAllStringSubmatch(contentOf(acmesAgent.file()), -1)
	if len(secrets) == 0 {
		t.Fatal("the agent's file has no token of the cluster")
	}
	for _, secret := range secrets {
		wantNowhereIn(t, h.service.dir, secret[1])
	}
}

func TestWithProvidersThroughAnAgent(t *testing.T) {
	testbed.Costly(t)
	t.Parallel()
	for _, story := range []struct {
		labSetup
		tell func(*lab)
	}{
		{labSetup{borrows: "container", example: "bpg-container"}, aFailedReplaceIsRestored},
		{labSetup{borrows: "half-made", approvals: 1}, aHalfMadeReplacementIsOverwritten},
		{labSetup{borrows: "incident", approvals: 1}, anIncidentAfterTheMerge},
		{labSetup{borrows: "by-hand"}, aGuestIsRestoredByHandFirst},
		{labSetup{borrows: "may-not-restore", mayNotRestore: true}, theTokenMayNotRestore},
		{labSetup{borrows: "may-not-clone"}, aTemplateIsOutsideThePool},
	} {
		t.Run(story.borrows, func(t *testing.T) {
			t.Parallel()
			h, worlds := newHoster(t, story.approvals, "acme")
			l, _ := h.customer("acme", worlds[0], story.labSetup, nil)
			story.tell(l)
		})
	}
}
