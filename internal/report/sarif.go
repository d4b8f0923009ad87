package report

import (
	"cmp"
	"fmt"
	"io"
	"net/url"
	"strings"

	"github.com/planwarden/planwarden/internal/support/hashing"
	"github.com/planwarden/planwarden/internal/support/markdown"
	"github.com/planwarden/planwarden/rules"
)

// The parts of SARIF 2.1.0 that we write: https://docs.oasis-open.org/sarif/sarif/v2.1.0/sarif-v2.1.0.html
type (
	sarifLog struct {
		Schema  string     `json:"$schema"`
		Version string     `json:"version"`
		Runs    []sarifRun `json:"runs"`
	}
	sarifRun struct {
		Tool struct {
			Driver sarifDriver `json:"driver"`
		} `json:"tool"`
		Results []sarifResult `json:"results"`
	}
	sarifDriver struct {
		Name    string      `json:"name"`
		Version string      `json:"version,omitempty"`
		Rules   []sarifRule `json:"rules"`
	}
	sarifRule struct {
		ID      string    `json:"id"`
		Short   sarifText `json:"shortDescription"`
		Full    sarifText `json:"fullDescription,omitzero"`
		Help    sarifText `json:"help,omitzero"`
		Default struct {
			Level string `json:"level"`
		} `json:"defaultConfiguration"`
	}
	sarifText struct {
		Text string `json:"text"`
	}
	sarifResult struct {
		RuleID       string            `json:"ruleId"`
		RuleIndex    int               `json:"ruleIndex"`
		Level        string            `json:"level"`
		Message      sarifText         `json:"message"`
		Locations    []sarifLocation   `json:"locations,omitempty"`
		Fingerprints map[string]string `json:"partialFingerprints"`
		Properties   struct {
			Severity rules.Severity `json:"severity"`
		} `json:"properties"`
	}
	sarifLocation struct {
		Physical sarifPhysical  `json:"physicalLocation,omitzero"`
		Logical  []sarifLogical `json:"logicalLocations,omitempty"`
	}
	sarifPhysical struct {
		Artifact struct {
			URI string `json:"uri"`
		} `json:"artifactLocation"`
		Region struct {
			StartLine int `json:"startLine"`
		} `json:"region,omitzero"`
	}
	sarifLogical struct {
		Name string `json:"fullyQualifiedName"`
		Kind string `json:"kind"`
	}
)

var sarifLevels = map[rules.Severity]string{
	rules.Off: "none", rules.Info: "note", rules.Warn: "warning", rules.Confirm: "error", rules.Block: "error",
}

// WriteSARIF writes the findings of one root as SARIF 2.1.0. version is planwarden's.
func WriteSARIF(w io.Writer, root string, r rules.Review, version string) error {
	run := sarifRun{Results: []sarifResult{}}
	driver := sarifDriver{Name: "planwarden", Version: version, Rules: []sarifRule{}}
	indexes := map[string]int{}
	for _, f := range r.Findings {
		if _, listed := indexes[f.Rule]; !listed {
			indexes[f.Rule] = len(driver.Rules)
			driver.Rules = append(driver.Rules, describeRule(f))
		}
		run.Results = append(run.Results, newResult(root, f, indexes[f.Rule]))
	}
	run.Tool.Driver = driver
	const schema = "https://json.schemastore.org/sarif-2.1.0.json"
	return encode(w, sarifLog{Schema: schema, Version: "2.1.0", Runs: []sarifRun{run}})
}

func describeRule(f rules.Finding) sarifRule {
	rule, builtIn := rules.Lookup(f.Rule)
	if !builtIn {
		rule = rules.Rule{Severity: f.Severity, Summary: "A custom rule from .planwarden.yaml"}
	}
	described := sarifRule{
		ID: f.Rule, Short: sarifText{rule.Summary}, Full: sarifText{rule.Explanation},
		Help: sarifText{rule.Explanation},
	}
	described.Default.Level = sarifLevels[rule.Severity]
	return described
}

// In a SARIF message, [text](target) is a link and {0} a placeholder.
var sarifEscaper = strings.NewReplacer("](", "]\u200b(", "{", "{{", "}", "}}")

func newResult(root string, f rules.Finding, ruleIndex int) sarifResult {
	text := strings.TrimSpace(f.Message + " " + f.Fix)
	for i, step := range f.Steps {
		text += fmt.Sprintf("\n%d. %s", i+1, step)
	}
	// An alert keeps its identity when lines move or values change.
	identity := hashing.Sum(root, f.Rule, f.Deposed, cmp.Or(f.Address, f.Message))
	result := sarifResult{
		RuleID: f.Rule, RuleIndex: ruleIndex, Level: sarifLevels[f.Severity],
		Message:      sarifText{sarifEscaper.Replace(markdown.Clean(text))},
		Fingerprints: map[string]string{"planwarden/v1": identity[:32]},
	}
	result.Properties.Severity = f.Severity
	var location sarifLocation
	if f.File != "" {
		location.Physical.Artifact.URI = (&url.URL{Path: f.File}).String()
		location.Physical.Region.StartLine = f.Line
	}
	if f.Address != "" {
		location.Logical = []sarifLogical{{Name: f.Address, Kind: "resource"}}
	}
	if f.File != "" || f.Address != "" {
		result.Locations = []sarifLocation{location}
	}
	return result
}
