package proxmox

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"strings"
	"time"

	"github.com/planwarden/planwarden/internal/support/retry"
)

// ErrTaskFailed wraps the reason for which a task of the cluster has failed.
var ErrTaskFailed = errors.New("the task failed")

// listedTask is a row of a node's list of tasks.
type listedTask struct {
	UPID, Type string
	// Status is the exit status of a task that has ended.
	Status             string
	StartTime, EndTime number
}

func (t listedTask) running() bool { return t.EndTime == 0 }

func (t listedTask) succeeded() bool { return Progress{Exit: t.Status}.Succeeded() }

// tasksOf lists a node's tasks for a guest, the newest first. Without Sys.Audit, those are only the token's own.
func (c *Client) tasksOf(ctx context.Context, node string, vmid int64) ([]listedTask, error) {
	return get[[]listedTask](ctx, c, fmt.Sprint(nodePath(node), "/tasks?source=all&limit=500&vmid=", vmid))
}

// runTask starts a task, and waits for it.
func (c *Client) runTask(ctx context.Context, method, path string, form url.Values, report func(step string)) error {
	upid, err := call[string](ctx, c, method, path, form)
	if err != nil {
		return err
	}
	return c.awaitTask(ctx, upid, report)
}

// awaitTask waits until a task has ended. report, unless nil, receives progress such as "42%".
func (c *Client) awaitTask(ctx context.Context, upid string, report func(step string)) error {
	fields := strings.Split(upid, ":")
	if len(fields) < 2 {
		return fmt.Errorf("no task was started: %w", errNotProxmox)
	}
	return pollUntil(ctx, func() (bool, error) {
		progress, err := c.Progress(ctx, Backup{Node: fields[1], Task: upid})
		switch {
		case err != nil:
			return false, err
		case progress.Ended && !progress.Succeeded():
			return true, fmt.Errorf("%w: %s", ErrTaskFailed, progress.Cause())
		case !progress.Ended && report != nil:
			report(progress.Step())
		}
		return progress.Ended, nil
	})
}

// pollUntil calls done at growing intervals, until it returns true or an error.
func pollUntil(ctx context.Context, done func() (bool, error)) error {
	for pause := 50 * time.Millisecond; ; pause = min(pause*3/2, 5*time.Second) {
		if ended, err := done(); ended || err != nil {
			return err
		}
		if !retry.Sleep(ctx, pause) {
			return ctx.Err()
		}
	}
}
