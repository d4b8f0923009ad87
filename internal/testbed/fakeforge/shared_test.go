package fakeforge_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/planwarden/planwarden/internal/testbed"
)

// faulty is what both a fake and its repositories offer.
type faulty interface {
	SetDown(bool)
	LoseNextReply(method, pathSuffix string)
	DeliverTwice(bool)
	Calls() []string
}

func TestTheAPIRefuses(t *testing.T) {
	onFakes(t, func(t *testing.T, s scene) {
		limit, invalid := pick(s, 1_000_000, 65536), pick(s, 400, 422)
		status := "statuses/" + s.head
		for name, c := range map[string]struct {
			user, path string
			body       object
			want       int
		}{
			"a bad token":            {"nobody", s.commentsPath(), object{"body": "hi"}, 401},
			"a blank comment":        {testbed.Bot, s.commentsPath(), object{"body": " "}, invalid},
			"a comment at the limit": {testbed.Bot, s.commentsPath(), object{"body": strings.Repeat("é", limit)}, 201},
			"a longer comment": {testbed.Bot, s.commentsPath(),
				object{"body": strings.Repeat("é", limit+1)}, invalid},
			"an unknown request": {testbed.Bot, strings.Replace(s.commentsPath(), "1", "9", 1),
				object{"body": "hi"}, 404},
			"an unknown repository": {testbed.Bot, pick(s, "/projects/a%2Fb/issues", "/repos/a/b/issues"),
				object{"title": "hi"}, 404},
			"a long title":      {testbed.Bot, "issues", object{"title": strings.Repeat("x", 257)}, invalid},
			"a reader's status": {testbed.Reader, status, object{"state": "success"}, pick(s, 403, 404)},
			"an unknown state":  {testbed.Bot, status, object{"state": pick(s, "failure", "failed")}, invalid},
			"a long description": {testbed.Bot, status,
				object{"state": "success", "description": strings.Repeat("x", pick(s, 256, 141))}, invalid},
			"an emoji in a status": {testbed.Bot, status, object{"state": "success", "description": "🛑"},
				pick(s, 201, 422)},
			"an unknown commit": {testbed.Bot, "statuses/" + strings.Repeat("a", 40), object{"state": "success"},
				pick(s, 404, 422)},
		} {
			equal(t, name, s.call(c.user, http.MethodPost, c.path, c.body).status, c.want)
		}
	})
}

func TestListsArePaged(t *testing.T) {
	onFakes(t, func(t *testing.T, s scene) {
		for i := range 105 {
			s.Comment(testbed.Author, 1, fmt.Sprint(i))
		}
		first := get[[]struct{ Body string }](s, s.commentsPath())
		equal(t, "the default page", len(first), pick(s, 20, 30))
		equal(t, "the first comment", first[0].Body, pick(s, "104", "0"))
		for page, want := range map[int]int{1: 100, 2: 5, 3: 0} {
			path := fmt.Sprintf("%s?per_page=500&page=%d", s.commentsPath(), page)
			equal(t, path, len(get[[]object](s, path)), want)
			link := s.call(testbed.Bot, http.MethodGet, path, nil).header.Get("Link")
			equal(t, "a next page after "+path, strings.Contains(link, `rel="next"`), page == 1)
		}
	})
}

func TestIssuesAreFound(t *testing.T) {
	onFakes(t, func(t *testing.T, s scene) {
		s.call(testbed.Bot, http.MethodPost, "issues",
			object{"title": "Failed run42", pick(s, "description", "body"): "Gone"})
		s.call(testbed.Reader, http.MethodPost, "issues", object{"title": "About run42"})
		s.call(testbed.Bot, http.MethodPost, "issues", object{"title": "Failed run43"})
		equal(t, "the first issue", s.Issues()[0],
			testbed.Issue{Number: pick[int64](s, 1, 2), Author: testbed.Bot, Title: "Failed run42", Body: "Gone"})
		equal(t, "the list, in which GitHub has the request too", len(get[[]object](s, "issues")), pick(s, 3, 4))

		type found = []struct{ Title string }
		var got found
		if s.forge.Kind() == "gitlab" {
			got = get[found](s, "issues?search=RUN42&in=title&scope=created_by_me")
		} else {
			got = get[struct{ Items found }](s,
				"/search/issues?q=RUN42+in:title+is:issue+author:planwarden+repo:"+s.Path()).Items
		}
		equal(t, "the search", got, found{{"Failed run42"}})
	})
}

func TestFaults(t *testing.T) {
	onFakes(t, func(t *testing.T, s scene) {
		for _, faults := range []faulty{s.forge.(faulty), s.Repo.(faulty)} {
			before := len(s.Comments(1))
			comment := func() int {
				return s.call(testbed.Bot, http.MethodPost, s.commentsPath(), object{"body": "hi"}).status
			}
			faults.SetDown(true)
			equal(t, "a call while down", comment(), 503)
			if _, err := s.git(testbed.Bot, t.TempDir(), "ls-remote", s.remote()); err == nil {
				t.Error("git could read while the forge was down")
			}
			faults.SetDown(false)

			faults.LoseNextReply(http.MethodPost, s.commentsPath())
			get[[]object](s, s.commentsPath())
			equal(t, "a lost reply, and the next", []int{comment(), comment()}, []int{502, 201})
			equal(t, "the comments made", len(s.Comments(1))-before, 2)
			calls := faults.Calls()
			equal(t, "the last call", calls[len(calls)-1],
				"POST "+pick(s, "/api/v4/projects/", "/api/v3/repos/")+s.Path()+"/"+s.commentsPath())
		}
	})
}

func TestADeliveryIsTriedOnceUnlessDoubled(t *testing.T) {
	onFakes(t, func(t *testing.T, s scene) {
		deliveries := s.listen(http.StatusInternalServerError)
		s.Comment(testbed.Author, 1, "said once")
		s.forge.(faulty).DeliverTwice(true)
		s.Comment(testbed.Author, 1, "said twice")
		s.SetWebhook("", "")
		s.Comment(testbed.Author, 1, "said to nobody")
		s.Repo.(interface{ AwaitDeliveries() }).AwaitDeliveries()

		equal(t, "the deliveries", len(deliveries), 3)
		first, second := await(t, deliveries, "said twice"), await(t, deliveries, "said twice")
		equal(t, "the repeat's headers", second.header, first.header)
	})
}

func TestRequestsFollowAGitClient(t *testing.T) {
	onFakes(t, func(t *testing.T, s scene) {
		dir := s.clone()
		s.mustGit(testbed.Author, dir, "commit", "--allow-empty", "-m", "Start over")
		if _, err := s.git(testbed.Reader, dir, "push", "--force", "origin", "HEAD:change"); err == nil {
			t.Error("a reader could push")
		}
		if _, err := s.git(testbed.Author, dir, "push", "--force", "origin",
			pick(s, "HEAD:refs/merge-requests/1/head", "HEAD:refs/pull/1/head")); err == nil {
			t.Error("a request's ref could be pushed to")
		}
		s.mustGit(testbed.Author, dir, "push", "--force", "origin", "HEAD:change")
		equal(t, "the head", s.Head(1), s.mustGit(testbed.Author, dir, "rev-parse", "HEAD"))
		s.mustGit(testbed.Author, dir, "push", "origin", ":change")
		equal(t, "the state without a branch",
			get[struct{ State string }](s, pick(s, "merge_requests/1", "pulls/1")).State, "closed")
	})
}

func TestAConflictIsNotMerged(t *testing.T) {
	onFakes(t, func(_ *testing.T, s scene) {
		s.Push(testbed.Operator, "main", testbed.Files{"main.tf": "conflicting\n"})
		s.refused("a merge with a conflict", func() { s.Merge(testbed.Author, 1) })
	})
}
