package record

import (
	"fmt"
	"strconv"
	"strings"
)

// Ref names a merge request on one of the configured forges.
type Ref struct {
	Forge  string `json:"forge"`
	Repo   string `json:"repo"`
	Number int64  `json:"number"`
}

// With returns the Ref of another request in the same repository.
func (r Ref) With(number int64) Ref {
	r.Number = number
	return r
}

// Key is the request's key in the store and its queues. The keys of the request's other records
// continue it after a colon.
func (r Ref) Key() string { return r.RepoKey() + ":" + strconv.FormatInt(r.Number, 10) }

// Child returns the key of something that belongs to the request.
func (r Ref) Child(name string) string { return r.Key() + ":" + name }

// RepoKey is the part of Key that names the repository.
func (r Ref) RepoKey() string { return r.Forge + ":" + r.Repo }

// ParseKey splits a key that starts with a Ref's key from what follows it.
func ParseKey(key string) (ref Ref, rest string, err error) {
	parts := append(strings.SplitN(key, ":", 4), "", "", "")
	number, err := strconv.ParseInt(parts[2], 10, 64)
	if err != nil {
		return Ref{}, "", fmt.Errorf("%q is not the key of a merge request", key)
	}
	return Ref{Forge: parts[0], Repo: parts[1], Number: number}, parts[3], nil
}

// ParseRepoKey undoes RepoKey.
func ParseRepoKey(key string) Ref {
	forgeName, repo, _ := strings.Cut(key, ":")
	return Ref{Forge: forgeName, Repo: repo}
}

// RootKey names a root of a repository.
func RootKey(repo Ref, root string) string { return repo.RepoKey() + ":" + root }

// ParseRootKey undoes RootKey.
func ParseRootKey(key string) (repo Ref, root string, ok bool) {
	parts := strings.SplitN(key, ":", 3)
	if len(parts) < 3 {
		return Ref{}, "", false
	}
	return Ref{Forge: parts[0], Repo: parts[1]}, parts[2], true
}
