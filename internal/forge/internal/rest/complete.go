package rest

import (
	"cmp"
	"fmt"

	"github.com/planwarden/planwarden/internal/forge"
)

// CheckComplete returns err if it is not nil. Otherwise it returns a temporary error if a request lacks its number or
// a known state. Gitea answers 200 and "null" while a repository is being renamed.
func CheckComplete(action string, err error, requests ...forge.Request) error {
	for _, r := range requests {
		if r.Number == 0 || r.State == "" {
			return cmp.Or(err, fmt.Errorf("%s: the Git host's response lacks the number or the state", action))
		}
	}
	return err
}

// CheckIssue is like CheckComplete, for an issue.
func CheckIssue(action string, issue forge.Issue, err error) (forge.Issue, error) {
	if err == nil && issue.Number == 0 {
		err = fmt.Errorf("%s: the Git host's response lacks the number", action)
	}
	return issue, err
}
