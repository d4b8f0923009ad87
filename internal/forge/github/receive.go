package github

import (
	"cmp"
	"encoding/json"
	"net/http"
	"strings"

	"github.com/planwarden/planwarden/internal/forge"
	"github.com/planwarden/planwarden/internal/forge/internal/rest"
)

// Receive accepts only the SHA-256 signature, though GitHub also sends a SHA-1 signature.
func (a *adapter) Receive(header http.Header, body []byte) (forge.Hint, error) {
	signature, ok := strings.CutPrefix(header.Get("X-Hub-Signature-256"), "sha256=")
	if !ok || !rest.Signed(a.secret, signature, body) {
		return forge.Hint{}, forge.ErrSignature
	}
	return hint(header.Get("X-GitHub-Event"), rest.Payload(body)), nil
}

func hint(kind string, payload []byte) forge.Hint {
	var e rest.Event
	if json.Unmarshal(payload, &e) != nil {
		return forge.Hint{}
	}
	repo := forge.Repo{ID: e.Repository.ID, Path: e.Repository.FullName}
	switch {
	case kind == "push" && queuedRequest(e.Ref) != 0:
		return rest.RequestHint(repo, queuedRequest(e.Ref))
	case kind == "merge_group":
		return rest.RequestHint(repo, queuedRequest(e.MergeGroup.Ref))
	case kind == "push":
		return rest.BranchHint(repo, e.Ref)
	case kind == "issue_comment" && e.Issue.PullRequest != nil && e.Action != "deleted":
		return e.CommentHint(repo)
	case kind == "issue_comment" && e.Issue.PullRequest != nil:
		return rest.RequestHint(repo, e.Issue.Number)
	case kind == "pull_request" && e.Action == "synchronize":
		pusher := forge.User{ID: e.Sender.ID, Login: e.Sender.Login, Bot: e.Sender.Type == "Bot"}
		return rest.PushHint(repo, e.PullRequest.Number, pusher, cmp.Or(e.After, e.PullRequest.Head.SHA))
	case kind == "pull_request" || kind == "pull_request_review":
		return rest.RequestHint(repo, e.PullRequest.Number)
	}
	return forge.Hint{}
}
