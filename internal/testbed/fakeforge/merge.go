package fakeforge

import (
	"fmt"
	"net/http"
)

// Conflicts reports whether an open request conflicts with its target's tip.
func (r *Repo) Conflicts(request *Request) (bool, error) {
	if request.State != Open {
		return false, nil
	}
	tree, err := r.mergeTree(request)
	return tree == "", err
}

func (r *Repo) mergeTree(request *Request) (string, error) {
	parents := [2]string{r.branches[request.Target], request.Head()}
	if tree, known := r.merges[parents]; known {
		return tree, nil
	}
	tree, _, err := r.git.ask("merge-tree", "--write-tree", parents[0], parents[1])
	if err == nil {
		r.merges[parents] = tree
	}
	return tree, err
}

// TrialMerge makes the merge commit of a request, without putting it on any branch.
func (r *Repo) TrialMerge(user *User, request *Request) (sha string, err error) {
	tree, err := r.mergeTree(request)
	if err != nil {
		return "", err
	}
	message := fmt.Sprintf("Merge branch '%s' into '%s'\n", request.Source, request.Target)
	return r.git.commitMerge(tree, r.branches[request.Target], request.Head(), user, message)
}

// Merge merges a request with a merge commit, unless the forge's checks prevent that.
func (r *Repo) Merge(user *User, request *Request) error {
	if user.Role < Writer {
		return ErrForbidden
	}
	if request.State != Open {
		return Refuse(http.StatusMethodNotAllowed, "the request is not open")
	}
	obstacle, err := r.Flavor.Obstacle(request)
	if err != nil {
		return err
	}
	if obstacle != "" {
		return Refuse(http.StatusMethodNotAllowed, "the request cannot be merged: %s", obstacle)
	}
	sha, err := r.TrialMerge(user, request)
	if err != nil {
		return err
	}
	if err := r.git.setRef("refs/heads/"+request.Target, sha); err != nil {
		return err
	}
	request.MergeCommit = sha
	r.end(user, request, Merged)
	return r.branchMoved(user, request.Target, sha)
}

func (r *Repo) mergeAndDeleteBranch(user *User, request *Request) error {
	if err := r.Merge(user, request); err != nil {
		return err
	}
	for _, stacked := range r.Requests {
		if stacked.State != Open || stacked.Target != request.Source {
			continue
		}
		if err := r.Retarget(user, stacked, request.Target); err != nil {
			return err
		}
	}
	return r.SetBranch(user, request.Source, "")
}
