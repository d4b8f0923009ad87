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

// Many remedies say to set something in .planwarden.yaml. In a repository that has only an atlantis.yaml,
// adding that file switches all of its projects off. So this file warns before that, and when it happens.

const atlantisAdvice = "This repository uses `atlantis.yaml`, so make the change there if you can: " +
	"it has `workspace`, `terraform_distribution`, `terraform_version` and `extra_args`. " +
	"A `.planwarden.yaml` would replace that file, and would have to list all of its projects."

// adviseAtlantis completes the remedies of a plan that name .planwarden.yaml, if the repository has none.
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

// namesProjectFile is false for the errors that know of atlantis.yaml already.
func namesProjectFile(failure plan.Diagnostic) bool {
	text := failure.Summary + failure.Detail
	return strings.Contains(text, config.ProjectFile) && !strings.Contains(text, config.AtlantisFile)
}

// lostProjects names the projects of the target's atlantis.yaml that lose their state or their variables
// to a new .planwarden.yaml. Whoever deletes atlantis.yaml in the same request means to leave it behind.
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
