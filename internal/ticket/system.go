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

// TargetOf returns where a repository's new tickets go or, given its receipt, where an old one is.
func TargetOf(repo config.Repo, tracker Tracker, path string, receipt Receipt) Target {
	target := Target{Kind: ITopSystem, ITop: repo.ITop, Tracker: tracker, Repo: path}
	wasIssue := receipt.ID != "" && receipt.Class == ""
	if repo.ITop == nil || wasIssue {
		target.Kind = IssuesSystem
	}
	return target
}

// Connect returns the adapter of a target. It touches no network.
func Connect(target Target, client *http.Client) System {
	if target.Kind == ITopSystem {
		return NewITop(*target.ITop, client)
	}
	return NewIssues(target.Tracker, target.Repo)
}

// ConnectChanges returns nil unless a site has itop.changes. The site may be nil. It touches no network.
func ConnectChanges(site *config.ITop, client *http.Client) Changes {
	if site == nil || site.Changes == nil {
		return nil
	}
	return itopChanges{itop{newREST(*site, client)}}
}

// ConnectCMDB returns nil unless a site has itop.cmdb. The site may be nil. It touches no network.
func ConnectCMDB(site *config.ITop, client *http.Client) CMDB {
	if site == nil || site.CMDB == nil {
		return nil
	}
	return itopCMDB{itop{newREST(*site, client)}}
}
