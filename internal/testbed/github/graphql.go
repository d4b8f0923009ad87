package github

import (
	"fmt"
	"net/http"
	"strconv"
	"strings"

	"github.com/planwarden/planwarden/internal/testbed/fakeforge"
)

func pullNodeID(r *fakeforge.Repo, number int64) string { return fmt.Sprint("PR_", r.ID, "_", number) }

// graphQL does not parse the query. It reads only the variables, and answers with every field that a bot asks for.
func graphQL(c *call) (any, error) {
	c.Status = http.StatusOK
	name, number := c.Field("variables", "owner")+"/"+c.Field("variables", "name"), c.Field("variables", "number")
	if id, isNode := strings.CutPrefix(c.Field("variables", "id"), "PR_"); isNode {
		name, number, _ = strings.Cut(id, "_")
	}
	shared := c.Server.Repo(name)
	if shared == nil {
		return queryError("NOT_FOUND", "Could not resolve to a Repository"), nil
	}
	shared.Lock()
	defer shared.Unlock()
	r := shared.Flavor.(*repository)
	n, _ := strconv.ParseInt(number, 10, 64) // Some queries have no number.
	request := r.Request(n)

	if strings.Contains(c.Param("query"), "enqueuePullRequest") {
		return r.enqueueByQuery(c, request), nil
	}
	repo := object{"mergeQueue": nil}
	if r.rules.MergeQueue && c.Field("variables", "branch") == fakeforge.MainBranch {
		repo["mergeQueue"] = object{"id": "MQ_1"}
	}
	if request != nil {
		reviews := fakeforge.Render(request.Approvals, func(a *fakeforge.Approval) object {
			return object{"url": r.reviewURL(request, a), "lastEditedAt": apiTime(a.Edited)}
		})
		repo["pullRequest"] = object{"reviewDecision": r.reviewDecision(request), "reviews": object{"nodes": reviews}}
	}
	return object{"data": object{"repository": repo}}, nil
}

func (r *repository) enqueueByQuery(c *call, request *fakeforge.Request) object {
	switch {
	case request == nil || c.Field("variables", "head") != request.Head():
		return queryError("UNPROCESSABLE", "Expected head oid does not match")
	case r.queueBranch(request) != "":
		return queryError("UNPROCESSABLE", "Pull request is already in the queue")
	}
	if err := r.enqueue(c.User, request); err != nil {
		return queryError("UNPROCESSABLE", err.Error())
	}
	return object{"data": object{"enqueuePullRequest": object{}}}
}

func queryError(kind, message string) object {
	return object{"data": nil, "errors": []object{{"type": kind, "message": message}}}
}
