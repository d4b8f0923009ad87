package proxmox

import (
	"cmp"
	"context"
	"net/http"
	"net/url"
	"slices"
	"sync"
	"time"

	"github.com/planwarden/planwarden/internal/plan/cluster"
)

// maxParallelCalls leaves some of pveproxy's workers free for other users.
const maxParallelCalls = 6

// inParallel calls do for each item, maxParallelCalls at a time, and waits for all calls.
func inParallel[T any](items []T, do func(int, T)) {
	var calls sync.WaitGroup
	slots := make(chan struct{}, maxParallelCalls)
	for i, item := range items {
		slots <- struct{}{}
		calls.Go(func() {
			do(i, item)
			<-slots
		})
	}
	calls.Wait()
}

// survey is a Snapshot being taken.
type survey struct {
	*Client
	cluster.Snapshot
	mu    sync.Mutex
	calls sync.WaitGroup
	slots chan struct{}
}

// Survey answers a plan's questions as far as it can before ctx ends. It only reads.
func (c *Client) Survey(ctx context.Context, q cluster.Questions) *cluster.Snapshot {
	s := &survey{Client: c, slots: make(chan struct{}, maxParallelCalls), Snapshot: cluster.Snapshot{
		At: time.Now(), Taken: map[int64]bool{}, Configs: map[int64]cluster.Config{},
		Latest: map[int64]cluster.Archive{}, OthersArchives: map[int64]bool{}, Visible: map[string]bool{},
		Volumes: map[cluster.Volume]bool{}, Snapshots: map[int64][]string{},
	}}
	ask(s, func() (map[int64]cluster.Guest, error) { return c.Guests(ctx) },
		func(g map[int64]cluster.Guest) { s.Snapshot.Guests = g })
	ask(s, func() (map[string]bool, error) { return c.Nodes(ctx) },
		func(nodes map[string]bool) { s.Online = nodes })
	ask(s, func() ([]cluster.Storage, error) { return c.Storages(ctx) },
		func(all []cluster.Storage) { s.Snapshot.Storages = all })
	s.calls.Wait()
	if s.Snapshot.Guests == nil {
		return &cluster.Snapshot{At: s.At, Err: s.Err}
	}
	s.queryGuests(ctx, q)
	s.queryLosses(ctx, q)
	// Every cluster has a storage, so an empty list proves nothing.
	if len(s.Snapshot.Storages) > 0 {
		s.queryStorages(ctx, q)
	}
	s.queryVolumes(ctx, q)
	s.calls.Wait()
	return &s.Snapshot
}

// ask runs a call concurrently with the others, and passes a successful result to keep, under the lock.
func ask[T any](s *survey, call func() (T, error), keep func(T)) {
	s.calls.Go(func() {
		s.slots <- struct{}{}
		answer, err := call()
		<-s.slots
		s.mu.Lock()
		defer s.mu.Unlock()
		s.Err = cmp.Or(s.Err, err)
		if err == nil {
			keep(answer)
		}
	})
}

// record runs keep under the lock, for a fact that needs no call.
func (s *survey) record(keep func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	keep()
}

func (s *survey) queryGuests(ctx context.Context, q cluster.Questions) {
	guests := s.Snapshot.Guests
	for _, vmid := range q.VMIDs {
		if _, listed := guests[vmid]; listed {
			s.record(func() { s.Snapshot.Taken[vmid] = true })
		} else {
			ask(s, func() (bool, error) { return s.Client.Taken(ctx, vmid) },
				func(taken bool) { s.Snapshot.Taken[vmid] = taken })
		}
	}
	if len(q.Templates) > 0 {
		ask(s, func() (bool, error) { return s.Can(ctx, "/vms", "VM.Audit") }, func(all bool) { s.SeesAll = all })
	}
	for _, vmid := range q.Configs {
		if g, listed := guests[vmid]; listed {
			ask(s, func() (cluster.Config, error) { return s.Config(ctx, g) },
				func(config cluster.Config) { s.Configs[vmid] = config })
		}
	}
	for _, vmid := range q.Backups {
		if g, listed := guests[vmid]; listed {
			find := func() (*cluster.Archive, error) { return s.latest(ctx, g, q.BackupStorage) }
			ask(s, find, func(latest *cluster.Archive) {
				if latest != nil {
					s.Latest[vmid] = *latest
				}
			})
		}
	}
}

func (s *survey) queryStorages(ctx context.Context, q cluster.Questions) {
	for _, name := range q.Storages {
		if slices.ContainsFunc(s.Snapshot.Storages, func(listed cluster.Storage) bool { return listed.Name == name }) {
			s.record(func() { s.Visible[name] = true })
		} else {
			ask(s, func() (bool, error) { return s.Can(ctx, "/storage/"+name, "Datastore.Audit") },
				func(can bool) { s.Visible[name] = can })
		}
	}
}

func (s *survey) queryVolumes(ctx context.Context, q cluster.Questions) {
	for _, volume := range q.Volumes {
		list := func() (*[]content, error) {
			if volume.Content() == "snippets" {
				if can, err := s.listsSnippets(ctx, volume.Storage()); !can {
					return nil, err
				}
			}
			query := "?content=" + url.QueryEscape(volume.Content())
			rows, err := get[[]content](ctx, s.Client, contentPath(volume.Node, volume.Storage())+query)
			if hasStatus(err, http.StatusForbidden) {
				return nil, nil
			}
			return &rows, err
		}
		ask(s, list, func(rows *[]content) {
			if rows != nil {
				s.Volumes[volume] = slices.ContainsFunc(*rows, func(row content) bool { return row.VolID == volume.ID })
			}
		})
	}
}
