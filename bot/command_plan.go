package bot

import (
	"slices"
	"time"

	"github.com/planwarden/planwarden/internal/lifecycle/command"
	"github.com/planwarden/planwarden/internal/lifecycle/gate"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/report/message"
	"github.com/planwarden/planwarden/internal/support/markdown"
)

func (c change) planOrder(o order, seen *observation) []record.Refusal {
	r := c.request
	if refusals := gate.Standing(r, c.forge.Dialect()); len(refusals) > 0 {
		return refusals
	}
	// A writer vouches for the commit they looked at, not for one that slipped in since.
	if !r.Trusted() && seen.before.Facts.Head != r.Facts.Head {
		return []record.Refusal{{
			Reason: "The commit " + markdown.Code(message.Short(r.Facts.Head)) + " may have arrived after this command was written.",
			Remedy: "Read it, then comment `/plan` again.",
		}}
	}
	paths, refusal := c.planTargets(o.Command, seen.survey)
	if refusal != nil {
		return []record.Refusal{*refusal}
	}

	r.Vouched, r.Rechecked = r.Facts.Head, time.Now()
	for _, path := range paths {
		if len(o.Roots) > 0 {
			r.Asked = setMember(r.Asked, path, true)
		}
		_, removed := seen.survey.gone[path]
		root := c.ensureRoot(path)
		root.Inputs, root.Unsaved, root.Wishes, root.Destroy = "", false, record.Wishes{Replace: o.Replace}, o.Destroy || removed
	}
	return nil
}

// planTargets returns the roots that a /plan is about.
func (c change) planTargets(cmd command.Command, v codeSurvey) ([]string, *record.Refusal) {
	paths, mistake := command.Resolve(cmd.Roots, slices.Concat(v.paths(), v.removed))
	if mistake != "" {
		return nil, &record.Refusal{Reason: mistake}
	}
	for _, path := range paths {
		switch gone, removed := v.gone[path]; {
		case len(gone.Heirs) > 0 && cmd.Destroy:
			return nil, message.SharedDestroy(path, gone.Heirs)
		case len(gone.Heirs) > 0:
			return nil, &record.Refusal{Reason: "The code of " + markdown.Code(path) + " is removed.", Remedy: "Plan " + markdown.Codes(gone.Heirs) + " instead."}
		case removed && !cmd.Destroy:
			return nil, &record.Refusal{Reason: "The code of " + markdown.Code(path) + " is removed.", Remedy: "To destroy what it leaves behind, comment " + markdown.Code(command.DestroyLine(path)) + "."}
		}
	}
	if len(paths) == 0 {
		paths = c.rootsIn(v)
	}
	switch {
	case cmd.Destroy && len(cmd.Roots) == 0:
		return nil, &record.Refusal{Reason: "`--destroy` needs the root's name.", Remedy: "Write `/plan ROOT --destroy`."}
	case len(paths) == 0:
		return nil, &record.Refusal{Reason: "This " + c.forge.Dialect().Noun + " touches no root.", Remedy: "To plan one all the same, comment `/plan ROOT`."}
	case len(cmd.Replace) > 0 && len(paths) > 1:
		return nil, &record.Refusal{Reason: "`--replace` needs one root, and there are " + markdown.Codes(paths) + ".", Remedy: "Write `/plan ROOT --replace ADDRESS`."}
	}
	return paths, nil
}

// plannable lists why a command cannot ask for a special plan now.
func (c change) plannable() []record.Refusal {
	if refusals := gate.Standing(c.request, c.forge.Dialect()); len(refusals) > 0 || c.request.Trusted() {
		return refusals
	}
	return []record.Refusal{{Reason: "No writer has asked for a plan of this commit yet.", Remedy: "Read it, and comment `/plan` first."}}
}
