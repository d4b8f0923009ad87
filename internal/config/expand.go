package config

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/planwarden/planwarden/internal/support/textfile"
)

var (
	variableName = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*$`)

	errReference = errors.New("${ must start ${NAME}, ${NAME:-default} or ${file:PATH}; " +
		"write $${ for the characters themselves")
)

// folder is the absolute path of a configuration file's folder. Relative paths in the file start there.
type folder string

func (f folder) resolve(path string) string {
	if rest, ok := strings.CutPrefix(path, "~/"); ok {
		if home, err := os.UserHomeDir(); err == nil {
			return filepath.Join(home, rest)
		}
	}
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(string(f), path)
}

// expand replaces the ${...} references in a value. The inserted text is not expanded again.
func (l loader) expand(text string) (string, error) {
	var out strings.Builder
	for {
		before, rest, found := strings.Cut(text, "${")
		if !found {
			return out.String() + text, nil
		}
		out.WriteString(before)
		if strings.HasSuffix(before, "$") {
			out.WriteByte('{')
			text = rest
			continue
		}
		end := closingBrace(rest)
		if end < 0 {
			return "", errReference
		}
		value, err := l.lookUp(rest[:end])
		if err != nil {
			return "", err
		}
		out.WriteString(value)
		text = rest[end+1:]
	}
}

func (l loader) lookUp(reference string) (string, error) {
	if path, ok := strings.CutPrefix(reference, "file:"); ok && !strings.HasPrefix(path, "-") {
		return l.readFile(path)
	}
	name, fallback, hasFallback := strings.Cut(reference, ":-")
	if !variableName.MatchString(name) {
		return "", errReference
	}
	value, isSet := os.LookupEnv(name)
	switch {
	case value == "" && hasFallback:
		return l.expand(fallback)
	case !isSet:
		return "", fmt.Errorf("the environment variable %s is not set: set it, or write ${%[1]s:-default}", name)
	}
	return value, nil
}

func (l loader) readFile(path string) (string, error) {
	path, err := l.expand(strings.TrimSpace(path))
	if err != nil {
		return "", err
	}
	l.included = append(l.included, l.resolve(path))
	file := l.input(input{path: l.resolve(path)})
	if file.err != nil {
		return "", fmt.Errorf("${file:…} cannot be read: %w", file.err)
	}
	if l.needsValues && file.blank() {
		return "", fmt.Errorf("${file:…} is empty: write the value into %s", l.resolve(path))
	}
	return strings.TrimRight(string(textfile.ToUTF8([]byte(file.data))), "\r\n"), nil
}

// closingBrace returns the index of the } that matches a { just before text, or -1.
func closingBrace(text string) int {
	depth := 1
	for i, r := range text {
		switch r {
		case '{':
			depth++
		case '}':
			depth--
			if depth == 0 {
				return i
			}
		}
	}
	return -1
}
