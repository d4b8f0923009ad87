package plan

import (
	"strconv"
	"unicode"

	"github.com/planwarden/planwarden/internal/plan/redact"
)

func isIdentifier(key string) bool {
	for i, r := range key {
		if r != '_' && !unicode.IsLetter(r) && (i == 0 || r != '-' && !unicode.IsNumber(r)) {
			return false
		}
	}
	return key != ""
}

func keyPath(path, key string) string {
	switch {
	case !isIdentifier(key):
		return path + "[" + strconv.QuoteToGraphic(key) + "]"
	case path == "":
		return key
	}
	return path + "." + key
}

func indexPath(path string, i int) string { return path + "[" + strconv.Itoa(i) + "]" }

// steps returns the keys and indexes of one of the engine's replace paths.
func steps(path any) []Value { return Value{raw: path}.List() }

// formatPath writes a path into a resource as in HCL: clone[0].vm_id.
func formatPath(steps []Value, before, after Value) string {
	path := ""
	for _, step := range steps {
		if key, isKey := step.raw.(string); isKey {
			path = shownKeyPath(path, key, before, after)
			before, after = before.Get(key), after.Get(key)
		} else if i, ok := step.Int(); ok {
			path = indexPath(path, int(i))
			before, after = before.Index(int(i)), after.Index(int(i))
		}
	}
	return path
}

// shownKeyPath is keyPath for a member of before and after. Below the top, a
// key may be a map's, and so a secret.
func shownKeyPath(path, key string, before, after Value) string {
	switch {
	case path == "":
	case before.Sensitive() || after.Sensitive():
		key = redact.Mask
	default:
		key = after.redactor.String(key)
	}
	return keyPath(path, key)
}
