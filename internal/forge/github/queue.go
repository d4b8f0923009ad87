package github

import (
	"context"
	"errors"
	"fmt"
	"hash/fnv"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"

	sdk "github.com/google/go-github/v60/github"

	"github.com/planwarden/planwarden/internal/forge"
	"github.com/planwarden/planwarden/internal/forge/internal/rest"
)

// A merge queue builds each pull request on a branch of its own, and waits for the
// required statuses on that branch's commit.
const queueBranches = "heads/gh-readonly-queue/"

// queueRef matches such a branch, and gives the target and the request's number.
var queueRef = regexp.MustCompile(`^refs/` + queueBranches + `(.+)/pr-(\d+)-[0-9a-f]+$`)

// queueSettingAge is how soon a new merge queue is noticed.
const queueSettingAge = 10 * time.Minute

// queuedRequest returns the number of the request that a ref of a merge queue is for, or 0.
func queuedRequest(ref string) int64 {
	match := queueRef.FindStringSubmatch(ref)
	if match == nil {
		return 0
	}
	number, _ := strconv.ParseInt(match[2], 10, 64) // A number that is too long names no request.
	return number
}

// queueCommits holds the commits of a repository's merge queues, by request.
type queueCommits map[int64][]string

// pipeline returns a hash of a pull request's queued commits for forge.Request.Pipeline, or 0 if it is not queued.
func (q queueCommits) pipeline(number int64) int64 {
	if len(q[number]) == 0 {
		return 0
	}
	hash := fnv.New64a()
	_, _ = fmt.Fprint(hash, q[number]) // A hash takes any write.
	return int64(hash.Sum64()&math.MaxInt64) | 1
}

func mayBeQueued(r forge.Request) bool { return r.State == forge.Open && r.Target != "" }

func branchKey(repo, branch string) string { return repo + ":" + branch }

// queued lists the commits in the merge queues. It makes no call if the pull request cannot be in a queue.
func (a *adapter) queued(ctx context.Context, repo string, r forge.Request) (queueCommits, error) {
	if !mayBeQueued(r) || !a.mayHaveQueue(ctx, repo, r.Target) {
		return nil, nil
	}
	return a.listQueues(ctx, repo)
}

// pollQueues is like queued, for a poll. It never reads the merge queue setting, since that needs GraphQL, where
// every call counts against a limit. For branches that had no queue, it lists the queues less often.
func (a *adapter) pollQueues(ctx context.Context, repo string, requests []forge.Request) (queueCommits, error) {
	var due []string
	for _, r := range requests {
		key := branchKey(repo, r.Target)
		checked, none := a.noQueue.Load(key)
		if mayBeQueued(r) && (!none || time.Since(checked.(time.Time)) >= queueSettingAge) {
			due = append(due, key)
		}
	}
	if len(due) == 0 {
		return nil, nil
	}
	commits, err := a.listQueues(ctx, repo)
	if err != nil {
		return nil, err
	}
	for _, key := range due {
		if checked, none := a.noQueue.Load(key); none && len(commits) == 0 {
			a.noQueue.CompareAndSwap(key, checked, time.Now())
		}
	}
	return commits, nil
}

func (a *adapter) listQueues(ctx context.Context, repo string) (queueCommits, error) {
	var refs []*sdk.Reference
	response, err := a.poller(repo).get(ctx, repo, "git/matching-refs/"+queueBranches, nil, &refs)
	err = a.explain("list the merge queue of "+repo, response, err)
	if rest.Unavailable(err) {
		return nil, nil
	}
	commits := queueCommits{}
	for _, ref := range refs {
		if number := queuedRequest(ref.GetRef()); number != 0 {
			commits[number] = append(commits[number], ref.GetObject().GetSHA())
		}
	}
	return commits, err
}

// mayHaveQueue is false only where GitHub says that a branch has no merge queue.
func (a *adapter) mayHaveQueue(ctx context.Context, repo, branch string) bool {
	const query = `query($owner: String!, $name: String!, $branch: String!) {
		repository(owner: $owner, name: $name) { mergeQueue(branch: $branch) { id } }
	}`
	key := branchKey(repo, branch)
	may, _ := a.hasQueue.Recall(key, queueSettingAge, func() (bool, error) {
		var data struct {
			Repository struct{ MergeQueue *struct{} }
		}
		vars := repoVariables(repo, variables{"branch": branch})
		err := a.graphQL(ctx, "look for a merge queue", repo, query, vars, &data)
		if err != nil || data.Repository.MergeQueue != nil {
			a.noQueue.Delete(key)
			return true, ctx.Err()
		}
		a.noQueue.Store(key, time.Now())
		return false, nil
	})
	return may
}

// withQueued adds the queued pull requests to recent. A queued commit changes when the pull requests ahead of it
// change, and that does not affect the Updated time.
func (a *adapter) withQueued(ctx context.Context, repo string, recent, seen []forge.Request) ([]forge.Request, error) {
	commits, err := a.pollQueues(ctx, repo, seen)
	if err != nil || len(commits) == 0 {
		return recent, err
	}
	open, err := a.OpenRequests(ctx, repo)
	var waiting []forge.Request
	for _, r := range open {
		if r.Pipeline = commits.pipeline(r.Number); r.Pipeline != 0 {
			waiting = append(waiting, r)
		}
	}
	return rest.Overlay(recent, waiting), err
}

// enqueue puts a request's head into its target's merge queue.
func (a *adapter) enqueue(ctx context.Context, r forge.Request, nodeID string) error {
	const mutation = `mutation($id: ID!, $head: GitObjectID!) {
		enqueuePullRequest(input: {pullRequestId: $id, expectedHeadOid: $head}) { clientMutationId }
	}`
	action := "add " + subject(r) + " to the merge queue"
	err := a.graphQL(ctx, action, r.Repo, mutation, variables{"id": nodeID, "head": r.Head}, &struct{}{})
	if errors.Is(err, errQueryRefused) && strings.Contains(err.Error(), "already") {
		return nil
	}
	return err
}
