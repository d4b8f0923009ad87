package git

import (
	"context"
	"errors"
	"fmt"
	"path"
	"strings"
	"time"

	"github.com/planwarden/planwarden/internal/forge"
)

// The limits on the submodules of one tree, nested ones included.
const (
	maxSubmodules     = 100
	maxSubmoduleFiles = 200_000
	maxSubmoduleBytes = 1 << 30
	submoduleTime     = 10 * time.Minute
)

// declaration is a submodule's section in .gitmodules.
type declaration struct{ url, update string }

// addSubmodules grafts the part's own submodules onto the tree, or notes why they are missing.
func (t *Tree) addSubmodules(ctx context.Context, p *part) error {
	var links []*node
	for _, n := range p.entries {
		if n.gitMode == gitSubmodule {
			links = append(links, n)
		}
	}
	if len(links) == 0 {
		return nil
	}
	declared, err := t.readGitmodules(ctx, p)
	if err != nil {
		return err
	}
	limited, cancel := context.WithDeadline(ctx, t.fetchDeadline)
	defer cancel()
	for _, link := range links {
		remote, err := declared[p.own(link)].locate(p.url, t.access.ForgeURL, t.access.Sites)
		if err == nil {
			err = t.addSubmodule(limited, link, remote)
		}
		if ctx.Err() != nil {
			return ctx.Err()
		}
		if err != nil {
			t.missing[link.path] = "That git submodule cannot be fetched: " + err.Error() + "."
		}
	}
	return nil
}

// readGitmodules returns the part's declarations by their paths. A file that does not parse has none.
func (t *Tree) readGitmodules(ctx context.Context, p *part) (map[string]declaration, error) {
	file := t.nodes[path.Join(p.dir, ".gitmodules")]
	if file == nil || !file.Mode().IsRegular() {
		return nil, nil
	}
	out, err := p.repo.git(ctx, "config", "--no-includes", "--blob="+file.id, "-z", "--list")
	if _, refused := errors.AsType[*gitError](err); refused {
		return nil, nil
	} else if err != nil {
		return nil, fmt.Errorf("read %s: %w", file.path, err)
	}
	values := map[string]string{}
	for _, entry := range fields(out) {
		key, value, _ := strings.Cut(entry, "\n")
		values[key] = value
	}
	declared := map[string]declaration{}
	for _, entry := range fields(out) {
		key, dir, _ := strings.Cut(entry, "\n")
		if section, isPath := strings.CutSuffix(key, ".path"); isPath && strings.HasPrefix(section, "submodule.") {
			declared[path.Clean(dir)] = declaration{url: values[section+".url"], update: values[section+".update"]}
		}
	}
	return declared, nil
}

func (d declaration) locate(parent, forgeURL string, sites []Site) (forge.Remote, error) {
	switch {
	case d.url == "":
		return forge.Remote{}, errors.New(".gitmodules gives no address for it: add it with `git submodule add`")
	case d.update == "none":
		return forge.Remote{}, errors.New(".gitmodules has `update = none` for it, so a clone leaves it out too")
	}
	return locate(d.url, parent, forgeURL, sites)
}

// addSubmodule fetches the commit that a link names, and puts its files in the link's folder.
func (t *Tree) addSubmodule(ctx context.Context, link *node, remote forge.Remote) error {
	if t.submodules++; t.submodules > maxSubmodules {
		return fmt.Errorf("the repository has more than %d submodules", maxSubmodules)
	}
	sub := &part{
		repo: t.parts[0].repo.submoduleMirror(remote),
		dir:  link.path, commit: link.id, url: remote.URL,
		remote: func(context.Context) (forge.Remote, error) { return t.access.Relay.route(remote), nil },
	}
	tooLarge := fmt.Errorf("it exceeds the limits for submodules, %d MB and %d files: "+
		"call the module by a `git::` source with `?depth=1`", maxSubmoduleBytes>>20, maxSubmoduleFiles)
	err := sub.repo.fetchCommit(ctx, remote, t.access.Relay, link.id, maxSubmoduleBytes)
	if errors.Is(err, errDownloadTooLarge) {
		return tooLarge
	} else if err != nil {
		t.incomplete.Store(true)
		return explainSubmoduleFetch(err, remote, link.id)
	}
	if err := sub.list(ctx, link.id); err != nil {
		t.incomplete.Store(true)
		return err
	}
	files, size := 0, int64(0)
	for _, p := range append([]*part{sub}, t.parts[1:]...) {
		for _, n := range p.entries {
			files++
			if !n.inLFS {
				size += n.size
			}
		}
	}
	if files > maxSubmoduleFiles || size > maxSubmoduleBytes {
		return tooLarge
	}
	t.graft(sub)
	return nil
}
