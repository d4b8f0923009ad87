package doctor

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/planwarden/planwarden/internal/config"
	"github.com/planwarden/planwarden/internal/forge"
	"github.com/planwarden/planwarden/internal/forge/github"
	"github.com/planwarden/planwarden/internal/forge/gitlab"
	"github.com/planwarden/planwarden/internal/plan/redact"
	"github.com/planwarden/planwarden/internal/testbed"
	"github.com/planwarden/planwarden/internal/testbed/fakeforge"
	githubbed "github.com/planwarden/planwarden/internal/testbed/github"
	gitlabbed "github.com/planwarden/planwarden/internal/testbed/gitlab"
)

// forgeReport prints the checks of one forge and one entry under repos.
func forgeReport(t *testing.T, account config.Forge, repo config.Repo) string {
	d := doctor{Options{
		Client: http.DefaultClient, Timeout: time.Minute,
		Config: &config.Server{Forges: map[string]config.Forge{"main": account}, Repos: []config.Repo{repo}},
		NewForge: func(f config.Forge) (forge.Forge, error) {
			options := forge.Options{URL: f.URL, Token: f.Token}
			if f.Kind == config.GitLab {
				return gitlab.New(options)
			}
			if f.Token == "" {
				options.AppID, options.AppKey = githubbed.AppID, githubbed.AppKey()
			}
			return github.New(options)
		},
	}}
	var out strings.Builder
	printer := Printer{Out: &out, Secrets: redact.New()}
	printer.Print(d.checkForges(t.Context())...)
	return out.String()
}

func botOn(server testbed.Forge) config.Forge {
	return config.Forge{Kind: server.Kind(), URL: server.URL(), Token: server.Token(testbed.Bot)}
}

// wantLine expects a result of a status that has text in it.
func wantLine(t *testing.T, report string, status Status, text string) {
	t.Helper()
	for line := range strings.Lines(report) {
		if strings.HasPrefix(line, string(status)) && strings.Contains(line, text) {
			return
		}
	}
	t.Errorf("no %q result with %q in:\n%s", status, text, report)
}

func wantNo(t *testing.T, report, text string) {
	t.Helper()
	if strings.Contains(report, text) {
		t.Errorf("%q is in:\n%s", text, report)
	}
}

func TestGitLabsMergeChecks(t *testing.T) {
	server := gitlabbed.New(t)
	repo := server.NewRepo(t, nil).(*gitlabbed.Repo)
	entry := config.Repo{Match: repo.Path()}
	wantLine(t, forgeReport(t, botOn(server), entry), Warning, "nothing prevents merging")
	wantNo(t, forgeReport(t, botOn(server), config.Repo{Match: repo.Path(), ApplyAfterMerge: true}), "nothing prevents")

	repo.Configure(gitlabbed.Settings{ThreadsMustResolve: true})
	wantLine(t, forgeReport(t, botOn(server), entry), OK, "All threads must be resolved")
	repo.Configure(gitlabbed.Settings{PipelinesMustSucceed: true})
	wantLine(t, forgeReport(t, botOn(server), entry), OK, "Pipelines must succeed")
}

func TestGitHubsRulesetAndChecks(t *testing.T) {
	server := githubbed.New(t)
	repo := server.NewRepo(t, nil).(*githubbed.Repo)
	entry := config.Repo{Match: repo.Path(), RequireMergeable: true}
	repo.SetRules(githubbed.Rules{Ruleset: true, Checks: []string{forge.GateStatus}})
	repo.Hide("checks")
	report := forgeReport(t, botOn(server), entry)
	wantLine(t, report, OK, "the required status planwarden/apply")
	wantNo(t, report, "check runs are hidden")

	report = forgeReport(t, config.Forge{Kind: config.GitHub, URL: server.URL()}, entry)
	wantLine(t, report, Failed, "check runs are hidden")
	wantLine(t, report, " ", "checks: read")

	repo.Hide("checks", "actions")
	wantLine(t, forgeReport(t, botOn(server), entry), " ", "needs to read Actions")
	wantNo(t, forgeReport(t, botOn(server), config.Repo{Match: repo.Path()}), string(Failed))
}

func TestAnExpiryIsAnnouncedTwoWeeksAhead(t *testing.T) {
	for _, server := range []interface {
		testbed.Forge
		SetTokenExpiry(login string, at time.Time)
	}{gitlabbed.New(t), githubbed.New(t)} {
		entry := config.Repo{Match: server.NewRepo(t, nil).Path(), StateToken: server.Token(testbed.Admin)}
		wantNo(t, forgeReport(t, botOn(server), entry), "expir")
		for days, want := range map[int]Status{13: Warning, 16: OK} {
			at := time.Now().UTC().AddDate(0, 0, days)
			server.SetTokenExpiry(testbed.Bot, at)
			server.SetTokenExpiry(testbed.Admin, at)
			report := forgeReport(t, botOn(server), entry)
			wantLine(t, report, want, "forges.main.token expires on "+at.Format(time.DateOnly))
			if server.Kind() == config.GitLab {
				wantLine(t, report, want, "state_token expires on "+at.Format(time.DateOnly))
			}
		}
	}
}

func TestAStateTokenOfAnotherProject(t *testing.T) {
	server := gitlabbed.New(t)
	path := server.NewRepo(t, nil).Path()
	token := server.NewToken("glpat-", fakeforge.Grant{
		User: server.User(testbed.Admin), Expires: time.Now().Add(time.Hour),
		Reaches: func(*fakeforge.Repo) bool { return false },
	})
	report := forgeReport(t, botOn(server), config.Repo{Match: path, StateToken: token})
	wantLine(t, report, Failed, "state_token cannot see the project")
}

func TestAReadTokenThatMayWriteState(t *testing.T) {
	server := gitlabbed.New(t)
	entry := config.Repo{Match: server.NewRepo(t, nil).Path(), StateToken: server.Token(testbed.Admin)}
	entry.StateReadToken = server.Token(testbed.Author)
	wantLine(t, forgeReport(t, botOn(server), entry), OK, "state_read_token may read state")
	entry.StateReadToken = entry.StateToken
	wantLine(t, forgeReport(t, botOn(server), entry), Warning, "state_read_token may also write state")
}
