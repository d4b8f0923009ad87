package ticket

import (
	"net/http"

	"github.com/planwarden/planwarden/internal/config"
)

// SystemKind names an adapter.
type SystemKind string

// The kinds of ticket system.
const (
	ITopSystem   SystemKind = "itop"
	IssuesSystem SystemKind = "issues"
)

// Target says which ticket system to reach, and has what each kind of adapter needs.
type Target struct {
	Kind SystemKind
	ITop *config.ITop
	// Tracker is the forge of the repository at Repo.
	Tracker Tracker
	Repo    string
}

// TargetOf returns where a repository's new tickets go. Given a receipt, it returns where that ticket is.
func TargetOf(repo config.Repo, tracker Tracker, path string, receipt Receipt) Target {
	target := Target{Kind: ITopSystem, ITop: repo.ITop, Tracker: tracker, Repo: path}
	wasIssue := receipt.ID != "" && receipt.Class == ""
	if repo.ITop == nil || wasIssue {
		target.Kind = IssuesSystem
	}
	return target
}

// Connector makes the adapters of ticket systems, which share its HTTP client. Its methods make no network call.
type Connector struct{ Client *http.Client }

// System returns the adapter of a target.
func (c Connector) System(target Target) System {
	if target.Kind == ITopSystem {
		return NewITop(*target.ITop, c.Client)
	}
	return NewIssues(target.Tracker, target.Repo)
}

// Changes returns the adapter for a site's change tickets, or nil if site is nil or has no itop.changes.
func (c Connector) Changes(site *config.ITop) Changes {
	if site == nil || site.Changes == nil {
		return nil
	}
	return itopChanges{itop{newREST(*site, c.Client)}}
}

// CMDB returns the adapter for a site's CMDB, or nil if site is nil or has no itop.cmdb.
func (c Connector) CMDB(site *config.ITop) CMDB {
	if site == nil || site.CMDB == nil {
		return nil
	}
	return itopCMDB{itop{newREST(*site, c.Client)}}
}
