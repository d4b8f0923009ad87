package plan

import (
	"slices"
	"strings"
)

// WithoutKeys removes the keys and indexes, with their brackets, from an address or an attribute's path.
func WithoutKeys(address string) string {
	if !strings.Contains(address, "[") {
		return address
	}
	var out strings.Builder
	out.Grow(len(address))
	inKey, inString := false, false
	for i := 0; i < len(address); i++ {
		switch c := address[i]; {
		case inString && c == '\\':
			i++
		case inKey && c == '"':
			inString = !inString
		case inString:
		case c == '[' || c == ']':
			inKey = c == '['
		case !inKey:
			out.WriteByte(c)
		}
	}
	return out.String()
}

// Matches reports whether name fits a pattern in which only * is special, since addresses are full of brackets.
func Matches(pattern, name string) bool {
	first, pattern, wild := strings.Cut(pattern, "*")
	name, ok := strings.CutPrefix(name, first)
	if !ok || !wild {
		return ok && name == ""
	}
	for {
		var part string
		part, pattern, wild = strings.Cut(pattern, "*")
		if !wild {
			return strings.HasSuffix(name, part)
		}
		_, name, ok = strings.Cut(name, part)
		if !ok {
			return false
		}
	}
}

type patterns []string

// match reports whether any of the names fits any of the patterns.
func (p patterns) match(names ...string) bool {
	return slices.ContainsFunc(p, func(pattern string) bool {
		return slices.ContainsFunc(names, func(name string) bool { return Matches(pattern, name) })
	})
}

// IsAmong reports whether the change's type or address matches one of the patterns in list.
func (c Change) IsAmong(list []string) bool {
	return patterns(list).match(c.Type, c.Address, WithoutKeys(c.Address))
}
