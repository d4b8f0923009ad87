package proxmox

import (
	"context"
	"encoding/json"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/planwarden/planwarden/internal/plan/cluster"
	"github.com/planwarden/planwarden/internal/support/retry"
)

// queryLosses reads the snapshots and jobs that are lost with the guests that a plan destroys.
func (s *survey) queryLosses(ctx context.Context, q cluster.Questions) {
	for _, vmid := range q.Destroyed {
		if g, listed := s.Snapshot.Guests[vmid]; listed {
			ask(s, func() ([]string, error) { return s.snapshots(ctx, g) },
				func(names []string) { s.Snapshots[vmid] = names })
		}
	}
	if len(q.Destroyed) == 0 {
		return
	}
	ask(s, func() (jobsByGuest, error) { return s.jobs(ctx, "/cluster/replication") },
		func(jobs jobsByGuest) { s.Replications = jobs })
	ask(s, func() (jobsByGuest, error) { return s.jobs(ctx, "/cluster/backup") },
		func(jobs jobsByGuest) { s.BackupJobs = jobs })
}

func (s *survey) snapshots(ctx context.Context, g cluster.Guest) (names []string, err error) {
	rows, err := get[[]struct{ Name string }](ctx, s.Client, guestPath(g)+"/snapshot")
	for _, row := range rows {
		// "current" stands for the guest as it is now.
		if row.Name != "current" {
			names = append(names, row.Name)
		}
	}
	slices.Sort(names)
	return names, err
}

type jobsByGuest = map[int64][]string

// jobs returns the IDs of the jobs that name each guest by its VMID, and nil when the token may not list them.
func (s *survey) jobs(ctx context.Context, path string) (jobsByGuest, error) {
	rows, err := get[[]struct {
		ID string
		// Guest is the guest of a replication job. VMID lists the guests of a backup job, as a string or one number.
		Guest number
		VMID  json.RawMessage
	}](ctx, s.Client, path)
	if hasStatus(err, http.StatusForbidden) {
		return nil, nil
	}
	jobs := jobsByGuest{}
	for _, row := range rows {
		if row.Guest != 0 {
			jobs[int64(row.Guest)] = append(jobs[int64(row.Guest)], row.ID)
		}
		for _, listed := range strings.FieldsFunc(string(row.VMID), func(c rune) bool { return c < '0' || c > '9' }) {
			vmid, _ := strconv.ParseInt(listed, 10, 64) // A number that overflows matches no guest.
			jobs[vmid] = append(jobs[vmid], row.ID)
		}
	}
	return jobs, err
}

// Unmet checks again that the cluster has what a plan's replacements need, and returns why any of them would now
// fail. It returns an error if the cluster does not list its guests after a few tries. A need that the token may not
// check counts as met.
func (c *Client) Unmet(ctx context.Context, needs []cluster.Need) (reasons []string, err error) {
	const tries = 3
	for try := 1; ; try++ {
		limited, cancel := context.WithTimeout(ctx, 2*readTimeout)
		snapshot := c.Survey(limited, cluster.QuestionsFor(needs))
		cancel()
		if snapshot.Guests != nil || Final(snapshot.Err) {
			return snapshot.Unmet(needs), nil
		}
		if try == tries || !retry.Sleep(ctx, time.Second/2) {
			return nil, snapshot.Err
		}
	}
}

// SurveyAsProvider adds to a snapshot whether c's token may list the snippets in question.
// c has the token with which the provider plans, not planwarden's own.
func (c *Client) SurveyAsProvider(ctx context.Context, q cluster.Questions, snapshot *cluster.Snapshot) {
	lists := map[string]bool{}
	for _, volume := range q.Volumes {
		if _, asked := lists[volume.Storage()]; asked || volume.Content() != "snippets" {
			continue
		}
		if can, err := c.listsSnippets(ctx, volume.Storage()); err == nil {
			lists[volume.Storage()] = can
		}
	}
	snapshot.ProviderLists = lists
}

// listsSnippets reports whether the token may list a storage's snippets. If it may not, Proxmox omits them from the
// list without an error.
func (c *Client) listsSnippets(ctx context.Context, storage string) (bool, error) {
	return c.Can(ctx, "/storage/"+storage, "Datastore.Allocate")
}
