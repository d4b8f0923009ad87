package forge_test

import (
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/planwarden/planwarden/internal/forge"
	"github.com/planwarden/planwarden/internal/forge/gitea"
	"github.com/planwarden/planwarden/internal/forge/github"
	"github.com/planwarden/planwarden/internal/forge/gitlab"
	"github.com/planwarden/planwarden/internal/testbed"
	giteabed "github.com/planwarden/planwarden/internal/testbed/gitea"
	githubbed "github.com/planwarden/planwarden/internal/testbed/github"
	gitlabbed "github.com/planwarden/planwarden/internal/testbed/gitlab"
)

const secret = "webhook-secret"

var adapters = map[string]func(forge.Options) (forge.Forge, error){
	"gitlab": gitlab.New, "github": github.New, "gitea": gitea.New,
}

// TestContract holds every adapter to the same promises.
func TestContract(t *testing.T) {
	t.Parallel()
	servers := map[string]func(*testing.T) testbed.Forge{
		"gitea":  func(t *testing.T) testbed.Forge { return giteabed.New(t) },
		"gitlab": func(t *testing.T) testbed.Forge { return gitlabbed.New(t) },
		"github": func(t *testing.T) testbed.Forge { return githubbed.New(t) },
	}
	servers["github app"] = servers["github"]
	promises := map[string]func(*testing.T, scene){
		"repositories": repositories, "rights": rights, "issues": issues,
		"requests": requests, "forks": forks, "approvals": approvals,
		"comments": comments, "edits": edits, "long lists": longLists,
		"statuses": statuses, "mergeability": mergeability, "webhook requests": webhookRequests,
		"stacks": stacks, "line comments": lineComments, "early push": earlyPush,
		"polling": polling, "habits": habits, "merging": merging, "renaming": renaming, "setting up": settingUp,
		"detours": detours,
	}
	for kind, start := range servers {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			server := start(t)
			// The promises mostly wait, so they all run at once, however few the cores.
			var running sync.WaitGroup
			for name, promise := range promises {
				running.Go(func() {
					t.Run(name, func(t *testing.T) { promise(t, newScene(t, server, kind == "github app")) })
				})
			}
			running.Wait()
		})
	}
}

func newScene(t *testing.T, server testbed.Forge, asApp bool) scene {
	s := scene{t: t, server: server, repo: server.NewRepo(t, nil), login: testbed.Bot}
	s.options = forge.Options{URL: server.URL(), Token: server.Token(testbed.Bot), WebhookSecret: secret}
	if asApp {
		s.options.Token, s.options.AppID, s.options.AppKey, s.login = "", githubbed.AppID, githubbed.AppKey(),
			githubbed.AppBot
	}
	s.bot = must(adapters[server.Kind()](s.options))(t)
	return s
}

// scene is a new repository, and the adapter with the bot's token.
type scene struct {
	t      *testing.T
	server testbed.Forge
	repo   testbed.Repo
	bot    forge.Forge
	// options are what bot was made from, and login is whom it writes as.
	options forge.Options
	login   string
}

func (s scene) as(login string) forge.Forge {
	return must(adapters[s.server.Kind()](forge.Options{
		URL: s.server.URL(), Token: s.server.Token(login), WebhookSecret: secret,
	}))(s.t)
}

// user returns an account as comments and requests name it, where GitLab does not mark a bot.
func (s scene) user(login string) forge.User {
	adapter := s.bot
	if login != s.login {
		adapter = s.as(login)
	}
	self := must(adapter.Self(s.t.Context()))(s.t)
	return forge.User{ID: self.ID, Login: self.Login, Bot: self.Bot && s.server.Kind() != "gitlab"}
}

// open opens a request by the author from the branch "change".
func (s scene) open() forge.Request {
	s.repo.Push(testbed.Author, "change", testbed.Files{"main.tf": "# second\n"})
	return s.read(s.repo.Open(testbed.Author, "change", "main", "Grow web01"))
}

func (s scene) read(number int64) forge.Request {
	return must(s.bot.Request(s.t.Context(), s.repo.Path(), number))(s.t)
}

func must[T any](value T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

// eventually is equal for what a forge works out in the background.
func eventually[T any](t *testing.T, what string, get func() T, want T) {
	t.Helper()
	for deadline := time.Now().Add(90 * time.Second); time.Now().Before(deadline); time.Sleep(100 * time.Millisecond) {
		if cmp.Equal(want, get(), cmpopts.EquateEmpty()) {
			return
		}
	}
	equal(t, what, get(), want)
}

// tick lets a forge's clock, which may count in whole seconds, move on.
func tick() { time.Sleep(1100 * time.Millisecond) }

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (s scene) remote(r forge.Request) forge.Remote {
	return must(s.bot.Remote(s.t.Context(), r.Repo, r.Number))(s.t)
}
