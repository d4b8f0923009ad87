package forge_test

import (
	"errors"
	"testing"
	"time"

	"github.com/planwarden/planwarden/internal/forge"
	"github.com/planwarden/planwarden/internal/forge/internal/canned"
	"github.com/planwarden/planwarden/internal/support/retry"
)

// closed is how an old or locked-down forge answers for an endpoint.
var closed = []canned.Answer{{Status: 403}, {Status: 404}, {Status: 405}, {Status: 501}}

const someUser = `{"id":5,"login":"bot","username":"bot"}`

func TestAnUnreadListOfIssuesIsNoProofOfNone(t *testing.T) {
	eachAdapter(t, func(t *testing.T, newForge func(forge.Options) (forge.Forge, error)) {
		for _, answer := range closed {
			for _, script := range []canned.Script{{"": {answer}},
				{"/user": canned.JSON(someUser), "/issues": {answer}}} {
				_, err := must(newForge(canned.Serve(t, script).Options))(t).FindIssue(t.Context(),
					someRequest.Repo, "marker")
				if err == nil || errors.Is(err, forge.ErrNotFound) || retry.IsFinal(err) {
					t.Errorf("HTTP %d: got %v, want an error worth another try", answer.Status, err)
				}
			}
		}
	})
}

func TestAnIssueIsFoundWithoutItsAuthor(t *testing.T) {
	eachAdapter(t, func(t *testing.T, newForge func(forge.Options) (forge.Forge, error)) {
		server := canned.Serve(t, canned.Script{"/user": canned.JSON(someUser), "/issues": {{Body: `[
			{"number":2,"iid":2,"title":"[marker]","user":{"id":6},"author":{"id":6}},
			{"number":3,"iid":3,"title":"[marker]"}]`}, {Body: "[]"}}})
		equal(t, "issue",
			must(must(newForge(server.Options))(t).FindIssue(t.Context(), someRequest.Repo, "marker"))(t).Number, 3)
	})
}

func TestGitTellsTheDefaultBranchWhereTheAPIDoesNot(t *testing.T) {
	const refs = "001e# service=git-upload-pack\n" +
		"000000ff1a2b HEAD\x00thin-pack symref=HEAD:refs/heads/live/eu agent=git\n"
	eachAdapter(t, func(t *testing.T, newForge func(forge.Options) (forge.Forge, error)) {
		for _, answer := range append([]canned.Answer{{Body: "{}"}}, closed...) {
			f := must(
				newForge(canned.Serve(t, canned.Script{"/prod": {answer}, "/info/refs": canned.JSON(refs)}).Options))(t)
			equal(t, "branch", must(f.DefaultBranch(t.Context(), someRequest.Repo))(t), "live/eu")
		}
	})
}

func TestAClosedBranchIsNotFound(t *testing.T) {
	eachAdapter(t, func(t *testing.T, newForge func(forge.Options) (forge.Forge, error)) {
		for _, answer := range closed {
			_, err := must(newForge(canned.Serve(t, canned.Script{"": {answer}}).Options))(t).Tip(t.Context(),
				someRequest.Repo, "main")
			if !errors.Is(err, forge.ErrNotFound) {
				t.Errorf("HTTP %d: got %v", answer.Status, err)
			}
		}
	})
}

func TestAnUndatedRequestIsRecent(t *testing.T) {
	eachAdapter(t, func(t *testing.T, newForge func(forge.Options) (forge.Forge, error)) {
		f := must(newForge(canned.Serve(t, canned.Script{
			"": {{Body: `[{"number":7,"iid":7,"state":"closed","head":{},"base":{}}]`}, {Body: "null"}},
		}).Options))(t)
		equal(t, "requests", len(must(f.Recent(t.Context(), someRequest.Repo, time.Now()))(t)), 1)
	})
}

func TestAHollowAnswerIsNoClosedRequest(t *testing.T) {
	eachAdapter(t, func(t *testing.T, newForge func(forge.Options) (forge.Forge, error)) {
		ctx, r := t.Context(), someRequest
		answering := func(body string) forge.Forge {
			return must(newForge(canned.Serve(t, canned.Script{"": canned.JSON(body)}).Options))(t)
		}
		failures := map[string]error{
			"OpenRequests": failure(answering("[{}]").OpenRequests(ctx, r.Repo)),
			"Recent":       failure(answering("[{}]").Recent(ctx, r.Repo, time.Time{})),
			"Issue":        failure(answering("null").Issue(ctx, r.Repo, 1)),
			"CreateIssue":  failure(answering("{}").CreateIssue(ctx, r.Repo, "title", "body")),
		}
		for _, body := range []string{"null", "{}", `{"number":7,"iid":7}`, `{"state":"closed"}`} {
			f := answering(body)
			failures["Request "+body], failures["Merge "+body] = failure(f.Request(ctx, r.Repo, r.Number)),
				f.Merge(ctx, r)
			failures["CreateRequest "+body] = failure(f.CreateRequest(ctx, r.Repo, forge.Proposal{}))
		}
		for call, err := range failures {
			if err == nil || errors.Is(err, forge.ErrNotFound) || retry.IsFinal(err) {
				t.Errorf("%s: got %v, want an error worth another try", call, err)
			}
		}
	})
}
