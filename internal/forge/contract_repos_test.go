package forge_test

import (
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/planwarden/planwarden/internal/forge"
	"github.com/planwarden/planwarden/internal/testbed"
)

func notFound(t *testing.T, what string, err error) {
	t.Helper()
	if !errors.Is(err, forge.ErrNotFound) {
		t.Errorf("%s: got %v, want ErrNotFound", what, err)
	}
}

func failure[T any](_ T, err error) error { return err }

func repositories(t *testing.T, s scene) {
	ctx := t.Context()
	equal(t, "own login", s.user(s.login).Login, s.login)
	equal(t, "default branch", must(s.bot.DefaultBranch(ctx, s.repo.Path()))(t), "main")
	if repos := must(s.bot.Repos(ctx))(t); !slices.ContainsFunc(repos,
		func(r forge.Repo) bool { return r.Path == s.repo.Path() && r.ID != 0 }) {
		t.Errorf("%s is not among %v", s.repo.Path(), repos)
	}
	_, err := s.bot.DefaultBranch(ctx, "infra/absent")
	notFound(t, "an absent repository", err)
	_, err = s.bot.Request(ctx, s.repo.Path(), 999)
	notFound(t, "an absent request", err)
}

func rights(t *testing.T, s scene) {
	for login, want := range map[string]bool{
		testbed.Author: true, s.login: true, testbed.Reader: false, testbed.Outsider: false,
	} {
		equal(t, login+" can write", must(s.bot.CanWrite(t.Context(), s.repo.Path(), s.user(login)))(t), want)
	}
	for _, stranger := range []forge.User{{}, {ID: 9999, Login: "absent"}, {ID: 9999, Login: testbed.Author}} {
		equal(t, "a stranger named "+stranger.Login+" can write",
			must(s.bot.CanWrite(t.Context(), s.repo.Path(), stranger))(t), false)
	}
}

func issues(t *testing.T, s scene) {
	ctx, repo := t.Context(), s.repo.Path()
	const marker = "[run:7f3a-1]"
	must(s.as(testbed.Author).CreateIssue(ctx, repo, "Not ours "+marker, "text"))(t)
	must(s.bot.CreateIssue(ctx, repo, "Another run", marker))(t)
	_, err := s.bot.FindIssue(ctx, repo, marker)
	notFound(t, "a marker in another's title and in our body", err)

	made := must(s.bot.CreateIssue(ctx, repo, "Apply failed "+marker, "web01 is gone"))(t)
	equal(t, "found issue", must(s.bot.FindIssue(ctx, repo, marker))(t), made)
	want := testbed.Issue{Number: made.Number, Author: s.login, Title: "Apply failed " + marker, Body: "web01 is gone"}
	equal(t, "the issue on the forge", s.repo.Issues()[2], want)
	equal(t, "its URL is the forge's", strings.HasPrefix(made.URL, s.server.URL()), true)
	followIssue(t, s, made, want)
}

func followIssue(t *testing.T, s scene, issue forge.Issue, want testbed.Issue) {
	ctx, repo, number := t.Context(), s.repo.Path(), issue.Number
	want.Title, want.Body = "Restored", "web01 is back"
	edits := []forge.IssueEdit{{Title: want.Title, Body: want.Body, State: forge.Closed}, {State: forge.Closed},
		{Body: want.Body}}
	issue.Closed, want.Closed = true, true
	for _, edit := range edits {
		equal(t, "edited issue", must(s.bot.EditIssue(ctx, repo, number, edit))(t), issue)
	}
	comment := must(s.bot.CommentIssue(ctx, repo, number, "All is well"))(t)
	equal(t, "its comments", must(s.bot.IssueComments(ctx, repo, number))(t), []forge.Comment{comment})
	want.Comments = []testbed.Comment{{ID: comment.ID, Author: s.login, Body: "All is well"}}
	equal(t, "the closed issue on the forge", s.repo.Issues()[2], want)

	must(s.bot.EditIssue(ctx, repo, number, forge.IssueEdit{State: forge.Open}))(t)
	equal(t, "closed after reopening", must(s.bot.Issue(ctx, repo, number))(t).Closed, false)
	s.repo.CloseIssue(testbed.Operator, number)
	equal(t, "issue that someone closed", must(s.bot.Issue(ctx, repo, number))(t), issue)
	equal(t, "closed issue, found", must(s.bot.FindIssue(ctx, repo, want.Title))(t), issue)

	s.repo.DeleteIssue(number)
	notFound(t, "reading a deleted issue", failure(s.bot.Issue(ctx, repo, number)))
	notFound(t, "editing it", failure(s.bot.EditIssue(ctx, repo, number, edits[0])))
	notFound(t, "commenting on it", failure(s.bot.CommentIssue(ctx, repo, number, "Hello?")))
	notFound(t, "listing its comments", failure(s.bot.IssueComments(ctx, repo, number)))
}

// listen sets a webhook for the rest of the test. It returns a function that
// waits for a hint, and takes it off the list of those received.
func (s scene) listen() (expect func(what string, want forge.Hint)) {
	t := s.t
	var (
		mu    sync.Mutex
		hints []forge.Hint
	)
	hook := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, request *http.Request) {
		body, _ := io.ReadAll(request.Body)
		hint, err := s.bot.Receive(request.Header, body)
		if err != nil {
			t.Errorf("a webhook request was refused: %v", err)
		}
		mu.Lock()
		defer mu.Unlock()
		hints = append(hints, hint)
	}))
	t.Cleanup(hook.Close)
	check(t, s.as(testbed.Admin).PutWebhook(t.Context(), s.repo.Path(), 0, hook.URL, "an older secret"))
	check(t, s.as(testbed.Admin).PutWebhook(t.Context(), s.repo.Path(), 0, hook.URL, secret))
	t.Cleanup(func() { s.repo.SetWebhook("", "") })
	return func(what string, want forge.Hint) {
		t.Helper()
		eventually(t, "a hint for "+what, func() bool {
			mu.Lock()
			defer mu.Unlock()
			i := slices.Index(hints, want)
			if i >= 0 {
				hints = slices.Delete(hints, i, i+1)
			}
			return i >= 0
		}, true)
	}
}

func webhookRequests(t *testing.T, s scene) {
	r, expect := s.open(), s.listen()
	request := forge.Hint{Repo: r.Repo, RepoID: r.RepoID, Number: r.Number}
	id := s.repo.Comment(testbed.Operator, r.Number, "/plan")
	expect("a comment", request)
	s.repo.EditComment(testbed.Operator, r.Number, id, "/apply")
	expect("an edit", forge.Hint{Repo: r.Repo, RepoID: r.RepoID, Number: r.Number, Edited: id})
	s.repo.Approve(testbed.Reviewer, r.Number)
	expect("an approval", request)
	head := s.repo.Push(testbed.Operator, "change", testbed.Files{"more.tf": "\n"})
	expect("a push to the request",
		forge.Hint{Repo: r.Repo, RepoID: r.RepoID, Number: r.Number, Pusher: s.user(testbed.Operator), Head: head})
	s.repo.Push(testbed.Operator, "main", testbed.Files{"other.tf": "\n"})
	expect("a push to main", forge.Hint{Repo: r.Repo, RepoID: r.RepoID, Branch: "main"})
	s.repo.NewBranch(testbed.Author, "team/next", "main")
	next := forge.Hint{Repo: r.Repo, RepoID: r.RepoID, Branch: "team/next"}
	expect("a new branch", next)
	s.repo.Retarget(r.Number, "team/next")
	expect("a retarget", request)
	s.repo.Close(testbed.Author, r.Number)
	expect("closing", request)
	s.repo.DeleteBranch(testbed.Author, "team/next")
	expect("a deleted branch", next)

	s.repo.DeleteRequest(r.Number)
	if s.server.Kind() == "gitea" {
		expect("a deleted request", request)
	}
	notFound(t, "a deleted request", failure(s.bot.Request(t.Context(), r.Repo, r.Number)))
	equal(t, "its repository", must(s.bot.RepoByID(t.Context(), r.RepoID))(t).Path, r.Repo)
}

func stacks(t *testing.T, s scene) {
	lower := s.open()
	s.repo.NewBranch(testbed.Author, "upper", lower.Source)
	s.repo.Push(testbed.Author, "upper", testbed.Files{"upper.tf": "\n"})
	upper := s.repo.Open(testbed.Author, "upper", lower.Source, "Grow web02")
	expect := s.listen()

	s.repo.MergeAndDeleteBranch(testbed.Operator, lower.Number)
	expect("the merge", forge.Hint{Repo: lower.Repo, RepoID: lower.RepoID, Number: lower.Number})
	expect("the deleted branch", forge.Hint{Repo: lower.Repo, RepoID: lower.RepoID, Branch: lower.Source})
	if s.server.Kind() != "gitea" {
		expect("the retarget", forge.Hint{Repo: lower.Repo, RepoID: lower.RepoID, Number: upper})
	}
	eventually(t, "target", func() string { return s.read(upper).Target }, "main")
	equal(t, "state", s.read(upper).State, forge.Open)
}
