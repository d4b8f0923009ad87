package planner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2/hclwrite"
	"github.com/zclconf/go-cty/cty"

	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/plan"
	"github.com/planwarden/planwarden/internal/plan/address"
	"github.com/planwarden/planwarden/internal/support/sets"
)

// recoveryFile is the file in a root to which the blocks for /forget and /import are written.
const recoveryFile = "planwarden_recovery.tf"

// recoveryBlocks returns the HCL for /forget and /import. The addresses are safe to insert: each comes from an engine,
// or has passed address.Parse.
func recoveryBlocks(options record.PlanOptions, needsDestroyFalse bool) (text []byte) {
	keep := ""
	if needsDestroyFalse {
		keep = "  lifecycle {\n    destroy = false\n  }\n"
	}
	for _, forget := range options.Forget {
		if forget.Via != "" {
			text = fmt.Appendf(text, "moved {\n  from = %s\n  to   = %s\n}\n", forget.Address, forget.Via)
		}
		text = fmt.Appendf(text, "removed {\n  from = %s\n%s}\n", cmp.Or(forget.Via, forget.Address), keep)
	}
	for _, imp := range options.Import {
		id := hclwrite.TokensForValue(cty.StringVal(imp.ID)).Bytes()
		text = fmt.Appendf(text, "import {\n  to = %s\n  id = %s\n}\n", imp.Address, id)
	}
	return text
}

// withoutHiddenKeys returns the options that have no redacted key in an address, and whether there are others.
func withoutHiddenKeys(options record.PlanOptions) (plain record.PlanOptions, hidden bool) {
	isPlain := func(address string) bool {
		hidden = hidden || plan.HasHiddenKey(address)
		return !plan.HasHiddenKey(address)
	}
	plain = options
	plain.Replace = sets.Filter(options.Replace, isPlain)
	plain.Forget = sets.Filter(options.Forget, func(forget address.Forget) bool { return isPlain(forget.Address) })
	plain.Import = sets.Filter(options.Import, func(imp record.Import) bool { return isPlain(imp.Address) })
	plain.Target = nil
	for _, target := range options.Target {
		if !isPlain(target) {
			target, _, _ = strings.Cut(target, "[") // Targeting all instances includes the one that is meant.
		}
		plain.Target = append(plain.Target, target)
	}
	return plain, hidden
}

// resolveOptions returns the job's options with their addresses unredacted. The result may hold secrets.
func (co *Checkout) resolveOptions() record.PlanOptions {
	earlier := co.job.keysFrom
	if earlier == nil {
		return co.job.PlanOptions
	}
	co.Hide(earlier.Secrets()...)
	var resolved record.PlanOptions
	for _, address := range co.job.Replace {
		resolved.Replace = append(resolved.Replace, earlier.Resolve(address))
	}
	for _, target := range co.job.Target {
		resolved.Target = append(resolved.Target, earlier.Resolve(target))
	}
	for _, forget := range co.job.Forget {
		forget.Address = earlier.Resolve(forget.Address)
		resolved.Forget = append(resolved.Forget, forget)
	}
	for _, imp := range co.job.Import {
		imp.Address = earlier.Resolve(imp.Address)
		resolved.Import = append(resolved.Import, imp)
	}
	return resolved
}

func (co *Checkout) writeRecoveryFile(ctx context.Context, options record.PlanOptions) error {
	blocks := recoveryBlocks(options, co.engine.NeedsDestroyFalse(ctx))
	if blocks == nil {
		return nil
	}
	tree, err := os.OpenRoot(co.slot.tree())
	if err != nil {
		return err
	}
	defer func() { _ = tree.Close() }()
	file, err := tree.OpenFile(filepath.Join(co.root.Path, recoveryFile), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	if err != nil {
		return fmt.Errorf("%w. That file name is reserved for /forget and /import", err)
	}
	_, err = file.Write(blocks)
	return errors.Join(err, file.Close())
}

// checkOptions catches the mistyped addresses that engines silently ignore.
func checkOptions(made *plan.Plan, options record.PlanOptions) error {
	for _, target := range options.Target {
		if !made.Covers(target) {
			return fmt.Errorf("--target %s matches nothing in this root's code or state. "+
				"Give the full address of a resource or a module, or comment /plan without it", target)
		}
	}
	for _, address := range options.Replace {
		replaced := func(c plan.Change) bool { return c.Action == plan.Replace && plan.SameAddress(c.Address, address) }
		if !slices.ContainsFunc(made.Changes, replaced) {
			return fmt.Errorf("--replace %s names no existing resource of this root. "+
				"Give the full address, with its module and index, or comment /plan without it", address)
		}
	}
	for _, imp := range options.Import {
		imported := func(c plan.Change) bool { return c.Imported && plan.SameAddress(c.Address, imp.Address) }
		if !slices.ContainsFunc(made.Changes, imported) {
			return fmt.Errorf("%s is not imported, because it is already in the state, or is not in the code. "+
				"Comment /plan to cancel the import", imp.Address)
		}
	}
	return nil
}
