package e2e

import (
	"cmp"
	"encoding/json"
	"fmt"
	"html"
	"maps"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/planwarden/planwarden/internal/testbed"
	"github.com/planwarden/planwarden/internal/testbed/providers"
	"github.com/planwarden/planwarden/internal/testbed/proxmox"
)

// labRoot is the one root of a lab.
const labRoot = "guests"

// labSetup is how a lab differs from the usual one.
type labSetup struct {
	// example names one of providers.Examples. It defaults to bpg's VM.
	example string
	// count, unless 0, makes that many of bpg's VM, with rising VMIDs.
	count     int
	approvals int
	// mayNotRestore leaves planwarden's token without the roles for restores.
	mayNotRestore bool
	// redis keeps the records there. The embedded store costs a test less.
	redis bool
	// recorded has the story replayed where the providers are not installed. Otherwise it is skipped there.
	recorded bool
	// borrows, unless empty, names the story of TestWithProviders whose tape is replayed.
	borrows string
}

// lab is a world in which a real provider has made guests on the fake cluster, and people have written to them.
// All tokens have the roles that the manual gives.
type lab struct {
	*world
	providers.Example
	t    *testing.T
	pve  *proxmox.Server
	wire *tripwire
	// tape names the story's, and playerURL is where the script that replays or records it calls the test.
	tape, playerURL string
	// code is what main has.
	code  testbed.Files
	vmids []int
	// originals are the guests as they were before the story, by VMID.
	originals map[int]proxmox.Guest
}

func newLab(t *testing.T, s labSetup) *lab {
	t.Helper()
	if !s.recorded {
		providers.Mirror(t) // It may skip the test.
	}
	l := quietLab(t, s, quietWorld(t, setup{approvals: s.approvals, embedded: !s.redis}))
	l.service.configure(l.config())
	l.service.start()
	return l
}

// quietLab makes a lab of a world. It leaves its settings in the world's setup, and the service alone.
func quietLab(t *testing.T, s labSetup, w *world) *lab {
	t.Helper()
	replayed := (s.recorded || s.borrows != "") && !providers.Wanted() && !*recordTapes
	if !replayed {
		providers.Mirror(t)
	}
	l := &lab{t: t, Example: providers.Examples[0], pve: providers.NewCluster(t), originals: map[int]proxmox.Guest{}}
	for _, example := range providers.Examples {
		if example.Name == s.example {
			l.Example = example
		}
	}
	for i := range max(s.count, 1) {
		l.vmids = append(l.vmids, l.VMID+i)
	}
	l.world = w
	l.tape = cmp.Or(s.borrows, path.Base(t.Name()))
	l.wire = newTripwire(l)
	tokens := l.configure(s)
	l.writeCode(s.count)
	l.repo.Push(testbed.Operator, "main", l.code)
	if replayed {
		l.replayEngine()
	} else {
		l.createGuests(tokens["apply"])
	}
	if *recordTapes && s.recorded {
		l.recordEngine()
	}
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("the cluster denied: %q\nthe tickets: %+v", l.pve.Denied(), l.itop.Tickets())
		}
	})

	for _, vmid := range l.vmids {
		g := l.guest(vmid)
		for _, slot := range l.Slots {
			g.Data[slot] = fmt.Sprintf("the data of %s of %d", slot, vmid)
		}
		l.pve.Put(g)
		l.originals[vmid] = g
	}
	return l
}

// configure returns the tokens that it has made, by their names.
func (l *lab) configure(s labSetup) map[string]string {
	roles := []string{proxmox.OwnRoles, proxmox.EngineRoles, l.Provider.Roles}
	if !s.mayNotRestore {
		roles = append(roles, proxmox.RestoreRoles)
	}
	tokens := l.pve.DocumentedTokens(l.t, roles...)
	env := func(token string) []byte {
		variables := providers.Env(l.pve, token)
		delete(variables, "SSL_CERT_FILE") // ca_file does that.
		text, err := json.Marshal(variables)
		must(l.t, err)
		return text
	}
	l.setup.top = fmt.Sprintf("ca_file: %s\nproxmox: {url: %q, token: %q, backup_storage: pbs-local}\n",
		l.pve.CAFile(), l.wire.clusterURL, tokens["backup"])
	l.setup.repo = fmt.Sprintf("env: %s\napply_env: %s\n", env(tokens["plan"]), env(tokens["apply"]))
	if providers.Wanted() {
		file := filepath.Join(l.t.TempDir(), "tofurc")
		const text = "provider_installation {\n  filesystem_mirror { path = %q }\n}\n"
		must(l.t, os.WriteFile(file, fmt.Appendf(nil, text, providers.Mirror(l.t)), 0o600))
		l.setup.repo += fmt.Sprintf("files: {~/.tofurc: %q}", file)
	}
	return tokens
}

// createGuests applies the code of main with the real provider, as people did before they had planwarden.
func (l *lab) createGuests(token string) {
	files := testbed.Files{}
	for name, text := range l.code {
		files[filepath.Base(name)] = text
	}
	providers.NewRoot(l.t, l.pve, files).Must(token, "apply", "-auto-approve")
}

func (l *lab) writeCode(count int) {
	l.code = testbed.Files{labRoot + "/backend.tf": l.wire.backend}
	for name, text := range l.Files() {
		if count > 0 {
			text = strings.NewReplacer(
				"vm_id     = 1201", fmt.Sprintf("count     = %d\n  vm_id     = 1201 + count.index", count),
				"web01", "web0${count.index + 1}",
				"10.20.0.121", "10.20.0.${121 + count.index}",
				"size         = 100", "size         = 10",
			).Replace(text)
		}
		l.code[labRoot+"/"+name] = text
	}
}

// edited returns the change that replaces a text in the variables of main.
func (l *lab) edited(from, to string) testbed.Files {
	const file = labRoot + "/variables.tf"
	return testbed.Files{file: strings.Replace(l.code[file], from, to, 1)}
}

// openHarmless opens a request that plans the code of main, to which it adds only a comment.
func (l *lab) openHarmless() *request { return l.open(l.edited("\n", " # MiB\n")) }

// upgrade opens a request that replaces each guest, and has it approved. It returns the command that applies it.
func (l *lab) upgrade() (r *request, confirm string) {
	l.t.Helper()
	r = l.open(l.edited("default = 12", "default = 13"))
	confirm = r.confirm()
	if l.setup.approvals > 0 {
		r.approve(testbed.Reviewer)
	}
	return r, confirm
}

// failUpgrade applies an upgrade in which a step fails for one guest.
// It returns once the ticket is open and the root has been planned again.
func (l *lab) failUpgrade(step proxmox.Step, vmid int) *request {
	l.t.Helper()
	r, confirm := l.upgrade()
	l.pve.Fail(step, vmid, "no space left on device")
	command := r.say(testbed.Operator, confirm)
	r.outcome(command, "The apply failed")
	r.reply(command, "I-000001")
	l.pve.Fail(step, vmid, "")
	if g, exists := l.pve.Guest(vmid); len(g.Data) > 0 || exists != (step == proxmox.Starting) {
		l.t.Fatalf("after the failure there is %+v", g)
	}
	r.await("summary", "a new plan", func(body string) bool {
		offered := confirmationOf.FindString(body)
		return offered != "" && offered != confirm
	})
	return r
}

// ticket returns the description of the only ticket.
func (l *lab) ticket() string {
	l.t.Helper()
	l.wantTickets(1)
	return l.itop.Tickets()[0].Description
}

// commandsIn lists the commands that start with a word, as an operator would copy them from a comment or a ticket.
func commandsIn(text, word string) (commands []string) {
	code := regexp.MustCompile("(?m)(?:^ *|`|<li>|<code>|<pre>)(" + word + "(?: [^`<\n]*)?)(?:$|`|<)")
	for _, match := range code.FindAllStringSubmatch(text, -1) {
		commands = append(commands, html.UnescapeString(match[1]))
	}
	return commands
}

// commandIn returns the first of those commands that holds all the words.
func (l *lab) commandIn(text, word string, words ...string) string {
	l.t.Helper()
	commands := commandsIn(text, word)
	i := slices.IndexFunc(commands, func(command string) bool { return holds(command, words...) })
	if i < 0 {
		l.t.Fatalf("there is no command %s with %q in:\n%s", word, words, text)
	}
	return commands[i]
}

// restored gives a command as the operator, and fails unless all its guests are restored.
func (r *request) restored(command string) string {
	r.t.Helper()
	return r.outcome(r.say(testbed.Operator, command), "Restored")
}

func (l *lab) guest(vmid int) proxmox.Guest {
	l.t.Helper()
	g, exists := l.pve.Guest(vmid)
	if !exists {
		l.t.Fatalf("there is no guest %d", vmid)
	}
	return g
}

var volumeNumber = regexp.MustCompile(`-disk-\d+`)

// wantOriginal fails unless a guest runs in its pool, with the data and the configuration that it had.
func (l *lab) wantOriginal(vmid int) {
	l.t.Helper()
	got, want := l.guest(vmid), l.originals[vmid]
	// A restore numbers the volumes anew.
	sameSetting := func(a, b string) bool {
		return volumeNumber.ReplaceAllString(a, "") == volumeNumber.ReplaceAllString(b, "")
	}
	samePlace := got.Name == want.Name && got.Node == want.Node && got.Pool == want.Pool
	sameData := maps.Equal(got.Data, want.Data)
	if !got.Running || !samePlace || !sameData || !maps.EqualFunc(got.Config, want.Config, sameSetting) {
		l.t.Fatalf("got  %+v\nwant %+v", got, want)
	}
}

// wantAllBack fails unless a request with the earlier code plans no changes, and each guest is as it was.
func (l *lab) wantAllBack(r *request) {
	l.t.Helper()
	wantNone(l.t, r.planned("`"+labRoot+"`", "no changes"), "missing", "--confirm")
	r.status("apply", "success")
	for _, vmid := range l.vmids {
		l.wantOriginal(vmid)
	}
	if l.states.Locked(labRoot) {
		l.t.Fatal("the state is still locked")
	}
	wantNone(l.t, l.service.log()+l.ticket(), "CANARY")
}

func (l *lab) wantBackups(vmid, n int) {
	l.t.Helper()
	if archives := l.pve.Archives(vmid); len(archives) != n {
		l.t.Fatalf("want %d backups of %d, got %q", n, vmid, archives)
	}
}

// awaitPlanAfterRestore waits until an upgrade would replace the guests again, and returns the summary.
func (l *lab) awaitPlanAfterRestore(r *request) string {
	l.t.Helper()
	return r.await("summary", "a plan in which nothing is missing", func(body string) bool {
		return holds(body, "will be destroyed", "--confirm") && !holds(body, "missing")
	})
}

// goBack pushes the earlier code after a restore, and then wants all back.
func (l *lab) goBack(r *request) {
	l.t.Helper()
	l.awaitPlanAfterRestore(r)
	r.push(l.code)
	l.wantAllBack(r)
}

var listItem = regexp.MustCompile(`(?s)<li>(.*?)</li>`)

// stepsUnder returns the commands of the ticket's first list after some words.
func (l *lab) stepsUnder(words string) (commands []string) {
	l.t.Helper()
	wantAll(l.t, l.ticket(), words)
	_, rest, _ := strings.Cut(l.ticket(), words)
	list, _, _ := strings.Cut(rest, "</ul>")
	for _, item := range listItem.FindAllStringSubmatch(list, -1) {
		commands = append(commands, html.UnescapeString(item[1]))
	}
	return commands
}

// asRoot runs one of a ticket's commands on the node that it names.
func (l *lab) asRoot(command string) error {
	_, node, _ := strings.Cut(command, " # on ")
	return l.pve.AsRoot(node, command)
}

// follow does a ticket's steps as they are written, confirms what a reply asks to, and returns the last reply.
func (l *lab) follow(r *request, steps []string) (reply string) {
	l.t.Helper()
	for _, step := range steps {
		if !strings.HasPrefix(step, "/") {
			must(l.t, l.asRoot(step))
			continue
		}
		reply = r.outcome(r.say(testbed.Operator, step))
		if holds(reply, "was refused") {
			reply = r.outcome(r.say(testbed.Operator, l.commandIn(reply, "/restore", "--confirm")), "as root")
		}
	}
	return reply
}
