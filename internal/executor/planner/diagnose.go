package planner

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/planwarden/planwarden/internal/executor/engine"
	"github.com/planwarden/planwarden/internal/plan"
	"github.com/planwarden/planwarden/internal/plan/redact"
)

// maxHookOutput is how many bytes are shown from the end of a failed hook's output.
const maxHookOutput = 2000

var (
	unreadableModule = regexp.MustCompile(`Unreadable module directory`)
	missingOutput    = regexp.MustCompile(
		`Unable to find remote state|Unsupported attribute.*data\.terraform_remote_state\.`)
	missingBucket = regexp.MustCompile(`(?i)creation of remote state bucket|bucket.* does not exist|NoSuchBucket`)
)

// Diagnose turns an error into diagnostics, with the secrets redacted.
func Diagnose(err error, secrets *redact.Redactor) []plan.Diagnostic {
	if failed, ok := errors.AsType[*engine.HookError](err); ok {
		summary := fmt.Sprintf("The hook %s failed", failed.Name)
		if failed.Stopped {
			summary = fmt.Sprintf("The hook %s was stopped before it finished", failed.Name)
		}
		output := plan.RedactClean(string(failed.Log), secrets)
		return []plan.Diagnostic{{Summary: summary, Detail: endOfOutput(output)}}
	}
	if failed, ok := errors.AsType[*engine.Error](err); ok {
		if found := plan.ReadDiagnostics(bytes.NewReader(failed.Log), secrets); len(found) > 0 {
			return found
		}
	}
	return []plan.Diagnostic{{Summary: secrets.String(err.Error())}}
}

func endOfOutput(text string) string {
	text = strings.TrimSpace(text)
	if len(text) > maxHookOutput {
		text = "…" + text[len(text)-maxHookOutput:]
	}
	return strings.ToValidUTF8(text, "")
}

// Diagnose turns an error of the checkout into redacted diagnostics. Any explanations of its own come first.
func (co *Checkout) Diagnose(err error) []plan.Diagnostic {
	found := Diagnose(err, co.Redactor())
	failed, ok := errors.AsType[*engine.Error](err)
	if !ok {
		return found
	}
	found = append(co.state.explain(failed.Log), found...)
	found = append(co.explainRemoteState(failed.Log), found...)
	if co.isUnit() {
		found = append(co.explainUnit(failed.Log), found...)
	}
	return append(co.explainPlaceholders(failed.Log), found...)
}

// explainRemoteState explains a failure that may be temporary, because another root's apply will create the output.
func (co *Checkout) explainRemoteState(log []byte) []plan.Diagnostic {
	if len(co.root.DependsOn) == 0 || !missingOutput.Match(log) {
		return nil
	}
	return []plan.Diagnostic{{
		Summary: "This root reads an output that another root's state does not have",
		Detail: "This root depends on " + strings.Join(co.root.DependsOn, ", ") + ". If the output is new, " +
			"first apply the root that has it, and this root is then planned again. " +
			"Otherwise, correct the output's name.",
	}}
}

// explainUnit explains the failures for which Terragrunt's own message does not give the cause.
func (co *Checkout) explainUnit(log []byte) []plan.Diagnostic {
	switch {
	case len(co.root.EscapingModules) > 0 && unreadableModule.Match(log) && co.engine.RanInCopy():
		top := strings.Repeat("../", strings.Count(co.root.Path, "/")) + ".."
		return []plan.Diagnostic{{
			Summary: "Terragrunt 1.x runs the unit in a copy, where its relative module paths do not exist",
			Detail: fmt.Sprintf("The copy is under %s. It has only the unit's folder, without %s. "+
				"To copy the whole repository, put this in terragrunt.hcl:\n\n"+
				"terraform {\n  source = \"%s//%s\"\n}\n\n"+
				"Or keep Terragrunt 0.x, which makes no copy: "+
				"set `version: \"< 1\"` for this root in .planwarden.yaml.",
				engine.UnitCache, strings.Join(co.root.EscapingModules, ", "), top, co.root.Path),
		}}
	case missingBucket.Match(log):
		return []plan.Diagnostic{{
			Summary: "The state's bucket does not exist, and a plan never creates it",
			Detail: "Check the bucket's name and endpoint. If the bucket is new, " +
				"run `terragrunt backend bootstrap` once, then comment /plan.",
		}}
	}
	return nil
}
