package intake_test

import (
	"log/slog"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/planwarden/planwarden/bot/intake"
	"github.com/planwarden/planwarden/bot/work"
	"github.com/planwarden/planwarden/internal/config"
	"github.com/planwarden/planwarden/internal/forge"
	"github.com/planwarden/planwarden/internal/forge/github"
	"github.com/planwarden/planwarden/internal/forge/gitlab"
	"github.com/planwarden/planwarden/internal/lifecycle"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/store/queue"
	"github.com/planwarden/planwarden/internal/testbed"
	"github.com/planwarden/planwarden/internal/testbed/fakeforge"
	githubbed "github.com/planwarden/planwarden/internal/testbed/github"
	gitlabbed "github.com/planwarden/planwarden/internal/testbed/gitlab"
	"github.com/planwarden/planwarden/internal/testbed/memory"
)

const (
	poll      = 5 * time.Minute
	repoCount = 8
)

// lastPoll stands in for the metric that the alert about a stalled poll reads.
type lastPoll struct {
	work.Metrics
	at time.Time
}

func (l *lastPoll) Polled(string) { l.at = time.Now() }

func newEnv(f forge.Forge, log *strings.Builder, metrics work.Metrics) *work.Env {
	service := &lifecycle.Service{
		Store: memory.New(), Now: time.Now, Log: slog.New(slog.NewTextHandler(log, nil)),
		Config: &config.Server{
			Forges: map[string]config.Forge{"site": {}}, Poll: poll, Repos: []config.Repo{{Match: "**"}},
		},
		Committed: func(...string) {}, Mark: func() record.Mark { return record.Mark{} },
	}
	return &work.Env{Service: service, Forges: map[string]forge.Forge{"site": f}, Metrics: metrics}
}

func TestThePollLeavesAPartOfTheRateLimit(t *testing.T) {
	onGitHub, onGitLab := githubbed.New(t), gitlabbed.New(t)
	for _, test := range []struct {
		site   testbed.Forge
		server *fakeforge.Server
		open   func(forge.Options) (forge.Forge, error)
		period time.Duration
	}{{onGitHub, onGitHub.Server, github.New, time.Hour}, {onGitLab, onGitLab.Server, gitlab.New, time.Minute}} {
		t.Run(test.site.Kind(), func(t *testing.T) {
			for range repoCount {
				test.site.NewRepo(t, nil)
			}
			synctest.Test(t, func(t *testing.T) {
				test.server.SetQuota(5, test.period)
				f, err := test.open(forge.Options{
					URL: test.site.URL(), Token: test.site.Token(testbed.Bot), Client: test.server.Client(),
				})
				if err != nil {
					t.Fatal(err)
				}
				pollSlowly(t, f, test.server.Repos()[0].ID, test.period)
			})
		})
	}
}

// pollSlowly polls for three periods of a limit that allows three or four repositories in each.
func pollSlowly(t *testing.T, f forge.Forge, repoID int64, period time.Duration) {
	var log strings.Builder
	var polled lastPoll
	env := newEnv(f, &log, &polled)
	began := time.Now()
	var spared time.Time
	for time.Since(began) < 3*period {
		// A new worker has only the store to go by, as another replica would.
		again, err := (&intake.Worker{Env: env}).Poll(t.Context(), queue.Task{Key: "site"})
		if err != nil || again <= 0 || again > poll || !polled.at.Equal(time.Now()) {
			t.Fatalf("a poll asks for the next in %s, was noted at %s, and failed with: %v", again, polled.at, err)
		}
		if time.Since(spared) > period && f.PollPause("") > 0 {
			spared = time.Now()
			if _, err := f.RepoByID(t.Context(), repoID); err != nil {
				t.Fatalf("no call is left for other work: %v", err)
			}
		}
		time.Sleep(again)
	}
	met, err := record.Repositories(t.Context(), env.Store, "site")
	if err != nil || len(met) != repoCount {
		t.Errorf("%d of %d repositories were polled (error %v)", len(met), repoCount, err)
	}
	said := log.String()
	if spared.IsZero() || strings.Count(said, "level=WARN") != 1 || !strings.Contains(said, "slows down") {
		t.Errorf("want a pause, and one warning about it:\n%s", said)
	}
}

func TestAWebhookCannotGiveARepositoryAnotherOnesSettings(t *testing.T) {
	env := newEnv(nil, &strings.Builder{}, nil)
	worker := intake.Worker{Env: env, Memo: &record.Memo{}}
	for _, path := range []string{"acme/prod", "globex/prod"} {
		if err := worker.Receive(t.Context(), "site", forge.Hint{RepoID: 1, Repo: path, Branch: "x"}); err != nil {
			t.Fatal(err)
		}
	}
	scope, err := env.Scope(t.Context(), record.Ref{Forge: "site", Repo: "acme/prod", Number: 1})
	if err != nil || scope.Path != "acme/prod" {
		t.Errorf("got %+v, %v", scope, err)
	}
}
