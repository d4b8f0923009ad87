package gitea_test

import (
	"strings"
	"testing"

	sdk "code.gitea.io/sdk/gitea"

	"github.com/planwarden/planwarden/internal/forge"
	"github.com/planwarden/planwarden/internal/forge/gitea"
	"github.com/planwarden/planwarden/internal/forge/internal/canned"
	"github.com/planwarden/planwarden/internal/testbed"
	giteabed "github.com/planwarden/planwarden/internal/testbed/gitea"
)

func TestAgainstGitea(t *testing.T) {
	t.Parallel()
	server := giteabed.New(t)
	for name, test := range map[string]func(site){
		"teams": teams, "own repository": ownRepository, "reviews": reviews, "scopes": scopes,
		"private pusher": privatePusher,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(site{t, server})
		})
	}
}

// Gitea's list of reviews has a total, but no link to its next page.
func TestPagesByTotal(t *testing.T) {
	total := map[string]string{"X-Total-Count": "2"}
	server := canned.Serve(t, canned.Script{"/reviews": {
		{Header: total, Body: `[{"id":1,"user":{"id":5},"state":"APPROVED"}]`},
		{Header: total, Body: `[{"id":2,"user":{"id":6},"state":"APPROVED"}]`},
	}})
	adapter, err := gitea.New(server.Options)
	if err != nil {
		t.Fatal(err)
	}
	approvals, err := adapter.Approvals(t.Context(), forge.Request{Repo: "infra/prod", Number: 1})
	if calls := len(server.Bodies()); err != nil || len(approvals) != 2 || calls != 2 {
		t.Errorf("got %+v, %v in %d calls; want two approvals in two", approvals, err, calls)
	}
}

type site struct {
	t *testing.T
	*giteabed.Server
}

// ok takes the results of any call, and ends the test if the last is an error.
func (s site) ok(results ...any) {
	s.t.Helper()
	if err, failed := results[len(results)-1].(error); failed {
		s.t.Fatal(err)
	}
}

func (s site) client(login string) *sdk.Client {
	client, err := sdk.NewClient(s.URL(), sdk.SetToken(s.Token(login)))
	s.ok(err)
	return client
}

// adapter gives the bot no scope for organizations, and everyone else every scope.
func (s site) adapter(login string) forge.Forge {
	if login == testbed.Bot {
		return s.scoped("", "write:repository", "write:issue", "read:user")
	}
	adapter, err := gitea.New(forge.Options{URL: s.URL(), Token: s.Token(login)})
	s.ok(err)
	return adapter
}

// scoped returns an adapter with a new token of the bot's.
func (s site) scoped(login string, scopes ...string) forge.Forge {
	token, err := s.NewToken(testbed.Bot, scopes...)
	s.ok(err)
	adapter, err := gitea.New(forge.Options{
		URL: "https://git.example.com", APIURL: s.URL() + "/api/v1", Token: token, Login: login,
	})
	s.ok(err)
	return adapter
}

func scopes(s site) {
	repo := s.NewRepo(s.t, nil).Path()
	for scope, want := range map[string]string{
		"read:repository": "write:repository write:issue read:user", "write:repository": "write:issue read:user",
		"read:user": "write:repository write:issue",
	} {
		access, err := s.scoped("", scope).Access(s.t.Context(), repo)
		if got := strings.Join(access.MissingScopes, " "); err != nil || got != want {
			s.t.Errorf("with %s: missing %q, %v; want %q", scope, got, err, want)
		}
	}
	if self, err := s.scoped("gitea-actions", "write:issue").Self(s.t.Context()); err != nil || self.ID != -2 {
		s.t.Errorf("a token that may not read its user: got %+v, %v; want the account of jobs", self, err)
	}
}

// expectWriters checks whom asker's token takes for writers.
func (s site) expectWriters(when, asker, repo string, want map[string]bool) {
	s.t.Helper()
	for login, writes := range want {
		user, err := s.adapter(login).Self(s.t.Context())
		s.ok(err)
		if got, err := s.adapter(asker).CanWrite(s.t.Context(), repo, user); err != nil || got != writes {
			s.t.Errorf("%s: %s can write = %v, %v; want %v", when, login, got, err, writes)
		}
	}
}

func teams(s site) {
	const org, repo = "teams", "teams/prod"
	admin := s.client(giteabed.Admin)
	s.ok(admin.CreateOrg(sdk.CreateOrgOption{Name: org}))
	s.ok(admin.CreateOrgRepo(org, sdk.CreateRepoOption{Name: "prod", Private: true}))
	team := func(name string, units map[string]string, members ...string) int64 {
		made, _, err := admin.CreateTeam(org,
			sdk.CreateTeamOption{Name: name, Permission: sdk.AccessModeRead, UnitsMap: units})
		s.ok(err)
		s.ok(admin.AddTeamRepository(made.ID, org, "prod"))
		for _, member := range members {
			s.ok(admin.AddTeamMember(made.ID, member))
		}
		return made.ID
	}
	team("developers", map[string]string{"repo.code": "write", "repo.pulls": "write"}, testbed.Bot, testbed.Operator,
		testbed.Author)
	s.ok(admin.AddCollaborator(org, "prod", testbed.Reviewer,
		sdk.AddCollaboratorOption{Permission: new(sdk.AccessModeWrite)}))
	truth := map[string]bool{
		giteabed.Admin: true, testbed.Author: true, testbed.Reviewer: true, testbed.Reader: false,
		testbed.Outsider: false,
	}
	s.expectWriters("only writing teams", testbed.Bot, repo, truth)

	readers := team("readers", map[string]string{"repo.code": "read", "repo.pulls": "read"}, testbed.Reader,
		testbed.Author)
	triage := team("triage", map[string]string{"repo.code": "read", "repo.issues": "write"}, testbed.Outsider)
	assignees, _, err := s.client(testbed.Bot).GetAssignees(org, "prod")
	s.ok(err)
	if len(assignees) != 7 {
		s.t.Errorf("Gitea lists %d assignees; CanWrite is built on its listing all 7 accounts", len(assignees))
	}
	reader, err := s.adapter(testbed.Reader).Self(s.t.Context())
	s.ok(err)
	if got, err := s.adapter(testbed.Bot).CanWrite(s.t.Context(), repo, reader); got || err == nil ||
		!strings.Contains(err.Error(), "give it the scope read:organization") {
		s.t.Errorf("without the scope for teams: got %v, %v; want the remedy", got, err)
	}
	s.expectWriters("own team is visible", testbed.Operator, repo, map[string]bool{
		giteabed.Admin: true, testbed.Author: true, testbed.Reader: false, testbed.Outsider: false,
	})
	s.ok(admin.AddTeamMember(readers, testbed.Operator))
	s.ok(admin.AddTeamMember(triage, testbed.Operator))
	s.expectWriters("all teams are visible", testbed.Operator, repo, truth)
	s.ok(admin.AddCollaborator(org, "prod", testbed.Bot,
		sdk.AddCollaboratorOption{Permission: new(sdk.AccessModeAdmin)}))
	s.expectWriters("the bot is an admin", testbed.Bot, repo,
		map[string]bool{giteabed.Admin: true, testbed.Reviewer: true})
}

func ownRepository(s site) {
	owner := s.client(testbed.Author)
	s.ok(owner.CreateRepo(sdk.CreateRepoOption{Name: "lab", Private: true}))
	s.ok(owner.AddCollaborator(testbed.Author, "lab", testbed.Bot,
		sdk.AddCollaboratorOption{Permission: new(sdk.AccessModeWrite)}))
	s.ok(owner.AddCollaborator(testbed.Author, "lab", testbed.Reader,
		sdk.AddCollaboratorOption{Permission: new(sdk.AccessModeRead)}))
	s.expectWriters("no organization", testbed.Bot, testbed.Author+"/lab",
		map[string]bool{testbed.Author: true, testbed.Reader: false})
}

func reviews(s site) {
	repo := s.NewRepo(s.t, nil)
	repo.Push(testbed.Author, "change", testbed.Files{"a.tf": "\n"})
	number := repo.Open(testbed.Author, "change", "main", "Change")
	bot, admin, name := s.adapter(testbed.Bot), s.client(giteabed.Admin), repo.Path()[len("infra/"):]
	r, err := bot.Request(s.t.Context(), repo.Path(), number)
	s.ok(err)
	review := func(state sdk.ReviewStateType) int64 {
		made, _, err := s.client(testbed.Reviewer).CreatePullReview("infra", name, number,
			sdk.CreatePullReviewOptions{State: state, Body: "text"})
		s.ok(err)
		return made.ID
	}
	expect := func(when string, count int) {
		s.t.Helper()
		if got, err := bot.Approvals(s.t.Context(), r); err != nil || len(got) != count {
			s.t.Errorf("%s: got %+v, %v; want %d approvals", when, got, err, count)
		}
	}
	review(sdk.ReviewStateApproved)
	review(sdk.ReviewStateComment)
	expect("after a comment", 1)
	review(sdk.ReviewStateRequestChanges)
	expect("after a rejection", 0)
	id := review(sdk.ReviewStateApproved)
	expect("after a new approval", 1)
	s.ok(admin.DismissPullReview("infra", name, number, id, sdk.DismissPullReviewOptions{Message: "no"}))
	expect("after a dismissal", 0)

	label, _, err := admin.CreateLabel("infra", name, sdk.CreateLabelOption{Name: "urgent", Color: "#ff0000"})
	s.ok(err)
	s.ok(admin.AddIssueLabels("infra", name, number, sdk.IssueLabelsOption{Labels: []int64{label.ID}}))
	if pusher, err := bot.Pusher(s.t.Context(), r); err != nil || pusher.Login != testbed.Author {
		s.t.Errorf("pusher of a labelled request: %+v, %v", pusher, err)
	}
}

// Gitea leaves such a user's pushes out of the repository's activity.
func privatePusher(s site) {
	s.ok(s.client(testbed.Reviewer).UpdateUserSettings(sdk.UserSettingsOptions{HideActivity: new(true)}))
	repo := s.NewRepo(s.t, nil)
	repo.Push(testbed.Author, "release", testbed.Files{"b.tf": "\n"})
	repo.Push(testbed.Reviewer, "change", testbed.Files{"a.tf": "\n"})
	number := repo.Open(testbed.Author, "change", "main", "Change")
	expect := func(when string) {
		s.t.Helper()
		bot := s.adapter(testbed.Bot)
		r, err := bot.Request(s.t.Context(), repo.Path(), number)
		s.ok(err)
		if pusher, err := bot.Pusher(s.t.Context(), r); err != nil || pusher.Login != testbed.Reviewer {
			s.t.Errorf("%s: the pusher is %+v, %v", when, pusher, err)
		}
	}
	expect("another has opened the request")
	name := strings.TrimPrefix(repo.Path(), "infra/")
	s.ok(s.client(testbed.Operator).EditPullRequest("infra", name, number, sdk.EditPullRequestOption{Base: "release"}))
	expect("a third has changed its target")
}
