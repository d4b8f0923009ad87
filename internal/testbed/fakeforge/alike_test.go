package fakeforge_test

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"net/http"
	"testing"

	"github.com/planwarden/planwarden/internal/testbed"
	"github.com/planwarden/planwarden/internal/testbed/gitea"
	"github.com/planwarden/planwarden/internal/testbed/github"
	"github.com/planwarden/planwarden/internal/testbed/gitlab"
)

// TestForgesBehaveAlike holds the fakes to what a real Gitea does.
func TestForgesBehaveAlike(t *testing.T) {
	t.Parallel()
	forges := map[string]func(*testing.T) testbed.Forge{
		"gitea":  func(t *testing.T) testbed.Forge { return gitea.New(t) },
		"gitlab": func(t *testing.T) testbed.Forge { return gitlab.New(t) },
		"github": func(t *testing.T) testbed.Forge { return github.New(t) },
	}
	stories := map[string]func(*testing.T, scene){"merging": merging, "commenting": commenting, "forking": forking}
	for kind, start := range forges {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			forge := start(t)
			for name, story := range stories {
				t.Run(name, func(t *testing.T) {
					t.Parallel()
					story(t, newScene(t, forge))
				})
			}
		})
	}
}

// fetchHead returns the commit that git finds at a request's ref.
func (s scene) fetchHead(dir string, number int64) string {
	s.t.Helper()
	s.mustGit(testbed.Bot, dir, "fetch", "origin",
		fmt.Sprintf(pick(s, "refs/merge-requests/%d/head", "refs/pull/%d/head"), number))
	return s.mustGit(testbed.Bot, dir, "rev-parse", "FETCH_HEAD")
}

func merging(t *testing.T, s scene) {
	deliveries := s.listen(http.StatusOK)
	s.Protect("ci/lint")
	head := s.Push(testbed.Operator, "change", testbed.Files{"old.tf": testbed.Deleted, "a b/ü.tf": "new\n"})
	equal(t, "the head", s.Head(1), head)
	await(t, deliveries, head)
	tip := s.Push(testbed.Operator, "main", testbed.Files{"other.tf": "other\n"})

	merge := func() { s.Merge(testbed.Author, 1) }
	s.refused("a merge without the required status", merge)
	s.SetStatus(head, "ci/lint", "pending")
	s.SetStatus(head, "ci/lint", "pending")
	s.SetStatus(head, "ci/lint", "failure")
	equal(t, "the statuses", s.Statuses(head), map[string]testbed.Status{"ci/lint": {State: "failure"}})
	s.refused("a merge with a failed status", merge)
	s.SetStatus(head, "ci/lint", "success")
	s.SetDraft(1, true)
	s.refused("a merge of a draft", merge)
	s.SetDraft(1, false)
	s.Approve(testbed.Reviewer, 1)
	s.refused("a reader's merge", func() { s.Merge(testbed.Reader, 1) })
	merge()
	s.refused("a second merge", merge)

	dir := s.clone()
	equal(t, "the parents", s.mustGit(testbed.Bot, dir, "log", "-1", "--format=%P"), tip+" "+head)
	equal(t, "the files", s.mustGit(testbed.Bot, dir, "-c", "core.quotePath=false", "ls-files"),
		"a b/ü.tf\nmain.tf\nother.tf")
	equal(t, "the merged request's ref", s.fetchHead(dir, 1), head)
}

func commenting(t *testing.T, s scene) {
	deliveries := s.listen(http.StatusOK)
	first := s.Comment(testbed.Reader, 1, "/plan")
	second := s.Comment(testbed.Bot, 1, "the bot's own words")
	third := s.Comment(testbed.Author, 1, "never mind")

	d := await(t, deliveries, "own words")
	mac := hmac.New(sha256.New, []byte(secret))
	mac.Write([]byte(d.body))
	proof := d.header.Get(pick(s, "X-Gitlab-Token", "X-Hub-Signature-256"))
	equal(t, "the delivery's proof", proof, pick(s, secret, "sha256="+hex.EncodeToString(mac.Sum(nil))))

	s.EditComment(testbed.Operator, 1, second, "forged")
	await(t, deliveries, "forged")
	s.refused("a reader's edit of another's comment", func() { s.EditComment(testbed.Reader, 1, second, "mine") })
	s.DeleteComment(testbed.Author, 1, third)
	equal(t, "the comments", s.Comments(1), []testbed.Comment{
		{ID: first, Author: testbed.Reader, Body: "/plan"},
		{ID: second, Author: testbed.Bot, Body: "forged"},
	})
	equal(t, "the reactions", s.Reactions(1, first), nil)
	equal(t, "the issues", s.Issues(), nil)

	s.Close(testbed.Author, 1)
	s.refused("a merge of a closed request", func() { s.Merge(testbed.Author, 1) })
	s.Reopen(testbed.Author, 1)
	s.refused("a second request for the branch", func() { s.Open(testbed.Author, "change", "main", "Again") })
}

func forking(t *testing.T, s scene) {
	s.refused("an outsider's push", func() { s.Push(testbed.Outsider, "mine", testbed.Files{"x.tf": "x\n"}) })
	if _, err := s.git("nobody", t.TempDir(), "ls-remote", s.remote()); err == nil {
		t.Error("git could read without a token")
	}
	number := s.OpenFromFork(testbed.Outsider, "A gift", testbed.Files{"gift.tf": "one\n"})
	head := s.Repo.(interface {
		PushToFork(int64, testbed.Files) string
	}).PushToFork(number, testbed.Files{"gift.tf": "two\n"})
	equal(t, "the head", s.Head(number), head)

	dir := s.clone()
	equal(t, "the request's ref", s.fetchHead(dir, number), head)
	equal(t, "the branches with the fork's commit", s.mustGit(testbed.Bot, dir, "branch", "-a", "--contains", head), "")
	s.Merge(testbed.Operator, number)
	equal(t, "the merged file", s.mustGit(testbed.Bot, s.clone(), "show", "HEAD:gift.tf"), "two")
}
