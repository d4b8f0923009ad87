package gitlab

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"errors"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/planwarden/planwarden/internal/forge"
	"github.com/planwarden/planwarden/internal/forge/internal/rest"
)

const (
	// maxSkew is how far the timestamp of a signed webhook request may be from our clock.
	maxSkew = 5 * time.Minute
	// signingPrefix starts a signing token.
	signingPrefix = "whsec_"
)

type receiver struct {
	secret string
	// signingKey is set when the secret is a signing token.
	signingKey []byte
}

func newReceiver(secret string) (receiver, error) {
	encoded, signing := strings.CutPrefix(secret, signingPrefix)
	if !signing {
		return receiver{secret: secret}, nil
	}
	key, err := base64.StdEncoding.DecodeString(encoded)
	if err != nil || len(key) == 0 {
		return receiver{}, errors.New("the webhook_secret starts with whsec_, but no base64 follows: " +
			"copy the whole signing token from GitLab")
	}
	return receiver{secret: secret, signingKey: key}, nil
}

func (r receiver) Receive(header http.Header, body []byte) (forge.Hint, error) {
	if !r.authentic(header, body) {
		return forge.Hint{}, forge.ErrSignature
	}
	return hint(body), nil
}

func (r receiver) authentic(header http.Header, body []byte) bool {
	if r.signingKey != nil && header.Get("Webhook-Signature") != "" {
		return r.signed(header, body)
	}
	// Hashing first keeps the secret's length out of the timing.
	got, want := sha256.Sum256([]byte(header.Get("X-Gitlab-Token"))), sha256.Sum256([]byte(r.secret))
	return r.secret != "" && hmac.Equal(got[:], want[:])
}

// signed checks a signature of the Standard Webhooks scheme.
func (r receiver) signed(header http.Header, body []byte) bool {
	timestamp := header.Get("Webhook-Timestamp")
	seconds, err := strconv.ParseInt(timestamp, 10, 64)
	if err != nil || time.Since(time.Unix(seconds, 0)).Abs() > maxSkew {
		return false
	}
	mac := hmac.New(sha256.New, r.signingKey)
	mac.Write([]byte(header.Get("Webhook-Id") + "." + timestamp + "."))
	mac.Write(body)
	want := []byte("v1," + base64.StdEncoding.EncodeToString(mac.Sum(nil)))
	return slices.ContainsFunc(strings.Fields(header.Get("Webhook-Signature")), func(got string) bool {
		return hmac.Equal([]byte(got), want)
	})
}

type event struct {
	Kind       string  `json:"object_kind"`
	Ref        string  `json:"ref"`
	User       user    `json:"user"`
	Project    project `json:"project"`
	Attributes struct {
		ID  int64  `json:"id"`
		Ref string `json:"ref"`
		Tag bool   `json:"tag"`
		// Source is what started a pipeline, but for a merge request it is an object.
		Source     any    `json:"source"`
		IID        int64  `json:"iid"`
		Action     string `json:"action"`
		Note       string `json:"note"`
		OldHead    string `json:"oldrev"`
		LastCommit struct {
			ID string `json:"id"`
		} `json:"last_commit"`
		NoteOn string `json:"noteable_type"` //nolint:misspell // GitLab spells it so.
	} `json:"object_attributes"`
	MergeRequest struct {
		IID int64 `json:"iid"`
	} `json:"merge_request"`
}

func hint(body []byte) forge.Hint {
	var e event
	if json.Unmarshal(body, &e) != nil {
		return forge.Hint{}
	}
	repo := e.Project.convert()
	about := e.Attributes
	switch {
	case e.Kind == "push":
		return rest.BranchHint(repo, e.Ref)
	case e.Kind == "pipeline" && about.Source != fromStatuses && !about.Tag:
		// A new pipeline lacks our statuses. Its first event can have any status, and can
		// come before GitLab shows it on the request, so each of its events counts.
		if e.MergeRequest.IID == 0 && repo.Path != "" && about.Ref != "" {
			return forge.Hint{Repo: repo.Path, RepoID: repo.ID, Source: about.Ref}
		}
		return rest.RequestHint(repo, e.MergeRequest.IID)
	case e.Kind == "note" && about.NoteOn == "MergeRequest":
		comment := forge.Comment{ID: about.ID, Body: about.Note, Edited: about.Action == "update"}
		return rest.CommentHint(repo, e.MergeRequest.IID, comment)
	case e.Kind == "merge_request" && about.Action == "update" && about.OldHead != "":
		return rest.PushHint(repo, about.IID, e.User.convert(), about.LastCommit.ID)
	case e.Kind == "merge_request":
		return rest.RequestHint(repo, about.IID)
	}
	return forge.Hint{}
}
