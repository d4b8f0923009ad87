package forge_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/planwarden/planwarden/internal/forge"
	"github.com/planwarden/planwarden/internal/testbed"
)

func comments(t *testing.T, s scene) {
	ctx, opened := t.Context(), s.open()
	r := forge.Request{Repo: opened.Repo, Number: opened.Number, URL: opened.URL}
	const body = "<!-- planwarden -->\nA plan"
	ours := must(s.bot.CreateComment(ctx, r, body))(t)
	equal(t, "new comment", ours, forge.Comment{
		ID: ours.ID, Author: s.user(s.login), Body: body, URL: ours.URL, Created: ours.Created, Updated: ours.Updated,
	})
	if !strings.HasPrefix(ours.URL, r.URL+"#") || ours.Created.IsZero() {
		t.Errorf("URL %q, created %v", ours.URL, ours.Created)
	}
	s.repo.Approve(testbed.Reviewer, r.Number) // GitLab notes this among the comments.
	equal(t, "comments", must(s.bot.Comments(ctx, r))(t), []forge.Comment{ours})

	longest := strings.Repeat("x", s.bot.Dialect().CommentLimit)
	equal(t, "edited size", len(must(s.bot.EditComment(ctx, r, ours.ID, longest))(t).Body), len(longest))
	equal(t, "size on the forge", len(s.repo.Comments(r.Number)[0].Body), len(longest))

	s.repo.DeleteComment(s.login, r.Number, ours.ID)
	_, err := s.bot.EditComment(ctx, r, ours.ID, "again")
	notFound(t, "editing a deleted comment", err)
}

func edits(t *testing.T, s scene) {
	ctx, r := t.Context(), s.open()
	s.repo.Comment(testbed.Operator, r.Number, "untouched")
	edited := s.repo.Comment(testbed.Operator, r.Number, "before")
	liked := s.repo.Comment(testbed.Operator, r.Number, "liked")
	tick()
	s.repo.EditComment(testbed.Operator, r.Number, edited, "after")
	for range 2 {
		if err := s.bot.React(ctx, r, liked); err != nil {
			t.Fatal(err)
		}
	}
	equal(t, "reactions", s.repo.Reactions(r.Number, liked), []string{"eyes"})

	got := map[string]bool{}
	for _, comment := range must(s.bot.Comments(ctx, r))(t) {
		got[comment.Body] = comment.Edited
	}
	all := must(s.bot.Comments(ctx, r))(t)
	since := must(s.bot.CommentsSince(ctx, r, all[1].Updated))(t)
	equal(t, "an edit at the time asked for is listed", slices.Contains(since, all[1]), true)
	equal(t, "count", s.read(r.Number).CommentCount, map[string]int{"github": 3, "gitlab": 3}[s.server.Kind()])
	// GitLab's answer need not tell a reaction from an edit.
	equal(t, "edited", got,
		map[string]bool{"untouched": false, "after": true, "liked": got["liked"] && s.server.Kind() == "gitlab"})
}

// shortPages makes Gitea answer as a site does that allows two items a page.
type shortPages struct{}

func (shortPages) RoundTrip(r *http.Request) (*http.Response, error) {
	r = r.Clone(r.Context())
	r.URL.RawQuery = strings.Replace(r.URL.RawQuery, "limit=50", "limit=2", 1)
	return http.DefaultTransport.RoundTrip(r)
}

func longLists(t *testing.T, s scene) {
	ctx, r := t.Context(), s.open()
	count := 101
	if s.server.Kind() == "gitea" {
		count, s.options.Client = 5, &http.Client{Transport: shortPages{}}
		s.bot = must(adapters["gitea"](s.options))(t)
	}
	var want, got []int64
	for i := range count {
		want = append(want, s.repo.Comment(testbed.Operator, r.Number, fmt.Sprint("comment ", i)))
		s.repo.SetStatus(r.Head, fmt.Sprint("ci/", i), "failure")
	}
	for _, comment := range must(s.bot.Comments(ctx, r))(t) {
		got = append(got, comment.ID)
	}
	equal(t, "comments", got, want)
	eventually(t, "obstacles", func() int { return len(must(s.bot.Mergeability(ctx, r, nil))(t).Obstacles) }, count)

	s.repo.Push(testbed.Reviewer, "change", testbed.Files{"more.tf": "\n"})
	eventually(t, "pusher", func() forge.User { return must(s.bot.Pusher(ctx, s.read(r.Number)))(t) },
		s.user(testbed.Reviewer))
}
