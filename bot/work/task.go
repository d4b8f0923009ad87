package work

import (
	"errors"
	"strconv"

	"github.com/planwarden/planwarden/internal/forge"
	"github.com/planwarden/planwarden/internal/store/queue"
	"github.com/planwarden/planwarden/internal/support/retry"
)

const (
	// quietFailures is how many failures in a row are only logged, and not shown to users.
	quietFailures = 3
	// lastingFailures is about an hour of tries.
	lastingFailures = 150
)

// Task is a turn on a key of one merge request.
type Task struct {
	queue.Task
	// Name is the rest of the key, after the part that names the merge request.
	Name string
}

// ID returns the name as the ID of a run or a ticket, or 0.
func (t Task) ID() int64 {
	id, _ := strconv.ParseInt(t.Name, 10, 64) // No record has the ID 0.
	return id
}

// Repeated reports whether the task has failed often enough for people to be told.
func (t Task) Repeated() bool { return t.Failures >= quietFailures }

// Lasting reports whether it has been failing for about an hour.
func (t Task) Lasting() bool { return t.Failures >= lastingFailures }

// RetryNotFound makes a "not found" error final only once it has lasted for about an hour. A proxy also answers "not
// found" while the forge behind it restarts.
func (t Task) RetryNotFound(err error) error {
	switch {
	case !errors.Is(err, forge.ErrNotFound):
		return err
	case t.Lasting():
		return retry.Final(err)
	}
	return retry.Always(err)
}
