package planner

import (
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/planwarden/planwarden/internal/config"
	"github.com/planwarden/planwarden/internal/executor/engine"
	"github.com/planwarden/planwarden/internal/repo/git"
	"github.com/planwarden/planwarden/internal/support/markdown"
	"github.com/planwarden/planwarden/internal/support/wording"
	"github.com/planwarden/planwarden/rules"
)

// mostNamed limits how many files a finding lists.
const mostNamed = 20

// fileReport lists files for a finding, and has a term of the digest for each.
type fileReport struct{ names, terms []string }

func (r *fileReport) add(name, note, term string) {
	r.names = append(r.names, markdown.Code(unitCopyFolders.ReplaceAllString(name, "$1/…/"))+note)
	r.terms = append(r.terms, term)
}

// unitCopyFolders matches the two hashes in the path of a unit's copy.
var unitCopyFolders = regexp.MustCompile(`(` + regexp.QuoteMeta(engine.UnitCache) + `)/[\w-]{27}/[\w-]{27}/`)

// reviewTraces reviews what planning changed in the checkout, and chooses the files that are passed to the apply. It
// also returns digest terms, which cover all of those files except the ones that init creates from the commit.
//
// A written file causes a warning and not a failure. A generate block or an archive_file may write a file, and there is
// no way to tell their files from those of other code in the plan.
func (co *Checkout) reviewTraces() (findings []rules.Finding, terms []string, err error) {
	inModules, err := co.engine.AddedToModules()
	if err != nil {
		return nil, nil, err
	}
	traces, err := co.slot.kept.files.Traces(co.from.tree)
	if err != nil {
		return nil, nil, err
	}
	if len(traces.Displaced) > 0 {
		return nil, nil, fmt.Errorf("planning put a file or a link in place of the committed folder %s, "+
			"so the apply would not run what was reviewed. "+
			"Find the data source or before_plan hook that does this, and make it write somewhere else",
			traces.Displaced[0])
	}
	if err := co.checkLinks(traces.Links); err != nil {
		return nil, nil, err
	}
	written, err := co.written()
	if err != nil {
		return nil, nil, err
	}
	co.writes.afterPlan = co.statesOf(written)

	classifier := co.newClassifier()
	altered := co.reportAltered(traces, classifier)
	added := co.reportAdded(written, classifier)
	if err := co.reportModuleFiles(&added, inModules); err != nil {
		return nil, nil, err
	}
	co.reportTransient(&added)

	findings = slices.Concat(
		co.warn(rules.AlteredFiles, altered,
			"Planning altered committed files. The apply uses the altered content, which no diff shows",
			"Find the data source, hook or `generate` block that does it. "+
				"If a file is meant to be generated, remove it from git."),
		co.warn(rules.AddedFiles, added,
			"Planning added files that are in no commit, and the apply can read and run them",
			"Check the data source, hook or `run_cmd` that writes them. "+
				"If their content differs in the next plan, that plan needs a new approval."),
	)
	return findings, slices.Concat(altered.terms, added.terms, co.downloadTerms()), nil
}

func (co *Checkout) warn(rule string, files fileReport, message, fix string) []rules.Finding {
	if len(files.names) == 0 {
		return nil
	}
	names := co.Redactor().String(strings.Join(wording.AtMost(files.names, mostNamed), ", "))
	return []rules.Finding{{Rule: rule, Severity: rules.Warn, Message: message + ": " + names + ".", Fix: fix}}
}

// reportAltered lists the committed files that were changed or removed, and adds the changed ones to co.carried.
func (co *Checkout) reportAltered(traces git.Traces, c *classifier) (report fileReport) {
	for _, name := range traces.Altered {
		if co.isPlaced(name) {
			continue
		}
		treat := shown
		if path.Base(name) == engine.LockFile {
			treat = c.treatmentOf(name)
		}
		if treat != rebuilt && co.mayBundle(name) {
			co.carried = append(co.carried, name)
		}
		if treat == shown {
			report.add(name, "", fmt.Sprintf("altered %q %s", name, co.hashWritten(name)))
		}
	}
	for _, name := range traces.Removed {
		if !co.isPlaced(name) && path.Base(name) != engine.LockFile {
			report.add(name, " (removed)", fmt.Sprintf("removed %q", name))
		}
	}
	return report
}

// reportAdded lists the written files that are not in the commit, and adds them to co.carried.
func (co *Checkout) reportAdded(written []string, c *classifier) (report fileReport) {
	for _, name := range written {
		if _, committed := co.from.blobs[name]; committed {
			continue
		}
		treat := c.treatmentOf(name)
		if treat != rebuilt {
			co.carried = append(co.carried, name)
		}
		if treat == shown {
			report.add(name, "", fmt.Sprintf("added %q %v", name, co.writes.afterPlan[name]))
		}
	}
	return report
}

// reportModuleFiles lists the files that were added to downloaded modules, and adds them to co.carriedInModules.
func (co *Checkout) reportModuleFiles(report *fileReport, files []engine.ModuleFile) error {
	slot, err := filepath.Abs(co.slot.dir)
	if err != nil {
		return err
	}
	for _, file := range files {
		name, err := filepath.Rel(slot, file.Path)
		if err != nil {
			return err
		}
		co.carriedInModules = append(co.carriedInModules, name)
	}
	states := co.statesUnder(slot, co.carriedInModules)
	for i, file := range files {
		report.add(file.Name, "", fmt.Sprintf("added to a module %q %v", file.Name, states[co.carriedInModules[i]]))
	}
	return nil
}

// reportTransient lists the files that the hooks wrote and the plan then changed or removed. The engine may have read
// such a file as code or as variables, so its earlier content may be in the saved plan.
func (co *Checkout) reportTransient(report *fileReport) {
	for _, name := range slices.Sorted(maps.Keys(co.writes.afterHooks)) {
		before := co.writes.afterHooks[name]
		after, remains := co.writes.afterPlan[name]
		completedByInit := remains && path.Base(name) == engine.LockFile && after == co.writes.afterInit[name]
		if after != before && !completedByInit {
			report.add(name, " (only while planning)", fmt.Sprintf("planned with %q %v", name, before))
		}
	}
}

// checkLinks refuses a link, written during planning, through which an apply hook could read something that
// the digest does not cover.
func (co *Checkout) checkLinks(links []string) error {
	hooks, _ := co.job.Repo.hooksOf(co.root.Settings) // An unknown hook has already failed the plan.
	for _, hook := range hooks {
		if hook.When == config.BeforePlan {
			continue
		}
		reads := co.from.readBy(hook, co.root.Path)
		for _, link := range links {
			if !co.mayBundle(link) {
				continue
			}
			target, err := os.Readlink(filepath.Join(co.slot.tree(), link))
			if err != nil {
				return err
			}
			leadsToRead := !path.IsAbs(target) && reads.match(path.Join(path.Dir(link), target))
			if reads.match(link) || reads.passThrough(link) || leadsToRead {
				return fmt.Errorf("planning made the symbolic link %s, "+
					"which is among or leads to the files that the hook %s reads. "+
					"Commit the link, or write a regular file instead", link, hook.Name)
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
			// The pattern was cut inside {a,b}, so from there on it may match anything.
			if strings.Count(dir, "{") > strings.Count(dir, "}") {
				pattern = dir[:strings.Index(dir, "{")] + "*/**"
			}
			if dir == name || doublestar.MatchUnvalidated(pattern, name) {
				return true
			}
		}
	}
	return false
}
