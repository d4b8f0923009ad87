package planner

import (
	"io/fs"
	"slices"
	"strings"

	"github.com/planwarden/planwarden/internal/config"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/plan"
	"github.com/planwarden/planwarden/internal/repo/roots"
)

// Many remedies say to set something in .planwarden.yaml. In a repository that has only an atlantis.yaml, adding that
// file switches off all the Atlantis projects. The code here warns of that, both in advance and when it happens.

const atlantisAdvice = "This repository uses `atlantis.yaml`, so make the change there if you can: " +
	"it supports `workspace`, `terraform_distribution`, `terraform_version` and `extra_args`. " +
	"A `.planwarden.yaml` would replace that file, and would have to list all of its projects."

// adviseAtlantis adds atlantisAdvice to each remedy that names .planwarden.yaml, if the repository uses atlantis.yaml.
func (c *code) adviseAtlantis(p *record.Plan) {
	if c.projectFile != config.AtlantisFile {
		return
	}
	for i, failure := range p.Errors {
		if namesProjectFile(failure) {
			p.Errors[i].Detail = strings.TrimSpace(failure.Detail + "\n\n" + atlantisAdvice)
		}
	}
	if p.Review == nil {
		return
	}
	for i, finding := range p.Review.Findings {
		if strings.Contains(finding.Fix, config.ProjectFile) {
			p.Review.Findings[i].Fix += " " + atlantisAdvice
		}
	}
}

// namesProjectFile reports whether an error mentions .planwarden.yaml, and does not already mention atlantis.yaml.
func namesProjectFile(failure plan.Diagnostic) bool {
	text := failure.Summary + failure.Detail
	return strings.Contains(text, config.ProjectFile) && !strings.Contains(text, config.AtlantisFile)
}

// lostProjects lists the projects in the target branch's atlantis.yaml that lose their state or their variables
// because of a new .planwarden.yaml. It lists nothing if the merge request also deletes atlantis.yaml, because the
// change is then deliberate.
func (c *code) lostProjects() (names []string) {
	if !c.target.FromAtlantis || c.projectFile == config.AtlantisFile {
		return nil
	}
	if _, err := fs.Stat(c.merged.tree, config.AtlantisFile); err != nil {
		return nil
	}
	for name, was := range c.base.roots {
		takesOver := func(now roots.Root) bool {
			return now.StateID == was.StateID && (hasVariables(now) || !hasVariables(was))
		}
		inFolder := c.merged.byFolder[was.Path]
		if len(inFolder) > 0 && !slices.ContainsFunc(inFolder, takesOver) {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

func hasVariables(root roots.Root) bool {
	return len(root.Settings.VarFiles)+len(root.Settings.Vars) > 0
}
