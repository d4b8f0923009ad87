package forge_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/planwarden/planwarden/internal/forge"
	"github.com/planwarden/planwarden/internal/support/retry"
	"github.com/planwarden/planwarden/internal/testbed"
)

func final(t *testing.T, what string, err error, says string) {
	t.Helper()
	if !retry.IsFinal(err) || !strings.Contains(err.Error(), says) {
		t.Errorf("%s: got %v, want a final error with %q", what, err, says)
	}
}

func polling(t *testing.T, s scene) {
	ctx, first := t.Context(), s.open()
	head := s.repo.Push(testbed.Author, "team/next", testbed.Files{"next.tf": "\n"})
	second := s.repo.Open(testbed.Author, "team/next", "main", "Next")
	equal(t, "tip", must(s.bot.Tip(ctx, first.Repo, "team/next"))(t), head)
	_, err := s.bot.Tip(ctx, first.Repo, "team")
	notFound(t, "the tip of an absent branch", err)

	recent := func(since time.Time) (numbers []int64) {
		for _, r := range must(s.bot.Recent(ctx, first.Repo, since))(t) {
			numbers = append(numbers, r.Number)
		}
		return numbers
	}
	s.repo.Close(testbed.Author, second)
	tick()
	s.repo.Comment(testbed.Operator, first.Number, "/plan")
	commented := s.read(first.Number).Updated
	equal(t, "all", recent(time.Time{}), []int64{first.Number, second})
	want := []int64{first.Number}
	if s.server.Kind() == "gitlab" {
		want = append(want, second)
	}
	equal(t, "since the comment", recent(commented), want)
	equal(t, "later", recent(commented.Add(2*time.Minute)), nil)

	s.repo.Retarget(first.Number, "team/next")
	equal(t, "target", s.read(first.Number).Target, "team/next")
}

func habits(t *testing.T, s scene) {
	ctx, r := t.Context(), s.open()
	const label = "destroys VMs/disks"
	for _, on := range []bool{false, true, true, false, true} {
		check(t, s.bot.SetLabel(ctx, r, label, on))
		want := map[bool][]string{true: {label}}[on]
		equal(t, "labels", s.repo.Labels(r.Number), want)
	}
	equal(t, "the request's labels", s.read(r.Number).Labels, []string{label})

	objectors := func() []forge.User { return must(s.bot.Objectors(ctx, r))(t) }
	s.repo.Approve(testbed.Reviewer, r.Number)
	s.repo.RequestChanges(testbed.Reviewer, r.Number)
	s.repo.Approve(testbed.Operator, r.Number)
	equal(t, "objectors", objectors(), []forge.User{s.user(testbed.Reviewer)})
	equal(t, "approvals", len(must(s.bot.Approvals(ctx, r))(t)), 1)
	s.repo.Approve(testbed.Reviewer, r.Number)
	equal(t, "objectors after an approval", objectors(), nil)

	for login, want := range map[string]bool{testbed.Operator: true, testbed.Author: false, testbed.Outsider: false} {
		equal(t, login+" is in the group", must(s.bot.InGroup(ctx, testbed.Group, s.user(login)))(t), want)
	}
	for _, absent := range []string{"infra/absent", "absent/operators", "absent"} {
		_, err := s.bot.InGroup(ctx, absent, s.user(testbed.Operator))
		notFound(t, absent, err)
		final(t, absent, err, "check its name")
	}
}

func merging(t *testing.T, s scene) {
	const required = "planwarden/apply"
	s.repo.Protect(required)
	ctx, old := t.Context(), s.open()
	s.repo.Push(testbed.Author, "change", testbed.Files{"more.tf": "\n"})
	final(t, "a moved head", s.bot.Merge(ctx, old), "newer commit")
	r := s.read(old.Number)
	final(t, "a reader's merge", s.as(testbed.Reader).Merge(ctx, r), "may not merge")
	if err := s.bot.Merge(ctx, r); err == nil || retry.IsFinal(err) {
		t.Errorf("without the required status: got %v, want an error worth another try", err)
	}
	must(s.bot.SetStatus(ctx, r, forge.Status{Name: required, State: forge.Success}))(t)
	eventually(t, "merge", func() string { return fmt.Sprint(s.bot.Merge(ctx, r)) }, "<nil>")
	equal(t, "state", s.repo.State(r.Number), "merged")
	check(t, s.bot.Merge(ctx, r))
}

func renaming(t *testing.T, s scene) {
	ctx, old := t.Context(), s.open()
	s.repo.Rename(fmt.Sprint("renamed-", old.RepoID))
	fresh := must(adapters[s.server.Kind()](s.options))(t)
	equal(t, "by id", must(fresh.RepoByID(ctx, old.RepoID))(t), forge.Repo{ID: old.RepoID, Path: s.repo.Path()})
	_, err := fresh.RepoByID(ctx, 999_999)
	notFound(t, "an absent id", err)

	r := must(fresh.Request(ctx, old.Repo, old.Number))(t)
	equal(t, "path", r.Repo, s.repo.Path())
	equal(t, "head", tip(t, s.remote(r), s.remote(r).HeadRef), r.Head)
	must(fresh.CreateComment(ctx, r, "by the new path"))(t)
	// A write by the old path either happens or fails. It never passes for done.
	want := 2
	if _, err := fresh.CreateComment(ctx, old, "by the old path"); err != nil {
		want = 1
	}
	equal(t, "comments", len(s.repo.Comments(r.Number)), want)
}

func settingUp(t *testing.T, s scene) {
	ctx, repo, admin := t.Context(), s.repo.Path(), s.as(testbed.Admin)
	const url = "http://127.0.0.1:1/webhooks/forge"
	equal(t, "the bot's access", must(s.bot.Access(ctx, repo))(t),
		forge.Access{Write: true, Admin: s.options.AppID != 0})
	equal(t, "a reader's access", must(s.as(testbed.Reader).Access(ctx, repo))(t), forge.Access{})
	equal(t, "an admin's access", must(admin.Access(ctx, repo))(t), forge.Access{Write: true, Admin: true})
	_, err := s.bot.Access(ctx, "infra/absent")
	notFound(t, "access to an absent repository", err)
	err = s.as(testbed.Author).PutWebhook(ctx, repo, 0, url, secret)
	final(t, "a writer's webhook", err, "): it needs ")
	equal(t, "ErrNotAdmin", errors.Is(err, forge.ErrNotAdmin), true)

	ungated := must(s.bot.MergeGate(ctx, repo))(t)
	equal(t, "gated at first, and has a remedy", []bool{ungated.By != "", ungated.Remedy != ""}, []bool{false, true})
	for required, want := range map[string]bool{
		forge.GateStatus: true, "ci/lint": s.server.Kind() == "gitlab", "plan*": s.server.Kind() != "github",
	} {
		s.repo.Protect(required)
		equal(t, "gated by requiring "+required, must(s.bot.MergeGate(ctx, repo))(t).By != "", want)
	}
	equal(t, "the expiry of a token without one", must(s.bot.TokenExpiry(ctx))(t), time.Time{})

	only := func(url string) int64 {
		t.Helper()
		hooks := must(admin.Webhooks(ctx, repo))(t)
		if len(hooks) != 1 {
			t.Fatalf("got %+v, want one webhook", hooks)
		}
		equal(t, "webhook", hooks[0], forge.Webhook{ID: hooks[0].ID, URL: url, Active: true})
		return hooks[0].ID
	}
	s.repo.SetWebhook(url, secret)
	only(url)
	check(t, admin.PutWebhook(ctx, repo, 0, url, secret))
	check(t, admin.PutWebhook(ctx, repo, only(url), url+"-2", secret))
	only(url + "-2")
}
