package config

import (
	"fmt"
	"path"
	"strings"
)

// samePaths refuses unnamed entries for one path that describe different environments.
// They would merge into one root, and the other environment would never be planned.
func (p *problems) samePaths(project Project) {
	type setting struct{ path, key string }
	type choice struct {
		entry int
		value string
	}
	first := map[setting]choice{}
	for i, entry := range project.Roots {
		if entry.Name != "" {
			continue
		}
		for _, given := range []struct{ key, value string }{
			{"workspace", entry.Workspace},
			{"var_files", listText(entry.VarFiles)},
			{"backend_config", listText(entry.BackendConfig)},
			{"state_name", entry.StateName},
		} {
			at := setting{path.Clean(entry.Path), given.key}
			switch earlier, seen := first[at]; {
			case given.value == "":
			case !seen:
				first[at] = choice{i, given.value}
			case earlier.value != given.value:
				p.add(child(item("roots", i), given.key), "differs from the value in %s, which has the same path, "+
					"so only one would be planned: give each environment a `name`, or remove one entry",
					item("roots", earlier.entry))
			}
		}
	}
}

// listText returns a text by which lists of files and KEY=VALUE settings can be compared, or "" for a nil list.
func listText(list []string) string {
	if list == nil {
		return ""
	}
	cleaned := make([]string, len(list))
	for i, element := range list {
		cleaned[i] = element
		if !strings.Contains(element, "=") {
			cleaned[i] = path.Clean(element)
		}
	}
	return fmt.Sprintf("%q", cleaned)
}
