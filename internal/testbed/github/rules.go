package github

import (
	"cmp"
	"encoding/base64"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/planwarden/planwarden/internal/support/sets"
	"github.com/planwarden/planwarden/internal/testbed/fakeforge"
)

// Rules are what a merge into main needs, beside the statuses given to Protect.
type Rules struct {
	// Ruleset puts the rules in a ruleset, for which GitHub gives no review decision. Otherwise they are in the branch
	// protection, which only an admin can read.
	Ruleset   bool
	Approvals int
	// CodeOwner, unless empty, requires code owners' reviews. The fake does not read
	// CODEOWNERS, and takes this account for the owner of every change.
	CodeOwner  string
	MergeQueue bool
	// Checks are the statuses that a ruleset requires.
	Checks []string
}

// SetRules replaces the rules of main.
func (r *Repo) SetRules(rules Rules) {
	r.repository.Lock()
	defer r.repository.Unlock()
	r.repository.rules = rules
}

func (r *repository) missesReview(request *fakeforge.Request) bool {
	approves := map[string]bool{}
	for _, review := range request.Approvals {
		if review.Neutral || review.User.Role < fakeforge.Writer {
			continue
		}
		delete(approves, review.User.Login)
		if !review.RequestsChanges && !review.Dismissed {
			approves[review.User.Login] = true
		}
	}
	return len(approves) < r.rules.Approvals || r.rules.CodeOwner != "" && !approves[r.rules.CodeOwner]
}

func (r *repository) reviewDecision(request *fakeforge.Request) any {
	switch {
	case r.rules.Ruleset || r.rules.Approvals == 0 && r.rules.CodeOwner == "":
		return nil
	case r.missesReview(request):
		return "REVIEW_REQUIRED"
	}
	return "APPROVED"
}

func (r *repository) listRules(c *call) (any, error) {
	if !r.rules.Ruleset || c.Path("branch") != fakeforge.MainBranch {
		return []object{}, nil
	}
	checks := fakeforge.Render(r.rules.Checks, func(name string) object { return object{"context": name} })
	return []object{
		{"type": "pull_request", "parameters": object{
			"required_approving_review_count": r.rules.Approvals, "require_code_owner_review": r.rules.CodeOwner != "",
			"dismiss_stale_reviews_on_push": false, "require_last_push_approval": false,
			"required_review_thread_resolution": false,
		}},
		{"type": "required_status_checks", "parameters": object{
			"required_status_checks": checks, "strict_required_status_checks_policy": false,
		}},
	}, nil
}

func (r *repository) getContents(c *call) (any, error) {
	content, err := r.File(c.Param("ref"), c.Path("path"))
	return object{
		"type": "file", "encoding": "base64", "content": base64.StdEncoding.EncodeToString([]byte(content)),
		"name": c.Path("path"), "path": c.Path("path"), "size": len(content), "sha": fakeforge.NoCommit,
		"url": r.URL(), "git_url": nil, "html_url": nil, "download_url": nil,
		"_links": object{"self": r.URL(), "git": nil, "html": nil},
	}, err
}

// listCommits answers only a search by the author's email address. Every account counts as having committed.
func (r *repository) listCommits(c *call) (any, error) {
	login, _, _ := strings.Cut(c.Param("author"), "@")
	author := r.Server.User(login)
	if author == nil || author.Email() != c.Param("author") {
		return []object{}, nil
	}
	return []object{{"sha": fakeforge.NoCommit, "author": userJSON(r.Server, author)}}, nil
}

func (r *repository) listFiles(c *call) (any, error) {
	paths, err := r.ChangedFiles(c.Request)
	return page(c, paths, func(path string) object { return object{"filename": path} }), err
}

func (r *repository) listMatchingRefs(c *call) (any, error) {
	matching := sets.Filter(r.Branches(), func(name string) bool {
		return strings.HasPrefix(name, c.Path("prefix"))
	})
	return fakeforge.Render(matching, r.refJSON), nil
}

func (r *repository) refJSON(branch string) object {
	return object{"ref": "refs/heads/" + branch, "object": object{"type": "commit", "sha": r.Branch(branch)}}
}

// queueBranch returns the branch on which the merge queue builds a request, or "".
func (r *repository) queueBranch(request *fakeforge.Request) string {
	prefix := fmt.Sprintf("gh-readonly-queue/%s/pr-%d-", request.Target, request.Number)
	branches := r.Branches()
	if i := slices.IndexFunc(branches, func(name string) bool { return strings.HasPrefix(name, prefix) }); i >= 0 {
		return branches[i]
	}
	return ""
}

// enqueue builds a request on its target's tip, in place of any earlier build.
func (r *repository) enqueue(user *fakeforge.User, request *fakeforge.Request) error {
	obstacle, err := r.Obstacle(request)
	if err != nil || obstacle != "" || !r.rules.MergeQueue {
		return cmp.Or(err, invalid("Pull request cannot be queued: %s", obstacle))
	}
	if earlier := r.queueBranch(request); earlier != "" {
		if err := r.SetBranch(user, earlier, ""); err != nil {
			return err
		}
	}
	sha, err := r.TrialMerge(user, request)
	if err != nil {
		return err
	}
	branch := fmt.Sprintf("gh-readonly-queue/%s/pr-%d-%s", request.Target, request.Number, r.Branch(request.Target))
	return r.SetBranch(user, branch, sha)
}

// Enqueue adds a request to the merge queue, or builds it there anew.
func (r *Repo) Enqueue(login string, number int64) { r.On(login, number, r.repository.enqueue) }

// LeaveQueue merges a queued request if its commit there has the required checks, and reports whether it did.
func (r *Repo) LeaveQueue(number int64) (merged bool) {
	r.On(fakeforge.Admin, number, func(user *fakeforge.User, request *fakeforge.Request) error {
		repo := r.repository
		branch := repo.queueBranch(request)
		merged = branch != "" && !repo.missesRequired(repo.Branch(branch))
		if !merged {
			return nil
		}
		return errors.Join(repo.Merge(user, request), repo.SetBranch(user, branch, ""))
	})
	return merged
}
