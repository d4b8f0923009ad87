package planner

import (
	"slices"
	"strings"

	"github.com/planwarden/planwarden/internal/plan"
	"github.com/planwarden/planwarden/rules"
)

// lossRules are the rules whose findings report a destroyed resource.
var lossRules = []string{"destroy", "replace", "rename-without-move"}

// advise rewrites the remedies of findings about destroyed resources, so that they name a
// comment command where one helps.
func (job Job) advise(findings []rules.Finding, changes []plan.Change) {
	if !job.Commands {
		return
	}
	losses := map[string]plan.Change{}
	for _, change := range changes {
		if change.Destructive && change.Deposed == "" {
			losses[change.Address] = change
		}
	}
	for i := range findings {
		f := &findings[i]
		switch change, lost := losses[f.Address]; {
		case !lost || f.Deposed != "" || !slices.Contains(lossRules, f.Rule):
		case job.Rollback != 0:
			// Editing the code does not help: the plan uses the target branch's code, and a push cancels the rollback.
			f.Fix = "To keep the resource as it is now, drop the rollback with `/plan`."
			f.Steps = nil
			f.Snippet = ""
		case change.Reason == "replace_because_tainted":
			f.Fix = "If it is healthy, comment `/untaint " + f.Address + "`. " +
				"That keeps the resource as it is, and does not restore any data."
		case f.Rule == "destroy" && !job.Destroy:
			f.Fix = strings.TrimSpace(f.Fix + " To keep it running and stop managing it, without editing the code, " +
				"comment `/forget " + f.Address + "`.")
		}
	}
}
