package github

import (
	"cmp"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/planwarden/planwarden/internal/testbed/fakeforge"
)

// activity is a push, as the repository's activity lists it.
type activity struct {
	fakeforge.Event
	id   int64
	kind string
	at   time.Time
}

// Sign adds the HMAC of the body.
func (*repository) Sign(header http.Header, hook *fakeforge.Hook, body []byte) {
	if hook.Secret == "" {
		return
	}
	mac := hmac.New(sha256.New, []byte(hook.Secret))
	mac.Write(body)
	header.Set("X-Hub-Signature-256", "sha256="+hex.EncodeToString(mac.Sum(nil)))
}

// Announce adds a push to the activity, and returns the event's delivery.
func (r *repository) Announce(e fakeforge.Event) *fakeforge.Delivery {
	var event string
	var body object
	switch e.Kind {
	case fakeforge.Pushed:
		r.activity = append(r.activity, activity{
			Event: e, id: r.Server.NextID(), kind: r.activityKind(e), at: r.Server.Now(),
		})
		event, body = "push", pushPayload(e)
	case fakeforge.Commented, fakeforge.CommentEdited, fakeforge.CommentDeleted:
		event, body = "issue_comment", r.commentPayload(e)
	case fakeforge.Approved:
		review := r.reviewJSON(e.Request, e.Approval, strings.ToLower(reviewState(e.Approval)))
		event, body = "pull_request_review", object{
			"action": "submitted", "review": review, "pull_request": r.listedPullJSON(e.Request),
		}
	default:
		event, body = "pull_request", r.pullPayload(e)
	}
	body["repository"], body["sender"] = repoJSON(r.Repo, nil), userJSON(r.Server, e.Actor)
	header := http.Header{}
	header.Set("User-Agent", "GitHub-Hookshot/0000000")
	header.Set("X-GitHub-Event", event)
	header.Set("X-GitHub-Delivery", fakeforge.UUID())
	return &fakeforge.Delivery{Event: event, Header: header, Body: body}
}

func (r *repository) activityKind(e fakeforge.Event) string {
	isMerged := func(q *fakeforge.Request) bool { return q.MergeCommit == e.After && q.Target == e.Branch }
	switch {
	case e.Before == "":
		return "branch_creation"
	case e.After == "":
		return "branch_deletion"
	case slices.ContainsFunc(r.Requests, isMerged):
		return "pr_merge"
	}
	return "push"
}

func pushPayload(e fakeforge.Event) object {
	payload := object{
		"ref": "refs/heads/" + e.Branch, "before": cmp.Or(e.Before, fakeforge.NoCommit),
		"after": cmp.Or(e.After, fakeforge.NoCommit), "created": e.Before == "", "deleted": e.After == "",
		"forced": false, "commits": []object{}, "head_commit": nil,
		"pusher": object{"name": e.Actor.Login, "email": e.Actor.Email()},
	}
	if e.After != "" {
		payload["head_commit"], payload["commits"] = object{"id": e.After}, []object{{"id": e.After}}
	}
	return payload
}

// commentPayload names no head commit.
func (r *repository) commentPayload(e fakeforge.Event) object {
	payload := object{
		"action": "created", "issue": r.issueJSON(pullAsIssue(e.Request)), "comment": r.commentJSON(e.Comment),
	}
	if e.Kind == fakeforge.CommentEdited {
		payload["action"], payload["changes"] = "edited", object{"body": object{"from": e.Before}}
	}
	if e.Kind == fakeforge.CommentDeleted {
		payload["action"] = "deleted"
	}
	return payload
}

func (r *repository) pullPayload(e fakeforge.Event) object {
	payload := object{"number": e.Request.Number, "pull_request": r.pullJSON(e.Request, "unknown")}
	switch e.Kind {
	case fakeforge.HeadMoved:
		payload["action"], payload["before"], payload["after"] = "synchronize", e.Before, e.After
	case fakeforge.DraftToggled:
		payload["action"] = map[bool]string{true: "converted_to_draft", false: "ready_for_review"}[e.Request.Draft]
	case fakeforge.Retargeted:
		payload["action"], payload["changes"] = "edited", object{"base": object{"ref": object{"from": e.Before}}}
	case fakeforge.Labelled:
		payload["action"] = "labeled"
	case fakeforge.Ended:
		payload["action"] = "closed"
	case fakeforge.Reopened:
		payload["action"] = "reopened"
	default:
		payload["action"] = "opened"
	}
	return payload
}
