package planner

import (
	"cmp"
	"context"
	"net/http"
	"path"
	"path/filepath"
	"slices"

	"github.com/planwarden/planwarden/internal/config"
	"github.com/planwarden/planwarden/internal/executor"
	"github.com/planwarden/planwarden/internal/executor/sandbox"
	"github.com/planwarden/planwarden/internal/repo/git"
	"github.com/planwarden/planwarden/rules"
)

// Clone opens a commit or tree of the repository, with its submodules and LFS files.
func (r Repo) Clone(ctx context.Context, treeish string, client *http.Client, limits config.Limits) (*git.Tree, error) {
	return r.Mirror.Clone(ctx, treeish, git.Access{
		ForgeURL: r.Forge.URL, Path: r.Path, Remote: r.Remote, Sites: r.sites(), Relay: r.Relay,
		Client: client, LFSSize: int64(limits.LFSSize),
	})
}

func (r Repo) sites() []git.Site {
	if r.Relay != nil {
		return r.Relay.Sites
	}
	return slices.Concat(r.Sites, executor.SubmoduleSites(r.Config.ModuleTokens, r.Config.SubmoduleHosts))
}

// openFor opens a job's source. If the job's root is declined and a failed fetch may be the reason, it opens
// the source again at once.
func (p *Planner) openFor(ctx context.Context, job Job) (*code, error) {
	c, err := p.open(ctx, job.Repo, job.Source)
	if err != nil || !c.incomplete() || c.merged.roots[job.Root].Declined+c.base.roots[job.Root].Declined == "" {
		return c, err
	}
	p.sources.forget(c)
	return p.open(ctx, job.Repo, job.Source)
}

// fill updates the slot's tree to the root's source. It starts from an empty folder unless the slot is warm. If saved
// is not nil, the tree is put at the path where that plan was made.
func (co *Checkout) fill(ctx context.Context, saved *Bundle) error {
	s := co.slot
	tree := co.from.tree
	co.place(saved)
	if s.kept.files == nil {
		if err := s.wipe(); err != nil {
			return err
		}
		s.kept.files = git.NewCheckout(s.tree())
		if err := co.planner.slots.reuseTree(s); err != nil {
			return err
		}
	}
	supply, err := tree.Supply(ctx, co.demandFor)
	if err != nil {
		return err
	}
	co.missing = supply.Missing
	if err := s.kept.files.SyncWith(ctx, tree, supply); err != nil {
		return err
	}
	head := co.from.commit
	if saved != nil {
		head = cmp.Or(saved.Head, head)
	}
	if !saved.isUnnamed() {
		if err := s.kept.files.AddGitFolders(ctx, tree, head); err != nil {
			return err
		}
	}
	return co.removePlaceholders()
}

// isUnnamed reports whether a bundle comes from an older release, whose checkouts were not named after their
// repository. Such a checkout had no git files and no alias. The bundle may be nil.
func (b *Bundle) isUnnamed() bool { return b != nil && b.Tree == "" }

// place chooses the tree's folder, and the path at which the engine sees it.
func (co *Checkout) place(saved *Bundle) {
	s := co.slot
	folder := path.Base(co.job.Repo.Path)
	if saved.isUnnamed() {
		folder = "."
	}
	if s.folder != folder {
		s.folder = folder
		s.kept = kept{}
	}
	if saved.isUnnamed() || saved != nil && saved.Tree == absolute(s.tree()) {
		co.alias = sandbox.Alias{}
		return
	}
	co.alias = co.planner.opts.Engines.AliasFor(absolute(s.dir))
	co.misplaced = saved != nil && saved.HoldsPath && saved.Tree != co.shown(s.tree())
}

// demandFor says how much the root needs a submodule or an LFS file.
func (co *Checkout) demandFor(name string) git.Demand {
	switch {
	case co.root.Declined != "":
		return git.Unwanted
	case co.root.Needs(name):
		return git.Needed
	case co.root.Reads(name):
		return git.Likely
	}
	return git.Spare
}

// shown translates a path in the slot to the path that the engine sees.
func (co *Checkout) shown(name string) string { return co.alias.Show(absolute(name)) }

// checkoutPaths returns the checkout's paths as the engine saw them, for the rules.
func (co *Checkout) checkoutPaths() rules.Checkout {
	where := rules.Checkout{Stable: co.alias != sandbox.Alias{}}
	for _, dir := range []string{co.slot.tree(), co.slot.scratch()} {
		where.Dirs = append(where.Dirs, co.shown(dir))
		// The engine sees its working directory with all links resolved.
		if resolved, err := filepath.EvalSymlinks(absolute(dir)); err == nil && resolved != absolute(dir) {
			where.Dirs = append(where.Dirs, co.shown(resolved))
		}
	}
	return where
}

// absolute returns the absolute form of a path, or the path itself if that fails.
func absolute(name string) string {
	if abs, err := filepath.Abs(name); err == nil {
		return abs
	}
	return name
}
