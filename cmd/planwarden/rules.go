package main

import (
	"fmt"
	"io"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/planwarden/planwarden/rules"
)

func rulesCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "rules [ID]",
		Short: "List the review rules, or explain the rule ID",
		Args:  cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) == 0 {
				return listRules(cmd.OutOrStdout())
			}
			return explainRule(cmd.OutOrStdout(), args[0])
		},
	}
	for _, rule := range rules.All() {
		cmd.ValidArgs = append(cmd.ValidArgs, cobra.CompletionWithDesc(rule.ID, rule.Summary))
	}
	return cmd
}

func listRules(out io.Writer) error {
	var text strings.Builder
	text.WriteString("RULE\tSEVERITY\tFINDS\n")
	for _, rule := range append(rules.All(), rules.Recreating) {
		fmt.Fprintf(&text, "%s\t%s\t%s\n", rule.ID, rule.Severity, rule.Summary)
	}
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	if _, err := io.WriteString(table, text.String()); err != nil {
		return err
	}
	return table.Flush()
}

func explainRule(out io.Writer, id string) error {
	rule, known := rules.Lookup(strings.ToLower(id))
	fixed := strings.EqualFold(id, rules.RecreateEmpty)
	if fixed {
		rule, known = rules.Recreating, true
	}
	if !known {
		return fmt.Errorf("there is no rule %q; the nearest is %q, and `planwarden rules` lists them all",
			id, rules.Nearest(id).ID)
	}
	setting := fmt.Sprintf("Severity: %s. To change it, set rules.severity.%s in .planwarden.yaml.",
		rule.Severity, rule.ID)
	if rule.Lowest > rules.Off {
		setting += fmt.Sprintf(" It cannot be lower than %s.", rule.Lowest)
	}
	if fixed {
		setting = fmt.Sprintf("Severity: %s.", rule.Severity)
	}
	_, err := fmt.Fprintf(out, "%s: %s\n\n%s\n\n%s\n",
		rule.ID, rule.Summary, wrapWords(rule.Explanation), wrapWords(setting))
	return err
}

// wrapWords breaks a paragraph into lines that fit a narrow terminal.
func wrapWords(paragraph string) string {
	const width = 79
	var lines []string
	for _, word := range strings.Fields(paragraph) {
		if last := len(lines) - 1; last >= 0 && len(lines[last])+1+len(word) <= width {
			lines[last] += " " + word
		} else {
			lines = append(lines, word)
		}
	}
	return strings.Join(lines, "\n")
}
