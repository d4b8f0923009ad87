package forge_test

import (
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/planwarden/planwarden/internal/forge"
	"github.com/planwarden/planwarden/internal/testbed"
)

// tip asks git for a ref of a remote.
func tip(t *testing.T, remote forge.Remote, ref string) string {
	t.Helper()
	git := exec.CommandContext(t.Context(), "git", "ls-remote", remote.URL, ref)
	git.Env = append(os.Environ(), "GIT_TERMINAL_PROMPT=0", "GIT_CONFIG_GLOBAL="+os.DevNull, "GIT_CONFIG_COUNT=1",
		"GIT_CONFIG_KEY_0=http.extraHeader", "GIT_CONFIG_VALUE_0=Authorization: "+remote.Authorization)
	sha, _, _ := strings.Cut(string(must(git.Output())(t)), "\t")
	return sha
}

func requests(t *testing.T, s scene) {
	r := s.open()
	remote := s.remote(r)
	base := tip(t, remote, "refs/heads/main")
	equal(t, "request", r, forge.Request{
		Repo: s.repo.Path(), RepoID: r.RepoID, Number: 1, Title: "Grow web01", URL: r.URL,
		Author: s.user(testbed.Author), State: forge.Open,
		Head: tip(t, remote, remote.HeadRef), Source: "change", Target: "main", Base: base,
		DefaultBranch: r.DefaultBranch, Pipeline: r.Pipeline, Updated: r.Updated,
	})
	if !strings.HasPrefix(r.URL, s.server.URL()+"/"+r.Repo+"/") ||
		!slices.Contains([]string{"", "main"}, r.DefaultBranch) {
		t.Errorf("URL %q, default branch %q", r.URL, r.DefaultBranch)
	}
	openHeads := func() (heads []string) {
		for _, open := range must(s.bot.OpenRequests(t.Context(), r.Repo))(t) {
			heads = append(heads, open.Head)
		}
		return heads
	}
	equal(t, "open heads", openHeads(), []string{r.Head})

	tick()
	s.repo.Comment(testbed.Operator, r.Number, "hello")
	commented := s.read(r.Number).Updated
	equal(t, "a comment moves Updated", commented.After(r.Updated), true)
	tick()
	s.repo.Push(testbed.Author, "change", testbed.Files{"more.tf": "\n"})
	eventually(t, "a commit moves Updated", func() bool { return s.read(r.Number).Updated.After(commented) }, true)

	s.repo.SetDraft(r.Number, true)
	equal(t, "draft", s.read(r.Number).Draft, true)
	s.repo.SetDraft(r.Number, false)
	s.repo.Close(testbed.Author, r.Number)
	equal(t, "state", s.read(r.Number).State, forge.Closed)
	equal(t, "open heads", openHeads(), nil)
	s.repo.Reopen(testbed.Author, r.Number)
	s.repo.Merge(testbed.Operator, r.Number)
	merged := s.read(r.Number)
	equal(t, "merged request", []string{string(merged.State), merged.Base, merged.Source},
		[]string{"merged", base, "change"})
	equal(t, "merged by", merged.MergedBy, s.user(testbed.Operator))
	equal(t, "merged after the comment", merged.MergedAt.After(commented), true)
	equal(t, "merge commit", merged.MergeCommit, tip(t, remote, "refs/heads/main"))

	head := s.repo.Push(testbed.Author, "undo/it", testbed.Files{"more.tf": testbed.Deleted})
	proposal := forge.Proposal{Source: "undo/it", Target: "main", Title: "Shrink web01", Body: "As it was"}
	ours := must(s.bot.CreateRequest(t.Context(), r.Repo, proposal))(t)
	equal(t, "our request", []string{ours.Repo, ours.Head, ours.Target, ours.URL},
		[]string{r.Repo, head, "main", s.read(ours.Number).URL})
	equal(t, "a second request for its branch fails",
		failure(s.bot.CreateRequest(t.Context(), r.Repo, proposal)) != nil, true)
	equal(t, "requests on the forge", s.repo.Requests()[1:], []testbed.Request{
		{Number: ours.Number, Author: s.login, Title: proposal.Title, Body: proposal.Body, Source: proposal.Source},
	})
}

func forks(t *testing.T, s scene) {
	r := s.read(s.repo.OpenFromFork(testbed.Outsider, "From afar", testbed.Files{"main.tf": "# theirs\n"}))
	equal(t, "fork", r.Fork, true)
	remote := s.remote(r)
	equal(t, "head", tip(t, remote, remote.HeadRef), r.Head)
	must(s.bot.SetStatus(t.Context(), r, forge.Status{Name: "planwarden/plan", State: forge.Pending}))(t)
	equal(t, "status", s.repo.Statuses(r.Head)["planwarden/plan"].State, "pending")
}

func approvals(t *testing.T, s scene) {
	r := s.open()
	standing := func() []forge.Approval { return must(s.bot.Approvals(t.Context(), s.read(r.Number)))(t) }
	only := func(ofHead bool) forge.Approval {
		t.Helper()
		all := standing()
		if len(all) != 1 || all[0].ID == "" || all[0].At.IsZero() {
			t.Fatalf("got %+v, want one approval with an id and a time", all)
		}
		equal(t, "approval", all[0], forge.Approval{
			ID: all[0].ID, At: all[0].At, User: s.user(testbed.Reviewer), OfHead: ofHead,
			Movable: s.server.Kind() == "github",
		})
		return all[0]
	}
	equal(t, "approvals at first", standing(), nil)
	s.repo.Approve(testbed.Reviewer, r.Number)
	first := only(true)

	s.repo.Push(testbed.Operator, "change", testbed.Files{"more.tf": "\n"})
	equal(t, "id after a push", only(false).ID, first.ID)
	eventually(t, "pusher", func() forge.User { return must(s.bot.Pusher(t.Context(), s.read(r.Number)))(t) },
		s.user(testbed.Operator))

	s.repo.Approve(testbed.Reviewer, r.Number)
	if only(true).ID == first.ID {
		t.Errorf("a new approval has the old id %s", first.ID)
	}

	// With another target, the same head has other changes.
	s.repo.Push(testbed.Operator, "other", testbed.Files{"other.tf": "\n"})
	for range 51 { // The change of target is on a later page of Gitea's timeline.
		s.repo.Comment(testbed.Author, r.Number, "padding")
	}
	s.repo.Retarget(r.Number, "other")
	only(false)
	tick()
	s.repo.Approve(testbed.Reviewer, r.Number)
	only(true)
}

// Whoever pushed must not get to approve their own commit by having someone else open the request.
func earlyPush(t *testing.T, s scene) {
	s.repo.Push(testbed.Operator, "change", testbed.Files{"main.tf": "# second\n"})
	number := s.repo.Open(testbed.Author, "change", "main", "Grow web01")
	pusher := func() forge.User { return must(s.bot.Pusher(t.Context(), s.read(number)))(t) }
	eventually(t, "pusher", pusher, s.user(testbed.Operator))
}

func statuses(t *testing.T, s scene) {
	r := s.open()
	set := func(status forge.Status) int64 { return must(s.bot.SetStatus(t.Context(), r, status))(t) }
	status := forge.Status{Name: "planwarden/plan", State: forge.Pending, Description: "Planning", URL: r.URL}
	pipeline := set(status)
	equal(t, "has a pipeline", pipeline != 0, s.server.Kind() == "gitlab")
	equal(t, "pipeline of a repeat", set(status), pipeline)
	equal(t, "status", s.repo.Statuses(r.Head)[status.Name], testbed.Status{State: "pending", Description: "Planning"})

	status.Pipeline, status.Description = pipeline, "🛑 Lost: "+strings.Repeat("é", 300)
	for _, status.State = range []forge.StatusState{forge.Pending, forge.Failure, forge.Failure, forge.Pending,
		forge.Success, forge.Success, forge.Pending} {
		equal(t, "pipeline", set(status), pipeline)
		equal(t, "state", s.repo.Statuses(r.Head)[status.Name].State, string(status.State))
	}
	if got := s.repo.Statuses(r.Head)[status.Name].Description; !strings.Contains(got, "Lost: éé") ||
		!strings.HasSuffix(got, "é…") {
		t.Errorf("a long description became %q", got)
	}

	status.State = forge.Abandoned
	set(status)
	want := map[string]string{"gitlab": "canceled", "github": "pending", "gitea": "pending"}
	equal(t, "abandoned state", s.repo.Statuses(r.Head)[status.Name].State, want[s.server.Kind()])
}

func mergeability(t *testing.T, s scene) {
	const own = "planwarden/apply"
	s.repo.Protect(own)
	r := s.open()
	expect := func(obstacles ...string) {
		t.Helper()
		eventually(t, "mergeability", func() forge.Mergeability {
			return must(s.bot.Mergeability(t.Context(), s.read(r.Number), []string{own}))(t)
		}, forge.Mergeability{Obstacles: obstacles})
	}
	must(s.bot.SetStatus(t.Context(), r, forge.Status{Name: own, State: forge.Pending}))(t)
	expect()
	s.repo.SetStatus(r.Head, "ci/lint", "pending")
	expect("the check ci/lint has not finished")
	s.repo.SetStatus(r.Head, "ci/lint", "failure")
	expect("the check ci/lint has failed")
	s.repo.SetStatus(r.Head, "ci/lint", "success")
	expect()
	s.repo.SetDraft(r.Number, true)
	expect("it is a draft")
	s.repo.SetDraft(r.Number, false)
	s.repo.Push(testbed.Operator, "main", testbed.Files{"main.tf": "# at odds\n"})
	eventually(t, "obstacles", func() []string {
		return must(s.bot.Mergeability(t.Context(), r, []string{own}))(t).Obstacles
	}, []string{"it conflicts with its target branch"})
}
