package planner

import (
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/planwarden/planwarden/internal/config"
	"github.com/planwarden/planwarden/internal/support/wording"
	"github.com/planwarden/planwarden/rules"
)

// mostNamed is how many altered files a finding lists.
const mostNamed = 20

// reviewTraces judges what planning did to the commit, since the apply gets the
// tree as the plan left it. It also returns the alterations, for the digest.
//
// An altered file is a warning and no failure: a generate block or an
// archive_file may rewrite one, and a plan can pass its own work off as theirs.
func (co *Checkout) reviewTraces() (findings []rules.Finding, terms []string, err error) {
	traces, err := co.slot.kept.files.Traces(co.from.tree)
	if err != nil {
		return nil, nil, err
	}
	if len(traces.Displaced) > 0 {
		return nil, nil, fmt.Errorf("planning put a file or a link in place of the committed folder %s, so the apply would not run what was reviewed: "+
			"have the data source or before_plan hook that does it write elsewhere", traces.Displaced[0])
	}
	if err := co.checkLinks(traces.Links); err != nil {
		return nil, nil, err
	}
	var named []string
	for _, name := range slices.DeleteFunc(traces.Altered, co.mayAlter) {
		named, terms = append(named, "`"+name+"`"), append(terms, fmt.Sprintf("altered %q %s", name, co.hashWritten(name)))
	}
	for _, name := range slices.DeleteFunc(traces.Removed, co.mayAlter) {
		named, terms = append(named, "`"+name+"` (removed)"), append(terms, fmt.Sprintf("removed %q", name))
	}
	if len(named) == 0 {
		return nil, nil, nil
	}
	named = wording.AtMost(named, mostNamed)
	return []rules.Finding{{
		Rule: "altered-files", Severity: rules.Warn,
		Message: "Planning altered committed files, and the apply gets what it wrote, which no diff shows: " + strings.Join(named, ", ") + ".",
		Fix:     "Find the data source, hook or `generate` block that does it. If a file is meant to be generated, take it out of git.",
	}}, terms, nil
}

// mayAlter reports whether a file is init's or the server's to write.
func (co *Checkout) mayAlter(name string) bool {
	_, placed := co.job.Repo.Config.Files[name]
	return placed || path.Base(name) == ".terraform.lock.hcl"
}

// checkLinks refuses a written link that would have an apply hook read something other than the digest covers.
func (co *Checkout) checkLinks(links []string) error {
	hooks, _ := co.job.Repo.hooksOf(co.root.Settings) // An unknown one has failed the plan.
	for _, hook := range hooks {
		if hook.When == config.BeforePlan {
			continue
		}
		reads := co.from.readBy(hook, co.root.Path)
		for _, link := range links {
			if !co.bundles(link) {
				continue
			}
			target, err := os.Readlink(filepath.Join(co.slot.tree(), link))
			if err != nil {
				return err
			}
			if reads.match(link) || reads.passThrough(link) || !path.IsAbs(target) && reads.match(path.Join(path.Dir(link), target)) {
				return fmt.Errorf("planning made the symbolic link %s, which is among or leads to the files that the hook %s reads: "+
					"commit the link, or have a plain file written", link, hook.Name)
			}
		}
	}
	return nil
}

// passThrough reports whether a glob could match something below name.
func (g globs) passThrough(name string) bool {
	for _, glob := range g {
		for dir := path.Dir(glob); dir != "." && dir != "/"; dir = path.Dir(dir) {
			pattern := dir
			if strings.Count(dir, "{") > strings.Count(dir, "}") { // Cut within alternatives, it may stand for anything.
				pattern = dir[:strings.Index(dir, "{")] + "*/**"
			}
			if dir == name || doublestar.MatchUnvalidated(pattern, name) {
				return true
			}
		}
	}
	return false
}
