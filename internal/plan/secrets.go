package plan

import (
	"bytes"
	"maps"
	"slices"

	tfjson "github.com/hashicorp/terraform-json"

	"github.com/planwarden/planwarden/internal/plan/redact"
)

// SecretsIn is Plan.Secrets for JSON that Read may refuse, such as an errored
// or a truncated plan. It returns what it can find.
func SecretsIn(planJSON []byte) []string {
	doc, _ := decode(bytes.NewReader(planJSON), MaxBytes, Options{}) // what was read before an error still counts
	return doc.allSecrets()
}

func (d *document) allSecrets() []string {
	for _, rc := range slices.Concat(d.ResourceChanges, d.ResourceDrift) {
		d.secrets.addChange("", rc.Change)
	}
	for name, change := range d.OutputChanges {
		d.secrets.addChange(name, change)
	}
	for name, variable := range d.Variables {
		if variable != nil {
			d.secrets.add(name, variable.Value, sensitiveVariable(d.Config, name))
		}
	}
	if d.Config != nil {
		for _, provider := range d.Config.ProviderConfigs {
			if provider != nil {
				d.secrets.addExpressions(provider.Expressions, nil)
			}
		}
		d.secrets.addModule(d.Config.RootModule)
	}
	return slices.Sorted(maps.Keys(d.secrets))
}

// sensitiveVariable reports whether a root variable is sensitive. Without a configuration, every variable is.
func sensitiveVariable(config *tfjson.Config, name string) bool {
	if config == nil || config.RootModule == nil {
		return true
	}
	return declaredSensitive(config.RootModule, name)
}

func declaredSensitive(module *tfjson.ConfigModule, name string) bool {
	return module != nil && module.Variables[name] != nil && module.Variables[name].Sensitive
}

type secretSet map[string]bool

// add collects the leaves of value that are marked, or stand under a secret's name.
func (s secretSet) add(name string, value, marks any) {
	switch value := value.(type) {
	case *jsonObject:
		for key, member := range value.members {
			s.add(key, member, markAt(marks, key))
		}
		// Lists of settings read {name = "DB_PASSWORD", value = "…"}.
		if label, ok := value.get("name").(string); ok && redact.SecretName(label) {
			s.add(label, value.get("value"), nil)
		}
	case []any:
		s.addKeyLines(value)
		for i, element := range value {
			s.add(name, element, markAtIndex(marks, i))
		}
	case nil, bool:
	default:
		if marks != true && !redact.SecretName(name) {
			return
		}
		if text := (Value{raw: value}).Text(); text != "" {
			s[text] = true
		}
	}
}

// addKeyLines collects the lines of a private key that was split into a list. Alone, they do not look like secrets.
func (s secretSet) addKeyLines(list []any) {
	inKey := false
	for _, element := range list {
		line, _ := element.(string)
		inKey = inKey || redact.HasPrivateKey(line)
		if inKey && line != "" {
			s[line] = true
			inKey = !redact.EndsPrivateKey(line)
		}
	}
}

func (s secretSet) addChange(name string, c *tfjson.Change) {
	if c != nil {
		s.add(name, c.Before, c.BeforeSensitive)
		s.add(name, c.After, c.AfterSensitive)
	}
}

func (s secretSet) addModule(module *tfjson.ConfigModule) {
	if module == nil {
		return
	}
	for name, variable := range module.Variables {
		if variable != nil {
			s.add(name, asTree(variable.Default), variable.Sensitive)
		}
	}
	for _, resource := range module.Resources {
		if resource != nil {
			s.addExpressions(resource.Expressions, nil)
		}
	}
	for _, call := range module.ModuleCalls {
		if call != nil {
			s.addExpressions(call.Expressions, call.Module)
			s.addModule(call.Module)
		}
	}
}

// addExpressions collects secret constants. callee is set for the arguments of a module.
func (s secretSet) addExpressions(expressions map[string]*tfjson.Expression, callee *tfjson.ConfigModule) {
	for name, e := range expressions {
		if e == nil || e.ExpressionData == nil {
			continue
		}
		s.add(name, asTree(e.ConstantValue), declaredSensitive(callee, name))
		for _, block := range e.NestedBlocks {
			s.addExpressions(block, nil)
		}
	}
}
