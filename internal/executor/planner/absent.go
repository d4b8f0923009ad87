package planner

import (
	"bytes"
	"errors"
	"maps"
	"os"
	"path"
	"slices"

	"github.com/planwarden/planwarden/internal/plan"
	"github.com/planwarden/planwarden/internal/repo/roots"
)

// mostStandIns is how many unreadable files a failure names.
const mostStandIns = 5

// dropStandIns removes from a unit's checkout the unreadable links that take the place of LFS and
// git-crypt files. Terragrunt copies whole folders, and would fail on one that the unit never reads.
func (co *Checkout) dropStandIns() error {
	if !co.isUnit() {
		return nil
	}
	root, err := os.OpenRoot(co.slot.tree())
	if err != nil {
		return err
	}
	for name := range co.from.tree.StandIns() {
		err = errors.Join(err, root.Remove(name))
	}
	return errors.Join(err, root.Close())
}

// explainStandIns gives the cause for each LFS or git-crypt file that a failed run's log names.
func (co *Checkout) explainStandIns(log []byte) (found []plan.Diagnostic) {
	standIns := co.from.tree.StandIns()
	for _, name := range slices.Sorted(maps.Keys(standIns)) {
		if len(found) < mostStandIns && bytes.Contains(log, []byte(path.Base(name))) {
			found = append(found, plan.Diagnostic{
				Summary: co.Redactor().String(name + " cannot be read in a plan or an apply"),
				Detail:  roots.ExplainStandIn(standIns[name]),
			})
		}
	}
	return found
}
