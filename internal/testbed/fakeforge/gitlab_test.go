package fakeforge_test

import (
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/planwarden/planwarden/internal/testbed"
	"github.com/planwarden/planwarden/internal/testbed/gitlab"
)

func onGitLab(t *testing.T) (scene, *gitlab.Repo) {
	t.Parallel()
	s := newScene(t, gitlab.New(t))
	return s, s.Repo.(*gitlab.Repo)
}

func TestGitLabRunsQuickActions(t *testing.T) {
	s, repo := onGitLab(t)
	for _, inert := range []string{
		"/plan", "say /close", "/closed", "```\n/close\n```", "> /close", "- a\n/close", "    /close", "`a\n/close\nb`",
		"<div>\n/close\n</div>",
	} {
		s.Comment(testbed.Bot, 1, inert)
		comments := s.Comments(1)
		equal(t, "an inert note", comments[len(comments)-1].Body, inert)
	}
	equal(t, "the quick actions of inert notes", repo.QuickActions(), nil)

	id := s.Comment(testbed.Bot, 1, "<details>\r\n\r\n/CLOSE\r\nrest \r\n")
	comments := s.Comments(1)
	equal(t, "what is stored", comments[len(comments)-1].Body, "<details>\n\nrest")
	equal(t, "the state", get[struct{ State string }](s, "merge_requests/1").State, "closed")
	s.EditComment(testbed.Bot, 1, id, "text\n/reopen")
	equal(t, "a note of nothing else",
		s.call(testbed.Bot, http.MethodPost, s.commentsPath(), object{"body": "/label ~x"}).status, 202)
	equal(t, "the labels", s.Labels(1), []string{"x"})
	equal(t, "the id of a person's /unlock", s.Comment(testbed.Author, 1, "/unlock"), 0)
	equal(t, "the bot's quick actions", repo.QuickActions(), []string{"/CLOSE", "/reopen", "/label ~x"})
}

func TestGitLabStatusesAreJobs(t *testing.T) {
	s, repo := onGitLab(t)
	s.Protect("apply")
	post := func(state string, more object) int {
		more["name"], more["state"] = "apply", state
		return s.call(testbed.Bot, http.MethodPost, "statuses/"+s.head, more).status
	}
	mergeStatus := func() any { return get[object](s, "merge_requests/1")["detailed_merge_status"] }
	equal(t, "without a pipeline", mergeStatus(), "ci_must_pass")
	for _, step := range []struct {
		state string
		want  int
	}{{"pending", 201}, {"pending", 400}, {"running", 201}, {"pending", 400}, {"running", 400}, {"skipped", 400},
		{"failed", 201}, {"pending", 201}} {
		equal(t, "posting "+step.state, post(step.state, object{}), step.want)
	}
	equal(t, "with a pending job", mergeStatus(), "ci_still_running")

	first, second := repo.Pipelines(s.head)[0].ID, repo.NewPipeline(1)
	equal(t, "a pipeline of another ref", post("success", object{"pipeline_id": second, "ref": "change"}), 404)
	equal(t, "no pipeline named", post("success", object{}), 201)
	equal(t, "the pipelines, one of them stranded", repo.Pipelines(s.head), []gitlab.Pipeline{
		{ID: first, Ref: "change", Jobs: map[string]string{"apply": "pending"}},
		{ID: second, Ref: "refs/merge-requests/1/head", Jobs: map[string]string{"test": "success", "apply": "success"}},
	})
	equal(t, "with a head pipeline that passed", mergeStatus(), "mergeable")
	repo.SetMergeStatus(1, "checking")
	equal(t, "a set status", mergeStatus(), "checking")

	s.head = s.Head(s.OpenFromFork(testbed.Outsider, "A gift", testbed.Files{"gift.tf": "one\n"}))
	equal(t, "a fork's head without a ref", post("pending", object{}), 404)
}

func TestGitLabApprovalsNameNoCommit(t *testing.T) {
	s, _ := onGitLab(t)
	type approvals struct {
		Approved bool
		By       []struct {
			At time.Time `json:"approved_at"`
		} `json:"approved_by"`
	}
	equal(t, "before any approval", get[approvals](s, "merge_requests/1/approvals"), approvals{Approved: true})
	s.refused("an outsider's approval", func() { s.Approve(testbed.Outsider, 1) })
	s.Approve(testbed.Author, 1)
	head := s.Push(testbed.Operator, "change", testbed.Files{"main.tf": "third\n"})

	at := get[approvals](s, "merge_requests/1/approvals").By[0].At
	versions := get[[]struct {
		Created time.Time `json:"created_at"`
	}](s, "merge_requests/1/versions")
	if !at.Before(versions[0].Created) || !at.After(versions[1].Created) {
		t.Errorf("the approval at %v is not between the versions %v", at, versions)
	}
	type note struct {
		Body   string
		System bool
	}
	equal(t, "the notes", get[[]note](s, s.commentsPath()), []note{
		{"added 1 commit\n\n<ul><li>" + head[:8] + "</li></ul>", true}, {"approved this merge request", true},
	})
}

func TestGitLabReactionLooksLikeAnEdit(t *testing.T) {
	s, _ := onGitLab(t)
	id := s.Comment(testbed.Author, 1, "/plan")
	path := fmt.Sprint(s.commentsPath(), "/", id)
	react := func() int {
		return s.call(testbed.Bot, http.MethodPost, path+"/award_emoji", object{"name": "eyes"}).status
	}
	equal(t, "a reaction and its repeat", []int{react(), react()}, []int{201, 404})
	equal(t, "the reactions", s.Reactions(1, id), []string{"eyes"})
	if note := get[object](s, path); note["updated_at"] == note["created_at"] {
		t.Error("the reaction did not move updated_at")
	}
}
