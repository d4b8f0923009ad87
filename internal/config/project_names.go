package config

import (
	"path"
	"regexp"
)

const maxNameLength = 200

// rootName matches the names that need no quotes in a comment command, and cannot be taken for a flag.
var rootName = regexp.MustCompile(`^[A-Za-z0-9_][A-Za-z0-9._@/-]*$`)

// names checks that each name can be typed, and stands for one root.
func (p *problems) names(project Project) {
	owners := map[string]int{}
	for i, entry := range project.Roots {
		if entry.Name == "" {
			owners[path.Clean(entry.Path)] = i
		}
	}
	for i, entry := range project.Roots {
		key := item("roots", i)
		switch owner, taken := owners[entry.Name]; {
		case entry.Name == "":
		case !rootName.MatchString(entry.Name):
			p.add(key+".name", "expected ASCII letters, digits and any of . _ - @ /, "+
				"starting with a letter, a digit or _, so that it can be typed in a comment command")
		case len(entry.Name) > maxNameLength:
			p.add(key+".name", "is longer than %d characters: shorten it", maxNameLength)
		case path.Clean(entry.Name) != entry.Name:
			p.add(key+".name", "would be read as %s in a comment command: use that name", path.Clean(entry.Name))
		case IsGlob(entry.Path):
			p.add(key+".name", "would name every root that the glob matches: give one folder as the path")
		case taken && project.Roots[owner].Name == "":
			p.add(key+".name", "is the path of %s, which has no other name: choose another name", item("roots", owner))
		case taken:
			p.add(key+".name", "is the name of %s too: give each root its own name", item("roots", owner))
		default:
			owners[entry.Name] = i
		}
	}
}
