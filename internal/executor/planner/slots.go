package planner

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/planwarden/planwarden/internal/executor/engine"
	"github.com/planwarden/planwarden/internal/repo/git"
	"github.com/planwarden/planwarden/internal/support/hashing"
	"github.com/planwarden/planwarden/internal/support/scratch"
)

// applyMarker is a link from a slot to the folder of the apply that was started in it.
const applyMarker = "apply"

var errOccupied = errors.New("an earlier apply still needs the root's checkout. " +
	"Wait until it has finished, then comment /plan")

// slot is the folder for one root of one owner. A plan and its apply use the same slot, because a plan
// can contain absolute paths.
type slot struct {
	dir, owner string
	// lock guards the folder and kept. It is a channel, so that a waiter can give up.
	lock chan struct{}
	kept kept
	// folder is the tree's name in treeParent.
	folder string

	// The pool's mutex guards the fields below. users counts the callers that hold or wait for lock.
	users int
	// lastUsed is when the slot was last left warm, or zero.
	lastUsed time.Time
}

// kept is what a plan leaves for the next plan. It is zero in a cold slot.
type kept struct {
	files     *git.Checkout
	initCache *engine.InitCache
	inputs    string
}

func (s *slot) treeParent() string { return filepath.Join(s.dir, "tree") }
func (s *slot) tree() string       { return filepath.Join(s.treeParent(), s.folder) }
func (s *slot) scratch() string    { return filepath.Join(s.dir, "scratch") }

// wipe removes the slot from disk. It fails with errOccupied if an apply still needs the slot.
func (s *slot) wipe() error {
	s.kept = kept{}
	if occupied(s.dir) {
		return errOccupied
	}
	return scratch.Remove(s.dir)
}

// removeStrays removes any files next to the tree and the scratch folder. They can exist only without a sandbox.
func (s *slot) removeStrays() (err error) {
	own := []string{s.treeParent(), s.tree(), s.scratch()}
	for _, dir := range slices.Compact([]string{s.dir, filepath.Dir(s.tree())}) {
		if info, err := os.Lstat(dir); err != nil || !info.IsDir() {
			return fmt.Errorf("%s is no longer a folder", dir)
		}
		entries, unread := os.ReadDir(dir)
		err = errors.Join(err, unread)
		for _, entry := range entries {
			if path := filepath.Join(dir, entry.Name()); !slices.Contains(own, path) {
				err = errors.Join(err, scratch.Remove(path))
			}
		}
	}
	return err
}

func occupied(dir string) bool {
	apply, err := os.Readlink(filepath.Join(dir, applyMarker))
	return err == nil && engine.Occupies(apply)
}

// pool hands out slots, and keeps the most recently used ones warm.
type pool struct {
	dir   string
	limit int

	mu    sync.Mutex
	slots map[string]*slot
}

// take waits for a slot and locks it. The caller must release it.
func (p *pool) take(ctx context.Context, owner, root string) (*slot, error) {
	dir := filepath.Join(p.dir, hashing.Sum(owner, root)[:16])
	p.mu.Lock()
	if p.slots[dir] == nil {
		p.slots[dir] = &slot{dir: dir, owner: owner, lock: make(chan struct{}, 1)}
	}
	s := p.slots[dir]
	s.users++
	p.mu.Unlock()
	select {
	case s.lock <- struct{}{}:
		return s, nil
	case <-ctx.Done():
		p.mu.Lock()
		defer p.mu.Unlock()
		p.leave(s)
		return nil, ctx.Err()
	}
}

func (p *pool) release(s *slot) {
	p.mu.Lock()
	defer p.mu.Unlock()
	s.lastUsed = time.Time{}
	if s.kept.files != nil {
		s.lastUsed = time.Now()
	}
	<-s.lock
	p.leave(s)
}

func (p *pool) leave(s *slot) {
	s.users--
	if s.users == 0 && s.lastUsed.IsZero() {
		delete(p.slots, s.dir)
	}
}

// evict wipes the idle warm slots that choose picks. choose gets the slots oldest first.
func (p *pool) evict(choose func(idle []*slot) []*slot) (err error) {
	for _, s := range p.takeIdle(choose) {
		err = errors.Join(err, s.wipe())
		p.release(s)
	}
	return err
}

// takeIdle locks the idle warm slots that choose picks. The caller must release them.
func (p *pool) takeIdle(choose func(idle []*slot) []*slot) []*slot {
	p.mu.Lock()
	defer p.mu.Unlock()
	var idle []*slot
	for _, s := range p.slots {
		if s.users == 0 {
			idle = append(idle, s)
		}
	}
	slices.SortFunc(idle, func(a, b *slot) int { return a.lastUsed.Compare(b.lastUsed) })
	chosen := choose(idle)
	for _, s := range chosen {
		s.users++
		s.lock <- struct{}{}
	}
	return chosen
}

// reuseTree moves the tree of the next slot to be evicted into an empty slot, if both have the same owner. Every tree
// has the whole repository, so a merge request with many roots would otherwise write it once for each root.
func (p *pool) reuseTree(to *slot) (err error) {
	donors := p.takeIdle(func(idle []*slot) []*slot {
		if len(idle) == 0 || len(idle) < p.limit || idle[0].owner != to.owner {
			return nil
		}
		return idle[:1]
	})
	for _, donor := range donors {
		err = donor.kept.files.Move(to.tree())
		if err == nil {
			to.kept.files = donor.kept.files
		}
		err = errors.Join(err, donor.wipe())
		p.release(donor)
	}
	return err
}

func (p *pool) trim() error {
	return p.evict(func(idle []*slot) []*slot { return idle[:max(0, len(idle)-p.limit)] })
}

// Drop removes the checkouts that are kept for an owner's next plan.
func (p *Planner) Drop(owner string) error {
	return p.slots.evict(func(idle []*slot) []*slot {
		return slices.DeleteFunc(idle, func(s *slot) bool { return s.owner != owner })
	})
}

// Discard removes the tree of an apply that is over.
func (p *Planner) Discard(ctx context.Context, owner, root string) error {
	s, err := p.slots.take(ctx, owner, root)
	if err != nil {
		return err
	}
	defer p.slots.release(s)
	return s.wipe()
}

// RemoveOldCheckouts removes the checkouts of an earlier process, except those that an apply still needs. Call it
// before any plan.
func (p *Planner) RemoveOldCheckouts() error {
	entries, err := os.ReadDir(p.slots.dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	for _, entry := range entries {
		if dir := filepath.Join(p.slots.dir, entry.Name()); !occupied(dir) {
			err = errors.Join(err, scratch.Remove(dir))
		}
	}
	if err != nil {
		return fmt.Errorf("remove old checkouts: %w", err)
	}
	return nil
}
