package rest

import (
	"bytes"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"net/url"
	"strings"

	"github.com/planwarden/planwarden/internal/forge"
)

// Signed reports whether signature is the hex HMAC-SHA256 of body. An empty secret signs nothing.
func Signed(secret, signature string, body []byte) bool {
	got, err := hex.DecodeString(signature)
	mac := hmac.New(sha256.New, []byte(secret))
	mac.Write(body)
	return secret != "" && err == nil && hmac.Equal(got, mac.Sum(nil))
}

// Payload returns the JSON in a webhook request's body. In a form-encoded body, that is the field "payload". Any
// other body is returned as it is.
func Payload(body []byte) []byte {
	if field, ok := bytes.CutPrefix(body, []byte("payload=")); ok {
		if payload, err := url.QueryUnescape(string(field)); err == nil {
			return []byte(payload)
		}
	}
	return body
}

// BranchHint is the hint for a push to ref, which is zero unless ref is a branch.
func BranchHint(repo forge.Repo, ref string) forge.Hint {
	branch, ok := strings.CutPrefix(ref, "refs/heads/")
	if !ok || repo.Path == "" || branch == "" {
		return forge.Hint{}
	}
	return forge.Hint{Repo: repo.Path, RepoID: repo.ID, Branch: branch}
}

// RequestHint returns the hint for a change to a request. It is zero if the repository or the number is missing.
func RequestHint(repo forge.Repo, number int64) forge.Hint {
	if repo.Path == "" || number <= 0 {
		return forge.Hint{}
	}
	return forge.Hint{Repo: repo.Path, RepoID: repo.ID, Number: number}
}

// PushHint is RequestHint for a push to the request. It names the pusher and
// the head only when both are known.
func PushHint(repo forge.Repo, number int64, pusher forge.User, head string) forge.Hint {
	hint := RequestHint(repo, number)
	if hint.Repo != "" && pusher.ID != 0 && head != "" {
		hint.Pusher = pusher
		hint.Head = head
	}
	return hint
}

// CommentHint is RequestHint for a comment that was written or edited.
func CommentHint(repo forge.Repo, number int64, comment forge.Comment) forge.Hint {
	hint := RequestHint(repo, number)
	if hint.Repo != "" && comment.Edited {
		hint.Edited = comment.ID
	}
	if hint.Repo != "" && strings.Contains(comment.Body, forge.MarkerPrefix) {
		hint.Marked = comment.Body
	}
	return hint
}

// Event holds the fields that we read from a webhook of GitHub, or of Gitea, which imitates it. It has no other
// fields, so that their types cannot break the decoding.
type Event struct {
	Action  string `json:"action"`
	Ref     string `json:"ref"`
	RefType string `json:"ref_type"`
	After   string `json:"after"`
	IsPull  bool   `json:"is_pull"` // Only Gitea sends it.
	Comment struct {
		ID   int64  `json:"id"`
		Body string `json:"body"`
	} `json:"comment"`
	MergeGroup struct {
		Ref string `json:"head_ref"`
	} `json:"merge_group"`
	Repository struct {
		ID       int64  `json:"id"`
		FullName string `json:"full_name"`
	} `json:"repository"`
	Sender struct {
		ID    int64  `json:"id"`
		Login string `json:"login"`
		Type  string `json:"type"`
	} `json:"sender"`
	PullRequest struct {
		Number int64 `json:"number"`
		Head   struct {
			SHA string `json:"sha"`
		} `json:"head"`
	} `json:"pull_request"`
	Issue struct {
		Number      int64     `json:"number"`
		PullRequest *struct{} `json:"pull_request"`
	} `json:"issue"`
}

// CommentHint returns the hint for an event about a comment that was written or edited.
func (e Event) CommentHint(repo forge.Repo) forge.Hint {
	comment := forge.Comment{ID: e.Comment.ID, Body: e.Comment.Body, Edited: e.Action == "edited"}
	return CommentHint(repo, e.Issue.Number, comment)
}
