package planner

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/planwarden/planwarden/internal/config"
	"github.com/planwarden/planwarden/internal/repo/roots"
	"github.com/planwarden/planwarden/internal/support/hashing"
	"github.com/planwarden/planwarden/rules"
)

// hooksOf returns the hooks that a root's settings name. If one is unknown, it returns the others and an error.
func (r Repo) hooksOf(settings config.Root) (hooks []config.Hook, err error) {
	for _, name := range settings.Hooks {
		if hook, ok := r.Config.Hook(name); ok {
			hooks = append(hooks, hook)
			continue
		}
		var known []string
		for _, hook := range r.Config.Hooks {
			known = append(known, hook.Name)
		}
		err = fmt.Errorf("the root uses the hook %s, but the server's configuration does not define it "+
			"for this repository (defined hooks: %s). "+
			"Correct `hooks` in .planwarden.yaml, or ask the operator to define the hook",
			name, cmp.Or(strings.Join(known, ", "), "none"))
	}
	return hooks, err
}

// checkAllowed refuses a hook that the operator has not given to the root. r must have that root's settings.
func (r Repo) checkAllowed(hooks []config.Hook) error {
	for _, hook := range hooks {
		if !r.Config.AllowsHook(hook) {
			return fmt.Errorf("this root may not use the hook %s, because it has its own settings under the "+
				"operator's `roots`. Remove the hook from .planwarden.yaml, or ask the operator to add it to "+
				"`hooks` in that entry", hook.Name)
		}
	}
	return nil
}

// readByHooks returns globs for the files that a root's hooks read.
func (r Repo) readByHooks(settings config.Root) (globs []string) {
	hooks, _ := r.hooksOf(settings) // The plan reports an unknown hook.
	for _, hook := range hooks {
		globs = append(globs, hook.Reads...)
	}
	return globs
}

// globs are patterns relative to the top of the repository. A folder matches everything below it.
type globs []string

func (g globs) match(name string) bool {
	return slices.ContainsFunc(g, func(glob string) bool {
		return glob == name || doublestar.MatchUnvalidated(glob, name) ||
			doublestar.MatchUnvalidated(path.Join(glob, "**"), name)
	})
}

// readBy returns globs for the files that a hook reads on a side, including the files that they reach through links.
func (s *side) readBy(hook config.Hook, root string) (reads globs) {
	for _, glob := range hook.Reads {
		reads = append(reads, path.Join(root, glob), path.Clean(glob))
	}
	links := s.tree.Links()
	for grown := true; grown; {
		grown = false
		for link, target := range links {
			goesThrough := func(glob string) bool { return strings.HasPrefix(glob, link+"/") }
			if reads.match(link) || slices.ContainsFunc(reads, goesThrough) {
				reads = append(reads, link, target)
				grown = true
				delete(links, link)
			}
		}
	}
	return reads
}

// changedFor returns the changed files that a root's hook reads, before or after the merge.
func (c *code) changedFor(hook config.Hook, root string, changed []string) []string {
	reads := slices.Concat(c.base.readBy(hook, root), c.merged.readBy(hook, root))
	return slices.DeleteFunc(slices.Clone(changed), func(name string) bool { return !reads.match(name) })
}

// compareHooks compares a root's hooks with the target branch. It lists the removed hooks first, and then the current
// hooks, each with what has changed.
func (c *code) compareHooks(root roots.Root, changed []string) (hooks []rules.Hook) {
	was, _ := c.earlier(root)
	before := was.Settings
	picked, _ := c.repo.hooksOf(root.Settings) // The plan reports an unknown hook.
	had, _ := c.repo.hooksOf(before)           // A hook that the server does not define was not running.
	for _, hook := range had {
		if !slices.Contains(root.Settings.Hooks, hook.Name) {
			hooks = append(hooks, rules.Hook{Name: hook.Name, When: hook.When, Dropped: true})
		}
	}
	for _, hook := range picked {
		hooks = append(hooks, rules.Hook{
			Name: hook.Name, When: hook.When,
			Added: !slices.Contains(before.Hooks, hook.Name), Files: c.changedFor(hook, root.Path, changed),
		})
	}
	return hooks
}

// withOwed merges into a root's hooks the pending changes that its source does not show. See Job.Owed.
func withOwed(hooks, owed []rules.Hook) []rules.Hook {
	var dropped []rules.Hook
	for _, o := range owed {
		i := slices.IndexFunc(hooks, func(h rules.Hook) bool { return h.Name == o.Name })
		switch {
		case i < 0 && o.Dropped:
			dropped = append(dropped, o)
		case i >= 0 && !hooks[i].Dropped:
			h := &hooks[i]
			h.Added = h.Added || o.Added
			h.Unfinished = h.Unfinished || o.Unfinished
			h.Files = append(h.Files, o.Files...)
		}
	}
	return append(dropped, hooks...)
}

// owedHooks returns Job.Owed, and adds each hook that the last apply ran, marked as dropped. withOwed uses such an
// entry only if the root no longer has the hook.
func (co *Checkout) owedHooks() []rules.Hook {
	owed := slices.Clone(co.job.PendingHooks)
	for _, applied := range co.job.Applied {
		listed := slices.ContainsFunc(owed, func(h rules.Hook) bool { return h.Name == applied.Name && h.Dropped })
		if !applied.Dropped && !listed {
			owed = append(owed, rules.Hook{Name: applied.Name, When: applied.When, Dropped: true})
		}
	}
	return owed
}

// reviewHooks returns how the root's hooks differ from the target branch. It also returns digest terms for the hooks
// and for the files that they read, so that an approval covers those too.
func (co *Checkout) reviewHooks() (hooks []rules.Hook, terms []string) {
	var changed []string
	if len(co.root.Settings.Hooks) > 0 {
		changed = changedFiles(co.code.base.blobs, co.from.blobs)
	}
	written := slices.Sorted(maps.Keys(co.writes.afterPlan))
	for _, h := range withOwed(co.code.compareHooks(co.root, changed), co.owedHooks()) {
		if h.Dropped {
			hooks = append(hooks, h)
			terms = append(terms, "without "+h.Name)
			continue
		}
		hook, _ := co.code.repo.Config.Hook(h.Name) // Only defined hooks are compared.
		reads := co.from.readBy(hook, co.root.Path)
		contents := map[string]string{}
		for name, blob := range co.from.blobs {
			if reads.match(name) {
				contents[name] = blob
			}
		}
		h.Hash = hashing.Sum(hook.When, hook.Command, fmt.Sprintf("%q", contents))
		h.Outdated = slices.ContainsFunc(co.job.Applied, func(applied rules.Hook) bool {
			return applied.Name == h.Name && (applied.Dropped || applied.Hash != "" && applied.Hash != h.Hash)
		})
		// A plan runs unreviewed code, which could write its own playbook for a hook that has keys.
		for _, name := range written {
			if hook.When != config.BeforePlan && reads.match(name) {
				h.Written = append(h.Written, name)
				contents[name] = co.hashWritten(name)
			}
		}
		hooks = append(hooks, h)
		terms = append(terms, fmt.Sprintf("%q %q %q %q", hook.Name, hook.When, hook.Command, contents))
	}
	return hooks, terms
}
