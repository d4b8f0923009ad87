package e2e

import (
	"cmp"
	"fmt"
	"maps"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/planwarden/planwarden/internal/testbed"
	"github.com/planwarden/planwarden/internal/testbed/chat"
	"github.com/planwarden/planwarden/internal/testbed/httpstate"
	"github.com/planwarden/planwarden/internal/testbed/itop"
	"github.com/planwarden/planwarden/internal/testbed/redis"
)

const (
	webhookSecret = "CANARY-webhook-secret"
	secretKey     = "CANARY-secret-key-of-32-characters-or-more"
)

// setup is how a test's world differs from the usual one.
type setup struct {
	// forge defaults to the fake GitLab.
	forge string
	// roots names the roots on main. Each has a remote state of its own, and no resources yet.
	roots []string
	// files are further files on main.
	files     testbed.Files
	approvals int
	embedded  bool
	noITop    bool
	// top and repo are further lines of YAML, for the top level and for the repository's entry.
	top, repo string
}

// world is a repository, a planwarden that serves it, and all that planwarden talks to.
type world struct {
	t        testing.TB
	setup    setup
	forge    testbed.Forge
	repo     testbed.Repo
	states   *httpstate.Server
	stateURL string
	redis    *redis.Server
	itop     *itop.Server
	chat     *chat.Server
	service  *service
	branches int
}

// newWorld returns a world whose service is running and gets deliveries.
func newWorld(t testing.TB, s setup) *world {
	t.Helper()
	w := quietWorld(t, s)
	w.service.start()
	return w
}

// quietWorld is newWorld before the service's first start.
func quietWorld(t testing.TB, s setup) *world {
	t.Helper()
	w := &world{
		t: t, setup: s, forge: newForge(t, cmp.Or(s.forge, onGitLab)), states: httpstate.New(), itop: itop.New(t),
		chat: chat.New(t),
	}
	states := httptest.NewServer(w.states)
	t.Cleanup(states.Close)
	w.stateURL = states.URL
	if !s.embedded {
		w.redis = redis.Start(t)
	}
	files := testbed.Files{"README.md": "Infrastructure\n"}
	for _, root := range s.roots {
		files[root+"/backend.tf"] = w.backend(root)
	}
	maps.Copy(files, s.files)
	w.repo = w.forge.NewRepo(t, files)
	w.service = newService(t)
	w.service.configure(w.config())
	w.listen()
	return w
}

// listen sends the repository's deliveries to the service, and deafen sends them nowhere.
func (w *world) listen() {
	w.repo.SetWebhook(w.service.url("/webhooks/"+w.forge.Kind()), webhookSecret)
}
func (w *world) deafen() { w.repo.SetWebhook("", "") }

func (w *world) config() string {
	yaml := fmt.Sprintf(`lease: 4s
forges:
  %s: {url: %q, token: %q, webhook_secret: %s}
repos:
  - match: %s
    approvals: %d
    %s
chat:
  - {kind: slack, url: %q}
  - {kind: mattermost, url: %q}
  - {kind: webhook, url: %q, secret: %s}
%s
`, w.forge.Kind(), w.forge.URL(), w.forge.Token(testbed.Bot), webhookSecret,
		w.repo.Path(), w.setup.approvals, strings.ReplaceAll(w.setup.repo, "\n", "\n    "),
		w.chat.URL("slack"), w.chat.URL("mattermost"), w.chat.URL("webhook"), chat.Secret, w.setup.top)
	if w.redis != nil {
		yaml += fmt.Sprintf("redis_url: %q\nsecret_key: %s\n", w.redis.URL(), secretKey)
	}
	if !w.setup.noITop {
		yaml += fmt.Sprintf("itop: {url: %q, user: %s, password: %s, org: %s}\n",
			w.itop.URL(), itop.User, itop.Password, itop.Org)
	}
	return yaml
}

// backend returns the block that keeps a state under a name.
func (w *world) backend(name string) string { return httpstate.Backend(w.stateURL, name) }

// live maps the addresses in a state to their inputs.
func (w *world) live(name string) map[string]string {
	w.t.Helper()
	inputs, err := w.states.Inputs(name)
	must(w.t, err)
	return inputs
}

// wantLive fails unless a state holds exactly these resources, as "NAME=INPUT".
func (w *world) wantLive(name string, want ...string) {
	w.t.Helper()
	var got []string
	for address, input := range w.live(name) {
		got = append(got, strings.TrimPrefix(address, "terraform_data.")+"="+input)
	}
	slices.Sort(got)
	if !slices.Equal(got, slices.Sorted(slices.Values(want))) {
		w.t.Fatalf("the state %s holds %q, want %q", name, got, want)
	}
}

// heard waits until each kind of chat has a message that holds all the words.
func (w *world) heard(words ...string) {
	w.t.Helper()
	for _, kind := range []string{"slack", "mattermost", "webhook"} {
		eventually(w.t, fmt.Sprintf("%s to hear %q", kind, words), func() bool {
			return slices.ContainsFunc(w.chat.Messages(),
				func(m chat.Message) bool { return m.Kind == kind && holds(m.Text, words...) })
		})
	}
}

// vm stands in for a VM: a new input updates it, and a new image replaces it.
// Each script runs as it is created, and its failure fails the apply.
func vm(name, input, image string, scripts ...string) string {
	hcl := fmt.Sprintf("resource \"terraform_data\" %q {\n  input            = %q\n  triggers_replace = %q\n",
		name, input, image)
	for _, script := range scripts {
		hcl += fmt.Sprintf("  provisioner \"local-exec\" {\n    command = %q\n  }\n", script)
	}
	return hcl + "}\n"
}
