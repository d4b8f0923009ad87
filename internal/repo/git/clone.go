package git

import (
	"context"
	"net/http"
	"net/url"
	"slices"
	"time"

	"github.com/planwarden/planwarden/internal/forge"
	"github.com/planwarden/planwarden/internal/repo/standin"
)

// Access says where submodules and LFS objects may be fetched from.
type Access struct {
	// ForgeURL is the forge's address, and Path the repository's name there.
	ForgeURL, Path string
	// Remote reaches the repository. Its credential is used for that repository's LFS objects, and for nothing else.
	Remote func(context.Context) (forge.Remote, error)
	// Sites are where submodules may be, beside the forge's host.
	Sites []Site
	// Relay, unless nil, is the only way to submodules and LFS objects. Remote then leads through it too.
	Relay *Relay
	// Client reaches LFS servers. Its Timeout is ignored, since a download may take long.
	Client *http.Client
	// LFSSize bounds the LFS files that are fetched for one checkout.
	LFSSize int64
}

// MissingError is the error for a path inside a submodule that could not be fetched. Whether the path exists is
// unknown.
type MissingError struct{ Path, Cause string }

func (e *MissingError) Error() string { return "it is in " + e.Path + ". " + e.Cause }

// Clone opens a commit or tree as `git clone --recurse-submodules` would check it out. It fetches the submodules
// that the mirror lacks. LFS objects are fetched when they are read or supplied.
// Content that cannot be fetched is not an error: StandIns reports it.
func (r *Repo) Clone(ctx context.Context, treeish string, access Access) (*Tree, error) {
	t, err := r.Tree(ctx, treeish)
	if err != nil {
		return nil, err
	}
	t.access, t.fetchDeadline = access, time.Now().Add(submoduleTime)
	t.parts[0].url = access.ForgeURL + (&url.URL{Path: "/" + access.Path + ".git"}).EscapedPath()
	t.parts[0].remote = access.Remote
	// The list grows with each submodule.
	for i := 0; i < len(t.parts); i++ {
		if err := t.applyAttributes(ctx, t.parts[i]); err != nil {
			return nil, err
		}
		if err := t.addSubmodules(ctx, t.parts[i]); err != nil {
			return nil, err
		}
	}
	if err := t.Err(); err != nil {
		return nil, err
	}
	return t, nil
}

// Incomplete reports whether a fetch for the tree has failed, so that a new Clone may hold more.
func (t *Tree) Incomplete() bool { return t.incomplete.Load() }

// StandIns lists the tree's submodules, and the content that a checkout lacks or may lack, for the discovery of roots.
func (t *Tree) StandIns() standin.Report {
	report := standin.Report{Submodules: map[string]bool{}, Missing: t.missing}
	for name, n := range t.nodes {
		if n.gitMode == gitSubmodule {
			report.Submodules[name] = true
		} else if t.isOnDemand(n) {
			report.OnDemand = append(report.OnDemand, name)
		}
	}
	slices.Sort(report.OnDemand)
	return report
}
