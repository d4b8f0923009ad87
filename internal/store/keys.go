package store

import (
	"errors"
	"maps"
	"slices"
)

// checkNames refuses empty names, which Redis would take and bbolt would not.
func checkNames(change Change) error {
	names := slices.Collect(maps.Keys(change.Put))
	for _, wake := range change.Wake {
		names = append(names, wake.Queue, wake.Key)
	}
	if slices.Contains(names, "") {
		return errors.New("commit: a key or a queue has an empty name")
	}
	return nil
}

func sortedSet(keys []string) []string {
	slices.Sort(keys)
	return slices.Compact(keys)
}

// pastPrefix is the first key after all that start with prefix, or "" if there is none.
func pastPrefix(prefix string) string {
	for end := []byte(prefix); len(end) > 0; end = end[:len(end)-1] {
		last := len(end) - 1
		if end[last] < 0xff {
			end[last]++
			return string(end)
		}
	}
	return ""
}
