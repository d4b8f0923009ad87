package planner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/hashicorp/hcl/v2/hclwrite"
	"github.com/zclconf/go-cty/cty"

	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/plan"
)

// wishesFile is written into a root, with the blocks that /forget and /import stand for.
const wishesFile = "planwarden_recovery.tf"

// wishBlocks returns HCL. Every address in wishes is an engine's, or has passed address.Parse.
func wishBlocks(wishes record.PlanOptions, sayDestroy bool) (text []byte) {
	keep := ""
	if sayDestroy {
		keep = "  lifecycle {\n    destroy = false\n  }\n"
	}
	for _, forget := range wishes.Forget {
		if forget.Via != "" {
			text = fmt.Appendf(text, "moved {\n  from = %s\n  to   = %s\n}\n", forget.Address, forget.Via)
		}
		text = fmt.Appendf(text, "removed {\n  from = %s\n%s}\n", cmp.Or(forget.Via, forget.Address), keep)
	}
	for _, adopt := range wishes.Import {
		text = fmt.Appendf(text, "import {\n  to = %s\n  id = %s\n}\n", adopt.Address, hclwrite.TokensForValue(cty.StringVal(adopt.ID)).Bytes())
	}
	return text
}

func (co *Checkout) writeWishes(ctx context.Context) error {
	blocks := wishBlocks(co.job.PlanOptions, co.engine.SaysDestroy(ctx))
	if blocks == nil {
		return nil
	}
	tree, err := os.OpenRoot(co.slot.tree())
	if err != nil {
		return err
	}
	defer func() { _ = tree.Close() }()
	file, err := tree.OpenFile(filepath.Join(co.root.Path, wishesFile), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	if err != nil {
		return fmt.Errorf("%w; /forget and /import need that name for themselves", err)
	}
	_, err = file.Write(blocks)
	return errors.Join(err, file.Close())
}

// checkWishes catches the mistyped addresses that engines pass over in silence.
func checkWishes(made *plan.Plan, wishes record.PlanOptions) error {
	for _, address := range wishes.Replace {
		if !slices.ContainsFunc(made.Changes, func(c plan.Change) bool { return c.Address == address && c.Action == plan.Replace }) {
			return fmt.Errorf("--replace %s names no existing resource of this root; give its whole address, with module and index, or comment /plan without it", address)
		}
	}
	for _, adopt := range wishes.Import {
		if !slices.ContainsFunc(made.Changes, func(c plan.Change) bool { return c.Address == adopt.Address && c.Imported }) {
			return fmt.Errorf("%s is not imported, since the state has it already or the code lacks it; comment /plan to drop the import", adopt.Address)
		}
	}
	return nil
}
