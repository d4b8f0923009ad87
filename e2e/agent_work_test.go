package e2e

import (
	"fmt"
	"maps"
	"net/http/httptest"
	"strings"
	"syscall"
	"testing"

	"github.com/planwarden/planwarden/internal/testbed"
	"github.com/planwarden/planwarden/internal/testbed/corpus"
	"github.com/planwarden/planwarden/internal/testbed/proxmox"
)

// servedWorld returns a world whose agent is connected, and has further lines of YAML for the repository's entry.
func servedWorld(t *testing.T, s setup, repo string) (*world, *agent) {
	w := quietWorld(t, throughAgent(s))
	w.service.configure(patient(w.config()))
	w.service.start()
	a := w.newAgent(repo)
	a.start()
	return w, a
}

func TestAnAgentsHookRunsWhenAFileThatItReadsChanges(t *testing.T) {
	testbed.Costly(t)
	t.Parallel()
	node := newDiary(t)
	hooks := fmt.Sprintf(`hooks:
  - {name: bridge, when: before_apply, reads: [ansible/**], env: {KEY: CANARY-node-key}, command: %q}
  - {name: last, when: after_apply, command: %q}`,
		"echo $KEY; grep vmbr ../ansible/bridge.yml && "+node.script("cat ../ansible/bridge.yml"),
		node.script("echo last"))
	w, _ := servedWorld(t, setup{roots: []string{"web", "db"}, embedded: true, files: testbed.Files{
		".planwarden.yaml":   "roots: [{path: web, hooks: [bridge, last]}, {path: db}]",
		"ansible/bridge.yml": "vmbr0\n",
	}}, hooks)

	// Only the agent's file says that the root depends on this.
	r := w.open(testbed.Files{"ansible/bridge.yml": "a mistake\n"})
	wantNone(t, r.planned("`web`", "1 changed hook", "`bridge`", "`ansible/bridge.yml`"), "`db`")
	r.status("apply", "pending")
	r.outcome(r.say(testbed.Operator, "/apply"), "The hook bridge failed")

	r.push(testbed.Files{
		"ansible/bridge.yml": "vmbr7\n", "web/main.tf": vm("web01", "1", "a", node.script("echo engine")),
	})
	r.planned("1 to add")
	r.applied("/apply")
	r.status("apply", "success")
	if got := node.text(); got != "vmbr7\nengine\nlast\n" {
		t.Errorf("the node got %q", got)
	}
	wantNone(t, w.allSaid(), "CANARY")
	wantNowhereIn(t, w.service.dir, "CANARY-node-key")
}

func TestAnAgentUntaints(t *testing.T) {
	testbed.Costly(t)
	t.Parallel()
	w, _ := servedWorld(t, setup{roots: []string{"web"}, embedded: true}, "")
	r := w.open(testbed.Files{"web/main.tf": vm("web01", "1", "a", "exit 1")})
	r.planned()
	r.outcome(r.say(testbed.Operator, "/apply"), "The apply failed")
	r.summary("comment `/untaint terraform_data.web01`", "--confirm")

	r.outcome(r.say(testbed.Operator, "/untaint terraform_data.web02"), "`/untaint` failed", "web02")
	r.outcome(r.say(testbed.Operator, "/untaint terraform_data.web01"), "is no longer tainted")
	r.status("apply", "success")
	wantNone(t, string(w.states.State("web")), "tainted")
}

func TestAnAgentAsksEachRootsOwnCluster(t *testing.T) {
	testbed.Costly(t)
	t.Parallel()
	d := quietDatacenterWith(t, setup{roots: []string{"web", "dr"}, embedded: true}, "")
	standby := proxmox.New(t, "9.0.3")
	standby.AddStorage(
		proxmox.Storage{Name: "ceph-vm", Content: "images,rootdir", FreeGB: 500},
		proxmox.Storage{Name: "pbs-dr", Content: "backup", FreeGB: 900},
	)
	standby.Put(proxmox.Guest{VMID: 9000, Name: "debian12-tpl"}, proxmox.Guest{VMID: 9001, Name: "debian13-tpl"})
	standby.Put(proxmox.Guest{VMID: 1201, Name: "web01", Running: true})
	d.pve.Put(proxmox.Guest{VMID: 1201, Name: "mail"})
	own := fmt.Sprintf("roots: [{path: dr, proxmox: {url: %q, token: %q, backup_storage: pbs-dr, boot_wait: 1s}}]",
		standby.URL(), standby.AddToken("standby@pve!backup", proxmox.Grants{"/": proxmox.BackingUp}))
	a := agentOf(t, "acme", d.service.url(""), d.setup.top+"\n"+d.entry(own))
	d.setup = throughAgent(setup{})
	d.service.configure(patient(d.config()))
	d.service.start()
	a.start()

	replace := &recording{plan: string(corpus.Load(t, "bpg-clone-source-replace").JSON)}
	r := d.open(d.files("dr", replace))
	r.planned("was running", "backed up to `pbs-dr`")
	r.applied(r.confirm(), "pbs-dr:backup/")
	if len(standby.Archives(1201)) != 1 || len(d.pve.Archives(1201)) != 0 {
		t.Fatalf("the root's cluster has the archives %q, and the other %q",
			standby.Archives(1201), d.pve.Archives(1201))
	}
	d.open(d.files("web", recorded(t, "bpg-vmid-exists"))).planned("taken by the VM `mail`")
}

func TestVMIDsCollideOnlyAmongOneAgentsRepositories(t *testing.T) {
	testbed.Costly(t)
	t.Parallel()
	d := quietDatacenterWith(t, setup{roots: []string{"web"}, embedded: true}, "")
	sibling := d.neighbour(testbed.Files{"app/backend.tf": d.backend("app")})
	stranger := d.neighbour(testbed.Files{"db/backend.tf": d.backend("db")})
	executor := d.setup.top + "\nrepos: [{match: infra/**}]\n"
	d.setup = setup{top: agentsKey("acme", "globex"), repo: "agent: acme"}
	entries := fmt.Sprintf("  - {match: %s, agent: acme}\n  - {match: %s, agent: globex}\n",
		sibling.repo.Path(), stranger.repo.Path())
	d.service.configure(withEntries(patient(d.config()), entries))
	d.service.start()
	agentOf(t, "acme", d.service.url(""), executor).start()
	agentOf(t, "globex", d.service.url(""), executor).start()

	create := recorded(t, "bpg-vmid-exists")
	d.open(d.files("web", create)).planned()
	wantNone(t, stranger.open(d.files("db", create)).planned("Nothing is lost"), "claim", "another repository")
	sibling.open(d.files("app", create)).planned("in another repository on this cluster")
}

func TestAnAgentThatIsStoppedEndsItsApplyAndStartsNoOther(t *testing.T) {
	testbed.Costly(t)
	t.Parallel()
	l := newLatch(t)
	w, a := servedWorld(t, setup{roots: []string{"web", "db"}, embedded: true}, "")
	running := w.open(testbed.Files{"web/main.tf": vm("web01", "1", "a", l.script())})
	running.planned()
	command := running.say(testbed.Operator, "/apply")
	l.reached()

	a.send(syscall.SIGTERM)
	eventually(t, "the agent to drain", func() bool { return holds(a.log(), "waiting for running applies") })
	later := w.open(testbed.Files{"db/main.tf": vm("db01", "1", "a")})
	later.planned("1 to add")
	waiting := later.say(testbed.Operator, "/apply")
	later.reply(waiting, "agent", "acme")
	a.wantRunning()

	l.open()
	running.wantCleanApply(command, l)
	eventually(t, "the agent to end", a.hasEnded)
	if !a.process.ProcessState.Success() {
		t.Errorf("the agent ended with %v", a.process.ProcessState)
	}
	w.wantLive("db")
	a.start()
	later.outcome(waiting, "✅ Applied")
	w.wantLive("db", "db01=1")
}

func TestAnAgentInterruptsAnApplyThatOutlastsItsDrain(t *testing.T) {
	testbed.Costly(t)
	t.Parallel()
	l := newLatch(t)
	w := quietWorld(t, throughAgent(setup{roots: []string{"web"}, embedded: true}))
	w.service.configure(patient(w.config()))
	w.service.start()
	a := agentOf(t, "acme", w.service.url(""), "limits: {drain: 1s}\n"+w.entry(""))
	a.start()
	r := w.open(testbed.Files{"web/main.tf": vm("web01", "1", "a", l.script())})
	r.planned()
	command := r.say(testbed.Operator, "/apply")
	l.reached()

	a.stop()
	wantNone(t, r.outcome(command, "interrupted"), "unknown")
	wantAll(t, string(w.states.State("web")), "web01")
	if w.states.Locked("web") {
		t.Error("the state is still locked")
	}
}

func TestAPoolWorksBehindARoundRobinProxy(t *testing.T) {
	testbed.Costly(t)
	t.Parallel()
	roots := []string{"a", "b", "c", "d"}
	w := quietWorld(t, throughAgent(setup{roots: roots}))
	config := strings.Replace(w.config(), "lease: 4s", "lease: 12s", 1)
	w.service.configure(config)
	w.service.start()
	replicas := []*service{w.service, w.startReplica(config)}
	front := httptest.NewServer(newBalancer(t, replicas...))
	t.Cleanup(front.Close)
	w.repo.SetWebhook(front.URL+"/webhooks/gitlab", webhookSecret)
	one, two := agentOf(t, "acme", front.URL, w.entry("")), agentOf(t, "acme", front.URL, w.entry(""))

	// One member applies what the other has planned.
	one.start()
	r := w.open(change(roots[:1], "first"))
	r.planned()
	one.stop()
	two.start()
	r.applied("/apply")
	w.wantLive("a", "vm=first")
	r.merge()

	// An apply outlives each replica, one of which has its agent's session.
	one.start()
	l := newLatch(t)
	files := change(roots, "second")
	maps.Copy(files, testbed.Files{"b/main.tf": vm("vm", "second", "a", l.script())})
	r = w.open(files)
	r.planned("3 to add")
	command := r.say(testbed.Operator, "/apply")
	l.reached()
	for _, replica := range replicas {
		replica.kill()
		replica.start()
	}
	l.open()
	r.wantCleanApply(command, l)
	for _, root := range roots {
		w.wantLive(root, "vm=second")
	}
}
