package gitea

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	sdk "code.gitea.io/sdk/gitea"

	"github.com/planwarden/planwarden/internal/forge"
	"github.com/planwarden/planwarden/internal/forge/internal/rest"
)

// maxActivityPages bounds the search for a push to the repository's newest 1,000 events.
const maxActivityPages = 20

// Pusher prefers the repository's activity feed, since a pull request's timeline also shows a push by the user who
// opened it or changed its target. The feed leaves out private users. If neither names the pusher, Pusher returns the
// head's committer.
func (a *adapter) Pusher(ctx context.Context, r forge.Request) (forge.User, error) {
	if !r.Fork {
		if pusher, err := a.pusherInActivity(ctx, r); err != nil || pusher.ID != 0 {
			return pusher, err
		}
	}
	pusher, err := a.pusherInTimeline(ctx, r)
	if err != nil || pusher.ID != 0 && pusher.ID != r.Author.ID {
		return pusher, err
	}
	committer, err := a.committer(ctx, r)
	return cmp.Or(committer, pusher), err
}

// committer returns the account that has the email address of the head's committer, if one does.
func (a *adapter) committer(ctx context.Context, r forge.Request) (forge.User, error) {
	var commit struct {
		Committer *sdk.User `json:"committer"`
	}
	response, err := a.get(ctx, r.Repo, "git/commits/"+r.Head+"?stat=false&files=false&verification=false", &commit)
	err = a.explain("read who committed to "+subject(r), response, err)
	if rest.Unavailable(err) {
		return forge.User{}, nil
	}
	return convertUser(commit.Committer), err
}

func (a *adapter) pusherInActivity(ctx context.Context, r forge.Request) (forge.User, error) {
	for page := 1; page <= maxActivityPages; page++ {
		var events []struct {
			Type    string    `json:"op_type"`
			User    *sdk.User `json:"act_user"`
			Ref     string    `json:"ref_name"`
			Content string    `json:"content"`
		}
		response, err := a.get(ctx, r.Repo, fmt.Sprintf("activities/feeds?limit=50&page=%d", page), &events)
		err = a.explain("read who pushed to "+subject(r), response, err)
		if err != nil && !rest.Unavailable(err) {
			return forge.User{}, err
		}
		if len(events) == 0 {
			break
		}
		for _, e := range events {
			var push struct{ HeadCommit struct{ Sha1 string } }
			isPush := e.Type == "commit_repo" && json.Unmarshal([]byte(e.Content), &push) == nil
			if isPush && push.HeadCommit.Sha1 == r.Head && strings.TrimPrefix(e.Ref, "refs/heads/") == r.Source {
				return convertUser(e.User), nil
			}
		}
	}
	return forge.User{}, nil
}

func (a *adapter) pusherInTimeline(ctx context.Context, r forge.Request) (forge.User, error) {
	timeline, err := a.timeline(ctx, r, time.Time{})
	if rest.Unavailable(err) {
		return forge.User{}, nil
	} else if err != nil {
		return forge.User{}, err
	}
	for i, entry := range slices.Backward(timeline) {
		retargeted := i > 0 && timeline[i-1].Type == retargetEntry
		if entry.Type == "pull_push" && !retargeted && pushedHead(entry.Body) == r.Head {
			return convertUser(entry.User), nil
		}
	}
	return forge.User{}, nil
}

// pushedHead returns the commit that a timeline's push ended on.
func pushedHead(body string) string {
	var push struct {
		Commits []string `json:"commit_ids"`
	}
	if json.Unmarshal([]byte(body), &push) != nil || len(push.Commits) == 0 {
		return ""
	}
	return push.Commits[len(push.Commits)-1]
}
