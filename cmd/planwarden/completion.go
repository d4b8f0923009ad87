package main

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// complete sets up shell completion for the arguments and flags of cmd and its subcommands. It works from their help
// texts, so a new flag needs no more code: FILE, DIR and PLAN are paths, and a flag's help may end with its choices.
func complete(cmd *cobra.Command) {
	if cmd.ValidArgs == nil && cmd.ValidArgsFunction == nil && !cmd.HasSubCommands() {
		_, arguments, _ := strings.Cut(cmd.Use, " ")
		cmd.ValidArgsFunction = completePath(arguments)
	}
	cmd.LocalFlags().VisitAll(func(flag *pflag.Flag) {
		if flag.NoOptDefVal == "" {
			// This fails, and changes nothing, if the command has registered its own completion.
			_ = cmd.RegisterFlagCompletionFunc(flag.Name, completeFlag(flag))
		}
	})
	for _, child := range cmd.Commands() {
		complete(child)
	}
}

func completeFlag(flag *pflag.Flag) cobra.CompletionFunc {
	placeholder, usage := pflag.UnquoteUsage(flag)
	if words := choices(usage); words != nil {
		return cobra.FixedCompletions(words, cobra.ShellCompDirectiveNoFileComp|cobra.ShellCompDirectiveKeepOrder)
	}
	if flag.Name == "config" {
		return cobra.FixedCompletions([]string{"yaml", "yml"}, cobra.ShellCompDirectiveFilterFileExt)
	}
	return completePath(placeholder)
}

// completePath offers paths if the placeholder stands for a path, and otherwise offers nothing.
func completePath(placeholder string) cobra.CompletionFunc {
	has := func(word string) bool { return strings.Contains(placeholder, word) }
	switch {
	case has("DIR"):
		return cobra.FixedCompletions(nil, cobra.ShellCompDirectiveFilterDirs)
	// A saved plan may have any name.
	case slices.ContainsFunc([]string{"FILE", "PATH", "PLAN", "SOURCE"}, has):
		return cobra.FixedCompletions(nil, cobra.ShellCompDirectiveDefault)
	}
	return cobra.NoFileCompletions
}

// choices returns a, b and c if usage is "a, b or c" or ends with ": a, b or c". Otherwise it returns nil.
func choices(usage string) []string {
	list := strings.TrimSpace(usage[strings.LastIndex(usage, ":")+1:])
	words := strings.Split(strings.Replace(list, " or ", ", ", 1), ", ")
	isPhrase := func(word string) bool { return strings.Contains(word, " ") }
	if !strings.Contains(list, " or ") || slices.ContainsFunc(words, isPhrase) {
		return nil
	}
	return words
}
