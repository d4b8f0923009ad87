package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/planwarden/planwarden/internal/config"
	"github.com/planwarden/planwarden/internal/repo/roots"
	"github.com/planwarden/planwarden/internal/support/markdown"
)

// listedRoot is a root as the command prints it.
type listedRoot struct {
	Name            string   `json:"name"`
	Path            string   `json:"path"`
	Engine          string   `json:"engine,omitempty"`
	Workspace       string   `json:"workspace,omitempty"`
	Backend         string   `json:"backend,omitempty"`
	DependsOn       []string `json:"depends_on,omitempty"`
	SameState       []string `json:"same_state,omitempty"`
	Manual          bool     `json:"manual,omitempty"`
	Mocked          []string `json:"mocked,omitempty"`
	Declined        string   `json:"declined,omitempty"`
	Unresolved      []string `json:"unresolved,omitempty"`
	EscapingModules []string `json:"escaping_modules,omitempty"`
	TouchedBy       []touch  `json:"touched_by,omitempty"`
}

// skippedFolders hold no source, so --changed does not look into them.
var skippedFolders = []string{".git", ".terraform", ".terragrunt-cache"}

// touch is a changed file, and the reason why it affects a root.
type touch struct {
	File   string `json:"file"`
	Reason string `json:"reason"`
}

func rootsCommand() *cobra.Command {
	var changed []string
	var format string
	cmd := &cobra.Command{
		Use:   "roots [DIR]",
		Short: "List a repository's root modules, or those that a change affects",
		Long: `List the root modules of the repository whose top folder is DIR (default: the current
folder). With --changed, list only those that the changed paths affect, and say why.`,
		Example: "  planwarden roots\n" +
			"  planwarden roots --changed modules/vm/main.tf --changed README.md --format json",
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if format != "text" && format != "json" {
				return fmt.Errorf("--format %q is not known: use text or json", format)
			}
			dir := "."
			if len(args) > 0 {
				dir = args[0]
			}
			listed, err := listRoots(dir, changed, cmd.ErrOrStderr())
			if err != nil {
				return err
			}
			if format == "text" {
				return printRoots(cmd.OutOrStdout(), listed, len(changed) > 0)
			}
			encoder := json.NewEncoder(cmd.OutOrStdout())
			encoder.SetIndent("", "  ")
			encoder.SetEscapeHTML(false)
			return encoder.Encode(listed)
		},
	}
	cmd.Flags().StringArrayVar(&changed, "changed", nil,
		"list only the root modules that a change to `PATH` affects; PATH is relative to DIR; can be repeated")
	cmd.Flags().StringVar(&format, "format", "text", "the output `FORMAT`: text or json")
	return cmd
}

func listRoots(dir string, changed []string, warnings io.Writer) ([]listedRoot, error) {
	if _, err := os.ReadDir(dir); err != nil {
		return nil, fmt.Errorf("DIR must be the top folder of a repository: %w", err)
	}
	project, err := config.ReadProject(os.DirFS(dir))
	if err != nil {
		return nil, err
	}
	files, err := changedFiles(dir, changed)
	if err != nil {
		return nil, err
	}
	found := roots.Discover(os.DirFS(dir), project)
	if err := roots.CheckNames(found); err != nil {
		return nil, err
	}
	for _, missing := range roots.Missing(found, project) {
		// A warning that cannot be written is no reason to leave out the list.
		_, _ = fmt.Fprintln(warnings, "warning:", markdown.Clean(missing.Error()))
	}
	listed := []listedRoot{}
	for _, root := range found {
		entry := listedRoot{
			Name: root.Name, Path: root.Path, Engine: root.Engine,
			Workspace: root.Settings.Workspace, Backend: root.Backend,
			DependsOn: root.DependsOn, Mocked: root.Mocked, Declined: root.Declined,
			Unresolved: root.Unresolved, EscapingModules: root.EscapingModules,
		}
		for _, other := range found {
			if other.StateID == root.StateID && other.Path == root.Path && other.Name != root.Name {
				entry.SameState = append(entry.SameState, other.Name)
			}
		}
		for _, name := range files {
			if reason, ok := root.Why(name); ok {
				entry.TouchedBy = append(entry.TouchedBy, touch{name, reason})
			}
		}
		autoplan := root.Settings.Autoplan
		entry.Manual = autoplan != nil && !*autoplan || len(changed) > 0 && root.WaitsForCommand(files, root)
		if len(changed) == 0 || len(entry.TouchedBy) > 0 {
			listed = append(listed, entry)
		}
	}
	return listed, nil
}

// changedFiles makes each path relative to dir, and adds all the files in each path that is a folder.
func changedFiles(dir string, changed []string) (files []string, err error) {
	for _, given := range changed {
		name := filepath.Clean(strings.ReplaceAll(strings.TrimRight(given, "\r\n"), `\`, "/"))
		if filepath.IsAbs(name) {
			name = pathFrom(dir, name)
		}
		if strings.TrimSpace(given) == "" {
			continue // What a script passes when nothing has changed.
		} else if !filepath.IsLocal(name) {
			return nil, fmt.Errorf("--changed %q is not within %q: "+
				"give a path relative to that folder, as `git diff --name-only` prints it", given, dir)
		}
		name = filepath.ToSlash(name)
		files = append(files, name)
		if info, err := os.Lstat(filepath.Join(dir, name)); err == nil && info.IsDir() {
			_ = fs.WalkDir(os.DirFS(dir), name, func(below string, entry fs.DirEntry, err error) error {
				if err == nil && !entry.IsDir() {
					files = append(files, below)
				} else if err == nil && slices.Contains(skippedFolders, entry.Name()) {
					return fs.SkipDir
				}
				return nil // Discovery skips an unreadable folder too.
			})
		}
	}
	slices.Sort(files)
	return slices.Compact(files), nil
}

// pathFrom returns the absolute path name relative to dir, or "" if it is outside dir. Both may contain symbolic
// links, and name need not exist.
func pathFrom(dir, name string) (rel string) {
	top, err := os.Stat(dir)
	for above := name; err == nil; above = filepath.Dir(above) {
		if info, err := os.Stat(above); err == nil && os.SameFile(top, info) {
			rel, _ = filepath.Rel(above, name)
		}
		if above == filepath.Dir(above) {
			break
		}
	}
	return rel
}

func printRoots(w io.Writer, listed []listedRoot, filtered bool) error {
	var lines []string
	for _, root := range listed {
		facts := []string{"backend " + cmp.Or(root.Backend, "local")}
		if root.Engine != "" {
			facts = slices.Insert(facts, 0, root.Engine)
		}
		if root.Name != root.Path {
			facts = slices.Insert(facts, 0, "in "+root.Path)
		}
		if root.Workspace != "" {
			facts = append(facts, "workspace "+root.Workspace)
		}
		if root.Manual {
			facts = append(facts, "planned only on /plan")
		}
		if root.Declined != "" {
			lines = append(lines, root.Name, "    not planned: "+root.Declined)
		} else {
			lines = append(lines, fmt.Sprintf("%s  (%s)", root.Name, strings.Join(facts, ", ")))
		}
		for _, touch := range root.TouchedBy {
			lines = append(lines, fmt.Sprintf("    %s: %s", touch.File, touch.Reason))
		}
		if len(root.DependsOn) > 0 {
			lines = append(lines, "    after: "+strings.Join(root.DependsOn, ", "))
		}
		if len(root.SameState) > 0 {
			lines = append(lines, "    warning: has the same state as "+strings.Join(root.SameState, ", ")+
				": give each its own workspace, backend_config or state_name")
		}
		for _, line := range root.Unresolved {
			lines = append(lines, "    unresolved: "+line)
		}
		for _, source := range root.EscapingModules {
			lines = append(lines,
				"    warning: Terragrunt 1.x will not find module "+source+" unless terraform.source is set")
		}
	}
	if len(listed) == 0 && filtered {
		lines = []string{"No root is touched."}
	} else if len(listed) == 0 {
		lines = []string{"No roots: " +
			"no folder has .tf, .tofu or terragrunt.hcl files, apart from child modules and ignored folders."}
	}
	for _, line := range lines {
		// Names come from the repository, and may contain terminal escape sequences.
		if _, err := fmt.Fprintln(w, strings.ReplaceAll(markdown.Clean(line), "\n", " ")); err != nil {
			return err
		}
	}
	return nil
}
