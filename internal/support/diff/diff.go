// Package diff reads git's patches: which lines a change removes and adds.
package diff

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// Diff is the files that differ between two trees.
type Diff []File

// File is a changed file. Its two paths are equal unless it was renamed.
type File struct {
	OldPath, Path string
	Hunks         []Hunk
}

// Hunk is a run of changed lines, without the unchanged lines around it.
type Hunk struct {
	// OldStart is the number of the first removed line, and Start that of the first added line.
	// If the hunk has no such line, the field holds the number of the next line.
	OldStart, Start int
	Removed, Added  []string
}

var hunkHeader = regexp.MustCompile(`^@@ -(\d+)(,\d+)? \+(\d+)(,\d+)? @@`)

// Parse reads a patch that git has written with its default prefixes.
func Parse(patch string) Diff {
	var d Diff
	for _, section := range strings.Split("\n"+patch, "\ndiff --git ")[1:] {
		header, body, _ := strings.Cut(section, "\n@@ ")
		if file := parseHeader(header); file.Path != "" {
			file.Hunks = parseHunks("@@ " + body)
			d = append(d, file)
		}
	}
	return d
}

// parseHeader returns a file's paths. They are empty if neither the file's lines nor its name changed.
func parseHeader(header string) (file File) {
	for line := range strings.SplitSeq(header, "\n") {
		switch {
		case strings.HasPrefix(line, "rename from "):
			file.OldPath = unquote(strings.TrimPrefix(line, "rename from "))
		case strings.HasPrefix(line, "rename to "):
			file.Path = unquote(strings.TrimPrefix(line, "rename to "))
		case file.Path != "" || strings.HasSuffix(line, " /dev/null"):
		case strings.HasPrefix(line, "--- "), strings.HasPrefix(line, "+++ "):
			_, file.Path, _ = strings.Cut(unquote(line[len("--- "):]), "/")
			file.OldPath = file.Path
		}
	}
	return file
}

// unquote undoes what git does to a path: it quotes unusual characters, and puts a tab after a path with a space.
func unquote(path string) string {
	path = strings.TrimSuffix(path, "\t")
	if plain, err := strconv.Unquote(path); err == nil && path[0] == '"' {
		return plain
	}
	return path
}

func parseHunks(body string) (hunks []Hunk) {
	var oldLine, newLine int
	inHunk := false
	for line := range strings.SplitSeq(body, "\n") {
		if numbers := hunkHeader.FindStringSubmatch(line); numbers != nil {
			oldLine = firstLine(numbers[1], numbers[2])
			newLine = firstLine(numbers[3], numbers[4])
			inHunk = false
			continue
		}
		removed, added := strings.HasPrefix(line, "-"), strings.HasPrefix(line, "+")
		if (removed || added) && !inHunk {
			hunks = append(hunks, Hunk{OldStart: oldLine, Start: newLine})
			inHunk = true
		}
		switch last := len(hunks) - 1; {
		case removed:
			hunks[last].Removed = append(hunks[last].Removed, line[1:])
			oldLine++
		case added:
			hunks[last].Added = append(hunks[last].Added, line[1:])
			newLine++
		case strings.HasPrefix(line, " "):
			oldLine++
			newLine++
			inHunk = false
		}
	}
	return hunks
}

// firstLine reads one side of a hunk's header. For a side without lines, git names the line before.
func firstLine(start, count string) int {
	line, _ := strconv.Atoi(start) // The pattern admits only digits.
	if count == ",0" {
		return line + 1
	}
	return line
}

// Follow returns the position in the new tree of a line of the old tree. kept is false if the line was removed.
func (d Diff) Follow(oldPath string, oldLine int) (path string, line int, kept bool) {
	i := slices.IndexFunc(d, func(f File) bool { return f.OldPath == oldPath })
	if i < 0 {
		return oldPath, oldLine, true
	}
	line = oldLine
	for _, h := range d[i].Hunks {
		if oldLine < h.OldStart {
			break
		}
		if oldLine < h.OldStart+len(h.Removed) {
			return "", 0, false
		}
		line += len(h.Added) - len(h.Removed)
	}
	return d[i].Path, line, true
}
