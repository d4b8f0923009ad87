// Package wording puts counts and lists into English. It escapes nothing.
package wording

import (
	"fmt"
	"slices"
	"strings"
)

// Count returns "1 VM" or "2 VMs".
func Count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// And joins items as prose: "a, b and c".
func And(items []string) string {
	if n := len(items); n > 1 {
		return strings.Join(items[:n-1], ", ") + " and " + items[n-1]
	}
	return strings.Join(items, "")
}

// AndMore returns a suffix such as " and 3 more" for a list that leaves out n items. It returns "" if n <= 0.
func AndMore(n int) string {
	if n <= 0 {
		return ""
	}
	return fmt.Sprintf(" and %d more", n)
}

// AtMost returns the first items of a list, and replaces the rest with one item such as "and 3 more".
func AtMost(items []string, most int) []string {
	if len(items) <= most {
		return items
	}
	return append(slices.Clone(items[:most]), fmt.Sprintf("and %d more", len(items)-most))
}
