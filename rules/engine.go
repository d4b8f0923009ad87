package rules

import (
	"slices"
	"strings"
)

const (
	// PlanPartial is the ID of the rule that marks a plan with targets.
	PlanPartial     = "plan-partial"
	engineChangedID = "engine-changed"
)

// Workspaces says how a plan that starts from an empty state relates to its backend's workspaces.
type Workspaces struct {
	// New, unless empty, is the root's workspace, which the backend lacks.
	New string
	// Others are the workspaces that exist. If New is empty, the root sets no workspace, and one of these may hold
	// its state.
	Others []string
}

// EngineChange, unless zero, names the engine that last wrote a state and the one that would write it next.
type EngineChange struct {
	From, To string
	// Setting is the line of configuration that keeps the root on the engine From.
	Setting string
}

// Override is a value that an engine prefers to the variable's TF_VAR_ environment variable.
type Override struct {
	Variable string
	// File is the var file that has the value, or "" for a -var argument.
	File string
}

var engineRules = []Rule{
	{
		ID: "workspace-unset", Severity: Block, Lowest: Confirm, check: workspaceUnset,
		Summary: "The root module sets no workspace, but its state may be in one",
		Explanation: "The `default` workspace is empty, and the backend has others that no root uses. The plan could " +
			"create everything a second time. Set the root's `workspace`. If the root is really new, set it to " +
			"`default`.",
	},
	{
		ID: "workspace-new", Severity: Warn, check: workspaceNew,
		Summary: "The apply creates a workspace",
		Explanation: "The plan starts from an empty state. Check the workspace's name: with a typo, the apply " +
			"creates everything a second time.",
	},
	{
		ID: "atlantis-replaced", Severity: Warn, check: atlantisReplaced,
		Summary: "A new `.planwarden.yaml` lacks projects of `atlantis.yaml`",
		Explanation: "Only one of the two files is read. List every project in the new file, or it loses its " +
			"workspace, backend settings and variables.",
	},
	{
		ID: engineChangedID, Severity: Confirm, Lowest: Confirm, check: engineChanged,
		Summary: "The state changes between OpenTofu and Terraform",
		Explanation: "The previous program may be unable to read the state afterwards. planwarden detects this from " +
			"the providers' registry in the state, or else from the target branch. It can miss a state with only " +
			"built-in resources, or with registries written out in the code.",
	},
	{
		ID: PlanPartial, Severity: Warn, Lowest: Warn, check: planPartial,
		Summary:     "The plan covers only some addresses",
		Explanation: "The plan was made with `--target`. After its apply, the root may still differ from its code.",
	},
	{
		ID: "variable-fixed", Severity: Block, Lowest: Block, check: variableFixed,
		Summary: "The apply cannot use a variable from `apply_env`",
		Explanation: "A stored value, var file or `-var` overrides it. Declare it with " +
			"`ephemeral = true`, and set it only in `env` and `apply_env`.",
	},
}

// targetingWarning is the summary of the engines' own warning about a partial plan.
const targetingWarning = "Resource targeting is in effect"

func workspaceUnset(rv *review) []Finding {
	others := rv.Workspaces.Others
	if rv.Workspaces.New != "" || len(others) == 0 {
		return nil
	}
	return []Finding{Finding{
		Message: "This root sets no workspace, and the `default` one is empty, so the plan creates everything. " +
			"Its state may be in another workspace. The backend has " + rv.Plan.Redact(some(others, code)) + ".",
		Fix: "Set the root's `workspace` in `.planwarden.yaml`. If the root is really new, set `workspace: default`.",
	}.at(rv.backend().Place)}
}

func workspaceNew(rv *review) []Finding {
	w := rv.Workspaces
	if w.New == "" {
		return nil
	}
	message := "The workspace " + code(w.New) + " does not exist, so the plan starts from an empty state. " +
		"The apply creates the workspace."
	if len(w.Others) > 0 {
		message += " The backend has " + some(w.Others, code) + "."
	}
	return []Finding{Finding{
		Message: rv.Plan.Redact(message),
		Fix:     "If you meant an existing workspace, correct the root's `workspace` in `.planwarden.yaml`.",
	}.at(rv.backend().Place)}
}

func atlantisReplaced(rv *review) []Finding {
	if len(rv.LostProjects) == 0 {
		return nil
	}
	return []Finding{{
		Message: "With the new `.planwarden.yaml`, `atlantis.yaml` is no longer read. " +
			"These projects lose their state or their variables: " + some(rv.LostProjects, code) + ".",
		Fix: "List each under `roots`, with its `name`, `workspace`, `var_files` and `backend_config`. " +
			"Or remove `.planwarden.yaml` again.",
	}}
}

func engineChanged(rv *review) []Finding {
	change := rv.EngineChange
	if change == (EngineChange{}) {
		return nil
	}
	return []Finding{{
		Message: "The engine of this root's state changes from " + change.From + " to " + change.To +
			". After the apply, " + change.From + " may fail to read the state.",
		Fix: "To keep " + change.From + ", set " + code(change.Setting) + " for the root in `.planwarden.yaml`. " +
			"To continue, first save a copy of the state, and tell everyone who runs this root.",
		Stake: change.To,
	}}
}

// ChangesEngine reports whether an apply would hand the state to another engine.
func (r Review) ChangesEngine() bool {
	return slices.ContainsFunc(r.Findings, func(f Finding) bool { return f.Rule == engineChangedID })
}

func planPartial(rv *review) []Finding {
	if len(rv.Targets) == 0 {
		return nil
	}
	return []Finding{{
		Message: "This plan is partial. It covers only " + rv.Plan.Redact(some(rv.Targets, code)) +
			", with dependencies. Other changes to this root are not shown, and will not be applied.",
		Fix:   "For the whole plan, comment `/plan` without `--target`.",
		Stake: rv.Plan.Redact(strings.Join(rv.Targets, "\n")),
	}}
}

func variableFixed(rv *review) (findings []Finding) {
	if len(rv.Plan.Changes)+len(rv.Plan.Outputs)+len(rv.Plan.Invocations) == 0 {
		return nil
	}
	for _, name := range rv.FixedVariables {
		f := Finding{
			Message: "The server's `apply_env` changes " + code("TF_VAR_"+name) +
				", but a saved plan stores that variable's value, which cannot change. So this plan cannot be applied.",
			Fix: "Declare the variable with `ephemeral = true`, which needs OpenTofu 1.11 or Terraform 1.10. " +
				"Or give the value through the provider's own environment variable.",
			Stake: name,
		}
		findings = append(findings, f.at(rv.code.Top().Get("variable", name).Place()))
	}
	for _, o := range rv.Overrides {
		findings = append(findings, o.finding().at(rv.code.Top().Get("variable", o.Variable).Place()))
	}
	return findings
}

func (o Override) finding() Finding {
	source := "a `-var` argument in `atlantis.yaml`"
	remove := "Remove that argument."
	if o.File != "" {
		source = code(o.File)
		remove = "Remove " + code(o.Variable) + " from that file, which may come from the server's `files`."
	}
	return Finding{
		Message: "The server's `apply_env` sets " + code("TF_VAR_"+o.Variable) + ", but " + source +
			" also sets that variable, and overrides it. The apply would use the plan's value, " +
			"so this plan cannot be applied.",
		Fix: remove + " Set the value for plans as " + code("TF_VAR_"+o.Variable) +
			" under `env` in the server's configuration.",
		Stake: o.Variable + "\n" + o.File,
	}
}
