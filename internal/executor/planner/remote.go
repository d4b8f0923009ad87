package planner

import (
	"encoding/json"
	"errors"
	"regexp"

	"github.com/planwarden/planwarden/internal/executor/engine"
)

var errRunsRemotely = errors.New("this root's `remote` or `cloud` backend runs plans and applies on its own servers, " +
	"so planwarden cannot make sure that the reviewed plan is the one that is applied. " +
	"Set the workspace's execution mode to Local, or list the folder under `ignore`")

// remoteRefusal matches the errors that engines give only for a workspace that runs remotely.
var remoteRefusal = regexp.MustCompile(`(Saving a generated plan is|Run variables are) currently not supported`)

// runsRemotely reports whether a plan's failure, or else its saved file, shows that the workspace runs remotely. The
// code does not show that, because the execution mode is a setting on the backend's server.
func runsRemotely(failure error, saved []byte) bool {
	if failed, ok := errors.AsType[*engine.Error](failure); ok {
		return remoteRefusal.Match(failed.Log)
	}
	// In place of a plan, a cloud backend saves a bookmark of the remote run.
	var bookmark struct {
		Format int `json:"remote_plan_format"`
	}
	return json.Unmarshal(saved, &bookmark) == nil && bookmark.Format > 0
}
