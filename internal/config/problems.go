package config

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/agext/levenshtein"
)

// maxProblems keeps the list of a file's errors short enough for a comment.
const maxProblems = 25

// Error is one mistake in a file. Load and ParseProject join all that they find.
type Error struct {
	File string
	Line int
	// Key is a path such as "repos[0].match", or empty for the file as a whole.
	Key     string
	Message string
}

func (e *Error) Error() string {
	if e.Key == "" {
		return fmt.Sprintf("%s:%d: %s", e.File, e.Line, e.Message)
	}
	return fmt.Sprintf("%s:%d: %s: %s", e.File, e.Line, e.Key, e.Message)
}

// problems collects the mistakes in one file.
type problems struct {
	file  string
	found []*Error
	// lines has the line of each key that was read.
	lines map[string]int
	// unreadable has the keys whose values could not be read, and so get no further error.
	unreadable map[string]bool
	// included has the other files that values were read from.
	included []string
}

func newProblems(file string) *problems {
	return &problems{file: file, lines: map[string]int{}, unreadable: map[string]bool{}}
}

// at records that the text on a line could not be read.
func (p *problems) at(line int, key, format string, args ...any) {
	p.unreadable[key] = true
	p.found = append(p.found, &Error{File: p.file, Line: line, Key: key, Message: fmt.Sprintf(format, args...)})
}

// add records an invalid value. A missing key is reported at the line of the section that lacks it.
func (p *problems) add(key, format string, args ...any) {
	line := 0
	for above := key; ; above = parent(above) {
		if p.unreadable[above] {
			return
		}
		line = cmp.Or(line, p.lines[above])
		if above == "" {
			break
		}
	}
	p.found = append(p.found, &Error{File: p.file, Line: max(line, 1), Key: key, Message: fmt.Sprintf(format, args...)})
}

// given reports whether the file has a key.
func (p *problems) given(key string) bool { return p.lines[key] != 0 }

func (p *problems) require(key, value, remedy string) {
	if strings.TrimSpace(value) == "" {
		p.add(key, "is missing or empty: %s", remedy)
	}
}

func (p *problems) oneOf(key, value string, choices ...string) {
	if !slices.Contains(choices, value) {
		near, _ := nearest(value, choices)
		p.add(key, "must be one of %s; the nearest is %q", strings.Join(choices, ", "), near)
	}
}

func (p *problems) err() error {
	slices.SortStableFunc(p.found, func(a, b *Error) int {
		return cmp.Or(a.Line-b.Line, strings.Compare(a.Key, b.Key))
	})
	var errs []error
	for _, problem := range p.found[:min(len(p.found), maxProblems)] {
		errs = append(errs, problem)
	}
	if more := len(p.found) - len(errs); more > 0 {
		errs = append(errs, fmt.Errorf("%s: and %d more errors", p.file, more))
	}
	return errors.Join(errs...)
}

// nearest returns the choice most like word, and whether word looks like a typo of it.
func nearest(word string, choices []string) (choice string, isTypo bool) {
	word = strings.ToLower(word)
	distance := func(choice string) int {
		d := levenshtein.Distance(word, choice, nil)
		if len(word) > 2 && (strings.Contains(choice, word) || len(choice) > 2 && strings.Contains(word, choice)) {
			return min(d, 2)
		}
		return d
	}
	if len(choices) == 0 {
		return "", false
	}
	choice = slices.MinFunc(choices, func(a, b string) int { return distance(a) - distance(b) })
	return choice, distance(choice) <= 2
}

func parent(key string) string { return key[:max(strings.LastIndexAny(key, ".["), 0)] }

func child(key, name string) string { return strings.TrimPrefix(key+"."+name, ".") }

func item(key string, index int) string { return fmt.Sprintf("%s[%d]", key, index) }

// maxShown bounds the bytes of a key in an error.
const maxShown = 128

var plainName = regexp.MustCompile(`^[\pL\pN_.~/-]*`)

// keyName returns a key as an error may show it: cut at its first unusual character,
// since YAML takes `token:abc` and `TOKEN=abc` for keys.
func keyName(name string) string {
	plain := plainName.FindString(strings.TrimSpace(name[:min(len(name), maxShown)]))
	if plain != name {
		return plain + "…"
	}
	return name
}
