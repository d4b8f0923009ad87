package web

import (
	"net/url"

	"github.com/planwarden/planwarden/internal/lifecycle/record"
)

// links makes the addresses of pages.
type links struct{ base string }

func (l links) to(path string) string { return l.base + (&url.URL{Path: path}).EscapedPath() }

func (l links) run(ref record.Ref, id int64) string { return l.to("/runs/" + record.RunKey(ref, id)) }

func (l links) request(ref record.Ref) string { return l.to("/requests/" + ref.Key()) }

func (l links) root(repo record.Ref, path string) string {
	return l.to("/roots/" + record.RootKey(repo, path))
}

// asset returns the address of a static file. The address changes with the files, so browsers may cache it forever.
func (l links) asset(name string) string { return l.to("/static/"+name) + "?v=" + assetVersion() }
