package gitea

import (
	"cmp"
	"encoding/json"
	"net/http"
	"strings"

	"github.com/planwarden/planwarden/internal/forge"
	"github.com/planwarden/planwarden/internal/forge/internal/rest"
)

// Receive checks the signature against the JSON, which is what Gitea signs even
// when it sends that in a form.
func (a *adapter) Receive(header http.Header, body []byte) (forge.Hint, error) {
	payload := rest.Payload(body)
	if !rest.Signed(a.secret, header.Get("X-Gitea-Signature"), payload) {
		return forge.Hint{}, forge.ErrSignature
	}
	return hint(cmp.Or(header.Get("X-Gitea-Event-Type"), header.Get("X-Gitea-Event")), payload), nil
}

func hint(kind string, payload []byte) forge.Hint {
	var e rest.Event
	if json.Unmarshal(payload, &e) != nil {
		return forge.Hint{}
	}
	repo := forge.Repo{ID: e.Repository.ID, Path: e.Repository.FullName}
	switch {
	case kind == "push":
		return rest.BranchHint(repo, e.Ref)
	case kind == "delete" && e.RefType == "branch":
		// Gitea sends no push event for a deletion, and no event when it changes the target of pull requests.
		return rest.BranchHint(repo, "refs/heads/"+e.Ref)
	case e.IsPull && e.Action != "deleted":
		return e.CommentHint(repo)
	case e.IsPull:
		return rest.RequestHint(repo, e.Issue.Number)
	case !strings.HasPrefix(kind, "pull_request"):
		return forge.Hint{}
	case e.Action == "synchronized":
		pusher := forge.User{ID: e.Sender.ID, Login: e.Sender.Login, Bot: e.Sender.ID < 0}
		return rest.PushHint(repo, e.PullRequest.Number, pusher, e.PullRequest.Head.SHA)
	}
	return rest.RequestHint(repo, e.PullRequest.Number)
}
