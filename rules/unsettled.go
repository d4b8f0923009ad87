package rules

import (
	"slices"
	"strings"

	"github.com/planwarden/planwarden/internal/plan"
	"github.com/planwarden/planwarden/internal/plan/redact"
)

// NeverSettles is the rule about code that makes every later plan show a change.
const NeverSettles = "pve-never-settles"

var unsettledRules = []Rule{{
	ID: NeverSettles, Severity: Warn, check: eachChange(neverSettles),
	Summary: "The code makes every later plan show a change",
	Explanation: "Proxmox removes the final newline that `file()` keeps in an SSH key. bpg/proxmox then sets the key " +
		"again and reboots the VM in every apply. Telmate/proxmox keeps trying to clear some omitted settings, which " +
		"is reported as `info`.",
}}

// WhyUnsettled says why a plan that was made right after an apply still has changes, as far as that is known.
func WhyUnsettled(after *plan.Plan) (findings []Finding) {
	for i := range after.Resources {
		if f := neverSettles(nil, &after.Resources[i]); f.Message != "" {
			findings = append(findings, Finding{
				Rule: NeverSettles, Address: after.Resources[i].Address,
				Message: after.Redact(f.Message), Fix: f.Fix, Snippet: after.Redact(f.Snippet),
			})
		}
	}
	return findings
}

func neverSettles(_ *review, r *plan.Resource) Finding {
	switch {
	case r.Type == bpgVM && (creates(r) || r.Action == plan.Update):
		return untrimmedKeys(r)
	case r.Type == telmateVM && r.Action == plan.Update:
		return unsetInTelmate(r)
	}
	return Finding{}
}

func untrimmedKeys(r *plan.Resource) Finding {
	keys := texts(r.After.Get("initialization", "user_account", "keys"))
	var fault, remedy string
	switch {
	case privateKeySetting(r.After) != "":
		// Its lines are not keys, and secret-in-code reports it.
		return Finding{}
	case slices.ContainsFunc(keys, func(key string) bool { return strings.Contains(strings.TrimSpace(key), "\n") }):
		fault = "has several SSH keys in one entry of `keys`."
		remedy = "Give each key its own entry: `keys = split(\"\\n\", trimspace(file(…)))`."
	case slices.ContainsFunc(keys, func(key string) bool { return strings.HasSuffix(key, "\n") }),
		len(keys) > 0 && strings.Join(keys, "\n") != strings.TrimSpace(strings.Join(keys, "\n")):
		fault = "has an SSH key with a newline or a space around it, which Proxmox drops."
		remedy = "Wrap the key in `trimspace()`: `keys = [trimspace(file(…))]`."
	default:
		return Finding{}
	}
	return about(r, fault, "Every plan will show a change, and every apply can reboot the VM.").
		on("initialization.user_account.keys").fix(remedy)
}

func unsetInTelmate(r *plan.Resource) Finding {
	var names, settings []string
	for _, e := range r.TopEdits() {
		if !slices.Contains(unmanaged, e.Top) || e.Old.Empty() || !e.New.Empty() {
			continue
		}
		names = append(names, e.Top)
		settings = append(settings, asSetting(e.Top, e.Old))
	}
	if len(names) == 0 {
		return Finding{}
	}
	f := about(r, "shows a change in every plan, since the code leaves out", some(names, code)+".").
		as(Info).fix("Set them to the values that the VM has.")
	if snippet := strings.Join(settings, "\n"); !strings.Contains(snippet, redact.Mask) {
		f = f.paste(inside(r, snippet))
	}
	return f
}

// asSetting writes a plain attribute, or a block of them, as HCL.
func asSetting(name string, value plan.Value) string {
	block := value.Index(0)
	if len(block.Keys()) == 0 {
		return name + " = " + templateSigns.Replace(value.String())
	}
	text := name + " {\n"
	for _, key := range block.Keys() {
		if member := block.Get(key); !member.Empty() {
			text += "  " + key + " = " + templateSigns.Replace(member.String()) + "\n"
		}
	}
	return text + "}"
}
