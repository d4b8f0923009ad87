package fakeforge_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/planwarden/planwarden/internal/testbed"
	"github.com/planwarden/planwarden/internal/testbed/github"
)

func onGitHub(t *testing.T) (scene, *github.Repo) {
	t.Parallel()
	s := newScene(t, github.New(t))
	return s, s.Repo.(*github.Repo)
}

func TestGitHubCanMoveApprovals(t *testing.T) {
	s, repo := onGitHub(t)
	review := func() object { return get[[]object](s, "pulls/1/reviews")[0] }
	s.refused("the author's approval", func() { s.Approve(testbed.Author, 1) })
	s.Approve(testbed.Reader, 1)
	head := s.Push(testbed.Operator, "change", testbed.Files{"main.tf": "third\n"})
	equal[any](t, "the approved commit", review()["commit_id"], s.head)
	repo.MoveApprovals(1)
	equal[any](t, "the approved commit, moved", review()["commit_id"], head)
	if at := review()["submitted_at"].(string); strings.Contains(at, ".") {
		t.Errorf("the time %s is finer than seconds", at)
	}

	type activity struct {
		After string
		Type  string `json:"activity_type"`
	}
	equal(t, "the activity", get[[]activity](s, "activity?ref=change"),
		[]activity{{head, "push"}, {s.head, "branch_creation"}})
}

func TestGitHubMergeableState(t *testing.T) {
	s, repo := onGitHub(t)
	equal(t, "the combined status of none", get[object](s, "commits/"+s.head+"/status")["state"], "pending")
	equal(t, "a check run by a user", s.call(testbed.Bot, http.MethodPost, "check-runs", nil).status, 403)
	for _, step := range []struct {
		action func()
		want   any
	}{
		{func() {}, "clean"},
		{func() { repo.SetCheckRun(s.head, "optional", "failure") }, "unstable"},
		{func() { s.Protect("apply") }, "blocked"},
		{func() { s.SetStatus(s.head, "APPLY", "success") }, "unstable"},
		{func() { repo.SetCheckRun(s.head, "optional", "skipped") }, "clean"},
		{func() { s.SetDraft(1, true) }, "draft"},
		{func() { s.Push(testbed.Operator, "main", testbed.Files{"main.tf": "conflicting\n"}) }, "dirty"},
		{func() { repo.SetMergeStatus(1, "unknown") }, "unknown"},
	} {
		step.action()
		equal(t, "mergeable_state", get[object](s, "pulls/1")["mergeable_state"], step.want)
	}
}
