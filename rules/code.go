package rules

import (
	"cmp"
	"io/fs"
	"maps"
	"slices"

	"github.com/planwarden/planwarden/internal/plan/source"
	"github.com/planwarden/planwarden/internal/support/hashing"
)

// NewCodeRule is the ID of the rule that reports new programs, such as provisioners.
const NewCodeRule = "new-code"

var codeRules = []Rule{
	{
		ID: NewCodeRule, Severity: Info, check: newCode,
		Summary: "The branch adds or changes code that runs during a plan or an apply",
		Explanation: "This covers `external` programs, provisioners, Terragrunt's `run_cmd` and hooks, new " +
			"providers, and remote modules with such code. They run with the root's credentials, and no plan shows " +
			"what they do. Edits to the scripts that they call are not reported. The rule needs the target branch.",
	},
	{
		ID: "provider-action", Severity: Warn, check: providerActions,
		Summary: "The apply runs a provider's action",
		Explanation: "An action can run a playbook, stop a machine or call any API. The plan does not show its " +
			"effect, so read the `action` block before you approve.",
	},
}

func providerActions(rv *review) (findings []Finding) {
	for _, address := range rv.Plan.Invocations {
		findings = append(findings, Finding{
			Address: address,
			Message: "The action " + code(address) + " runs during the apply. No plan shows what it changes.",
			Fix:     "Read its `action` block, and whatever that runs.",
		})
	}
	return findings
}

// Programs identifies all the programs and providers that the code in some folders runs, whether new or not. A plan's
// digest covers those of remote modules, but not these.
func Programs(fsys fs.FS, folders []string, engine string) (identities []string) {
	for _, folder := range folders {
		module := source.Load(fsys, folder, engine, nil)
		for _, program := range module.Programs() {
			identities = append(identities, hashing.Sum(program.Identity))
		}
		identities = slices.AppendSeq(identities, maps.Keys(module.Providers()))
		identities = slices.AppendSeq(identities, maps.Keys(module.Locked()))
	}
	slices.Sort(identities)
	return slices.Compact(identities)
}

// programWords has, for each kind of program, the sentence that follows its name.
var programWords = map[source.ProgramKind]string{
	source.External:       "is new or changed, and runs a program during every plan.",
	source.Provisioner:    "has a new or changed provisioner, which runs during an apply.",
	source.RunCmd:         "is new or changed here, and runs a program whenever Terragrunt reads this file.",
	source.TerragruntHook: "is a new or changed Terragrunt hook, which runs a program around the engine.",
}

func newCode(rv *review) (findings []Finding) {
	if rv.code == nil || rv.Base == nil {
		return nil
	}
	known := map[string]bool{}
	for _, program := range rv.base().Programs() {
		known[program.Identity] = true
	}
	for _, program := range rv.code.Programs() {
		if !known[program.Identity] {
			f := Finding{
				Message: code(program.Name) + " " + programWords[program.Kind],
				Stake:   hashing.Sum(program.Identity),
			}
			findings = append(findings, f.at(program.Place))
		}
	}
	return slices.Concat(findings, rv.newProviders(), rv.newRemoteCode())
}

func (rv *review) newProviders() (findings []Finding) {
	before, after := rv.base().Providers(), rv.code.Providers()
	// Only a lock file names the providers of remote modules. If the lock file is new, there is nothing to compare.
	if wasLocked := rv.base().Locked(); len(wasLocked) > 0 {
		for name := range wasLocked {
			before[name] = source.Place{}
		}
		for name, version := range rv.code.Locked() {
			after[name] = cmp.Or(after[name], version.Place)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(after)) {
		if _, known := before[name]; !known {
			message := "The provider " + code(name) + " is new in this root. Its code runs during every plan and apply."
			findings = append(findings, Finding{Message: message, Stake: name}.at(after[name]))
		}
	}
	return findings
}

// newRemoteCode finds programs in the modules that are not in the repository. Only the plan shows their code.
func (rv *review) newRemoteCode() (findings []Finding) {
	reported := map[string]bool{}
	for _, address := range slices.Sorted(maps.Keys(rv.declared())) {
		declared := rv.declared()[address]
		if len(declared.Provisioners) == 0 && declared.Type != "external" {
			continue
		}
		calls, _ := splitAddress(address)
		local := 0
		for local < len(calls) && rv.code.Child(calls[:local+1]...) != nil {
			local++
		}
		if local == len(calls) {
			continue
		}
		name := "module." + calls[local]
		call := source.First(rv.code.Child(calls[:local]...).Named(name))
		old := source.First(rv.base().Child(calls[:local]...).Named(name))
		module := joinAddress(calls[:local], name)
		if reported[module] ||
			call.Text("source") == old.Text("source") && call.Text("version") == old.Text("version") {
			continue
		}
		reported[module] = true
		message := code(module) + " is new or has another source, and runs a program in " + code(address) + "."
		findings = append(findings, Finding{Message: message, Stake: module}.at(call.Place()))
	}
	return findings
}
