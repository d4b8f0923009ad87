package git

import (
	"context"
	"errors"
	"fmt"
	"path"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"github.com/planwarden/planwarden/internal/forge"
)

// The limits on the submodules of one tree, nested ones included.
const (
	mostSubmodules     = 100
	mostSubmoduleFiles = 200_000
	mostSubmoduleBytes = 1 << 30
	// submoduleTime bounds the fetch of one.
	submoduleTime = 5 * time.Minute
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
	for _, link := range links {
		remote, err := declared[p.own(link)].locate(p.url, t.access.ForgeURL, t.access.Sites)
		if err == nil {
			err = t.addSubmodule(ctx, link, remote)
		}
		if ctx.Err() != nil {
			return ctx.Err()
		}
		if err != nil {
			t.missing[link.path] = "That git submodule cannot be fetched, so it would read as empty: " + err.Error() + "."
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
	if len(t.parts) > mostSubmodules {
		return fmt.Errorf("the repository has more than %d submodules", mostSubmodules)
	}
	// Its mirror lies in the repository's own, so no other repository is served from it.
	// What was fetched with a token is not served once that token is gone.
	top := t.parts[0].repo
	key := digest(fmt.Sprint(remote.URL, " ", remote.Authorization != ""))
	sub := &part{
		repo: top.mirrors.repoAt(filepath.Join(top.dir, "submodules", key+".git")),
		dir:  link.path, commit: link.id, url: remote.URL,
		remote: func(context.Context) (forge.Remote, error) { return remote, nil },
	}
	if err := sub.repo.fetchCommit(ctx, remote, link.id); err != nil {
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
	if files > mostSubmoduleFiles || size > mostSubmoduleBytes {
		return fmt.Errorf("with it, the submodules have more than %d files or %d MB",
			mostSubmoduleFiles, mostSubmoduleBytes>>20)
	}
	t.graft(sub)
	return nil
}

// fetchCommit brings a commit into the mirror, unless that has it.
func (r *Repo) fetchCommit(ctx context.Context, remote forge.Remote, commit string) error {
	ctx, cancel := context.WithTimeout(ctx, submoduleTime)
	defer cancel()
	leave, err := r.enter(ctx)
	if err != nil {
		return err
	}
	defer leave()
	if r.Has(ctx, commit) {
		return nil
	}
	byID := []string{commit + ":refs/commits/" + commit}
	err = r.fetch(ctx, remote, byID)
	if err != nil && noAccess.MatchString(err.Error()) && remote.Authorization != "" {
		remote.Authorization = "" // A forge can refuse a token for a repository that is public.
		err = r.fetch(ctx, remote, byID)
	}
	if err != nil && redirect.MatchString(err.Error()) && !strings.HasSuffix(remote.URL, ".git") {
		remote.URL += ".git" // That is where GitLab redirects to. No redirect is followed.
		err = r.fetch(ctx, remote, byID)
	}
	if err != nil && unknownCommit.MatchString(err.Error()) {
		// Some servers give only what a ref names.
		err = r.fetch(ctx, remote, []string{"+refs/heads/*:refs/heads/*", "+refs/tags/*:refs/tags/*"})
	}
	if err == nil && !r.Has(ctx, commit) {
		return ErrNoCommit
	}
	r.tidyIfDue(ctx)
	return err
}

var (
	redirect      = regexp.MustCompile(`returned error: 30\d`)
	unknownCommit = regexp.MustCompile(`not our ref|unadvertised object|couldn't find remote ref`)
	// A forge answers for a private repository as it does for none.
	noAccess = regexp.MustCompile(regexp.QuoteMeta(tokenRefused) + `|not found|returned error: 40[134]`)
)

func explainSubmoduleFetch(err error, remote forge.Remote, commit string) error {
	switch {
	case errors.Is(err, ErrNoCommit):
		return fmt.Errorf("%s lacks its commit %.12s: push that commit, and plan again", remote.URL, commit)
	case errors.Is(err, context.DeadlineExceeded):
		return fmt.Errorf("%s did not send it within %s", remote.URL, submoduleTime)
	case redirect.MatchString(err.Error()):
		return fmt.Errorf("%s redirects elsewhere: put the repository's new address in .gitmodules", remote.URL)
	case noAccess.MatchString(err.Error()) && remote.Authorization == "":
		return fmt.Errorf("%s is private, or does not exist: "+
			"have the operator add a token that can read it to this repository's `module_tokens`", remote.URL)
	case noAccess.MatchString(err.Error()):
		return fmt.Errorf("%s does not exist, or its token in `module_tokens` cannot read it", remote.URL)
	}
	return fmt.Errorf("%s failed with %w. Plan again once it answers", remote.URL, err)
}
