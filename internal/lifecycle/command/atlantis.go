package command

import (
	"cmp"
	"path"
	"strings"

	"github.com/planwarden/planwarden/internal/lifecycle/gate"
	"github.com/planwarden/planwarden/internal/lifecycle/plans"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/support/sets"
)

const defaultWorkspace = "default"

// Place selects a root as Atlantis's -d and -w do.
type Place struct{ Folder, Workspace string }

// atlantisCommands are the commands that may follow "atlantis". atlantisRemedies maps the other commands of
// Atlantis to the planwarden command to use instead.
var (
	atlantisCommands = map[string]Name{"plan": Plan, "apply": Apply, "help": Help, "--help": Help, "-h": Help}
	atlantisRemedies = map[string]Name{"unlock": Release, "cancel": Cancel, "import": Import, "state": Forget}
)

// ParseAtlantis reads `atlantis plan` and `atlantis apply`. It reports false for a comment that is neither for
// planwarden nor for Atlantis. Flags that Atlantis lacks, and those after "--", are read as planwarden's own.
func ParseAtlantis(body string) (Command, bool) {
	words := split(firstLine(body))
	if len(words) < 2 || !strings.EqualFold(strings.TrimPrefix(words[0], "/"), "atlantis") {
		return Parse(body)
	}
	word := strings.ToLower(words[1])
	if remedy, known := atlantisRemedies[word]; known {
		return mistyped(remedy, mistake(record.RefuseAtlantisOnly, word)), true
	}
	name, known := atlantisCommands[word]
	if !known {
		return Command{}, false // It is a sentence about Atlantis.
	}

	projects, place, rest, wrong := atlantisFlags(words[2:])
	if wrong == nil && len(projects) > 0 && place != (Place{}) {
		wrong = mistake(record.RefuseProjectAndPlace, "")
	}
	if wrong != nil {
		return mistyped(name, wrong), true
	}
	spec, _ := Lookup(name)
	c := spec.parse(append(projects, rest...))
	if c.Mistake == nil {
		c.Place = place
	}
	return c, true
}

// atlantisFlags separates Atlantis's own flags from the other arguments.
func atlantisFlags(args []string) (projects []string, place Place, rest []string, wrong *record.Refusal) {
	for i := 0; i < len(args); i++ {
		flag, isFlag := flagIn(args[i])
		flag, value, joined := strings.Cut(flag, "=")
		var project string
		target := map[string]*string{
			"p": &project, "project": &project, "d": &place.Folder, "dir": &place.Folder,
			"w": &place.Workspace, "workspace": &place.Workspace,
		}[flag]
		switch {
		case isFlag && (flag == "" || flag == "verbose"):
			continue
		case !isFlag || target == nil:
			rest = append(rest, args[i])
			continue
		case !joined && i+1 < len(args):
			i++
			value = args[i]
		}
		*target = unquote(value)
		if value == "" || strings.HasPrefix(value, "-") {
			return nil, Place{}, nil, mistake(record.RefuseFlagLacksValue, flag)
		}
		if project != "" {
			projects = append(projects, project)
		}
	}
	return projects, place, rest, nil
}

// root returns the name of the one root at a place. As in Atlantis, the default folder is the top of the
// repository. If the folder has several roots and no workspace is given, it chooses the default workspace.
func (p Place) root(code plans.Code) (string, []record.Refusal) {
	names := append(code.Paths(), code.RemovedPaths()...)
	var folders []string
	for _, name := range names {
		folders = sets.Add(folders, code.Root(name).Folder)
	}
	folder, _ := gate.Resolve([]string{path.Clean(p.Folder)}, folders, record.RefuseUnknownRoot)
	there := sets.Filter(names, func(name string) bool {
		return len(folder) > 0 && code.Root(name).Folder == folder[0]
	})
	fitting := there
	if p.Workspace != "" || len(there) > 1 {
		fitting = sets.Filter(there, func(name string) bool {
			return cmp.Or(code.Root(name).Workspace, defaultWorkspace) == cmp.Or(p.Workspace, defaultWorkspace)
		})
	}
	if len(fitting) == 1 {
		return fitting[0], nil
	}
	if len(there) > 0 {
		names = there
	}
	return "", []record.Refusal{{Kind: record.RefuseNoRootAtPlace, Subject: p.String(), Roots: names}}
}

// String returns the flags that select the place.
func (p Place) String() string {
	flags := "-d " + path.Clean(p.Folder)
	if p.Workspace != "" {
		flags += " -w " + p.Workspace
	}
	return flags
}
