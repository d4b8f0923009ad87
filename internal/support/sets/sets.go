// Package sets treats a short slice as a set that keeps its order.
package sets

import "slices"

// Add appends item to list, unless list already contains it.
func Add[T comparable](list []T, item T) []T {
	if slices.Contains(list, item) {
		return list
	}
	return append(list, item)
}

// Remove returns a copy of list without item.
func Remove[T comparable](list []T, item T) []T {
	return Filter(list, func(other T) bool { return other != item })
}

// Set is Add when member is true, and else Remove.
func Set[T comparable](list []T, item T, member bool) []T {
	if member {
		return Add(list, item)
	}
	return Remove(list, item)
}

// Filter returns a new slice with the items for which keep is true.
func Filter[T any](list []T, keep func(T) bool) (kept []T) {
	for _, item := range list {
		if keep(item) {
			kept = append(kept, item)
		}
	}
	return kept
}

// Index returns a map that is true for each item, for lists that may be long.
func Index[T comparable](lists ...[]T) map[T]bool {
	index := map[T]bool{}
	for _, list := range lists {
		for _, item := range list {
			index[item] = true
		}
	}
	return index
}
