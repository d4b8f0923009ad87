package config

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// maxRetired bounds how many replaced secrets are still redacted, since short-lived secrets change all day.
const maxRetired = 2000

// origin is what a loaded configuration keeps in order to be loaded again.
type origin struct {
	*reading
	history history
	// agent is the agent's file that the configuration is a part of, or nil.
	agent *Agent
}

// AgentFile returns the agent's configuration that s was made from, or nil for a server's configuration.
func (s *Server) AgentFile() *Agent { return s.origin.agent }

// Reload reads all files again, and returns the configuration that is to replace s. It refuses a change
// that needs a restart. With forget, repositories that have left a customer's file may go to other entries.
func (s *Server) Reload(forget bool) (*Server, error) {
	return s.reloadFrom(newReading(s.origin.path), forget)
}

func (s *Server) reloadFrom(r *reading, forget bool) (next *Server, err error) {
	if s.origin.agent != nil {
		next, err = loadAgent(r)
	} else {
		next, err = loadServer(r, &previous{history: s.origin.history, agents: s.Agents, forget: forget})
	}
	if err != nil {
		return nil, err
	}
	if keys := s.restartKeys(next); len(keys) > 0 {
		return nil, fmt.Errorf("a change of %s needs a restart: restart planwarden, or undo that change",
			strings.Join(keys, ", "))
	}
	next.retireSecretsOf(s)
	return next, nil
}

// restartKeys lists the keys that differ in next, and that a running process cannot change.
func (s *Server) restartKeys(next *Server) (keys []string) {
	changed := map[string]bool{
		"listen":          s.Listen != next.Listen,
		"data_dir":        s.DataDir != next.DataDir,
		"redis_url":       s.RedisURL != next.RedisURL,
		"lease":           s.Lease != next.Lease,
		"secret_key":      s.SecretKey != next.SecretKey,
		"old_secret_keys": !slices.Equal(s.OldSecretKeys, next.OldSecretKeys),
		"log.format":      s.Log.Format != next.Log.Format,
		// The connections to Redis keep the CA certificates that they were opened with.
		"ca_file": strings.HasPrefix(s.RedisURL, "rediss:") && s.CACerts != next.CACerts,
		"server":  s.origin.agent != nil && s.origin.agent.Server != next.origin.agent.Server,
	}
	maps.DeleteFunc(changed, func(_ string, differs bool) bool { return !differs })
	return slices.Sorted(maps.Keys(changed))
}

// FileChanges are new contents of the files that a configuration's values name: secrets and certificates.
type FileChanges map[input]content

// Equal reports whether the same files have changed in the same way.
func (c FileChanges) Equal(other FileChanges) bool { return maps.EqualFunc(c, other, content.equal) }

// SameIn returns the changes that later has too.
func (c FileChanges) SameIn(later FileChanges) FileChanges {
	same := maps.Clone(c)
	maps.DeleteFunc(same, func(in input, now content) bool {
		then, changed := later[in]
		return !changed || !then.equal(now)
	})
	return same
}

// FileChanges reads the secret and certificate files again, and returns those that have changed since s was loaded.
func (s *Server) FileChanges() FileChanges {
	changes := FileChanges{}
	for in, used := range s.origin.inputs {
		if !in.rereadable() {
			continue
		}
		if now := in.read(); !now.equal(used) {
			changes[in] = now
		}
	}
	return changes
}

// Refresh returns s with the changes applied, and ignores any other edit that was made since s was loaded. next is s
// itself if no change can be used. unused explains each change that could not be used.
func (s *Server) Refresh(changes FileChanges) (next *Server, unused error) {
	usable := FileChanges{}
	for _, in := range changes.sorted() {
		if changes[in].blank() && !s.origin.inputs[in].blank() {
			unused = errors.Join(unused, fmt.Errorf("%s is empty, or cannot be read", in.path))
		} else {
			usable[in] = changes[in]
		}
	}
	if len(usable) == 0 {
		return s, unused
	}
	next, err := s.with(usable)
	if err == nil {
		return next, unused
	}
	// One wrong value must not keep the others from being renewed.
	next = s
	for _, in := range usable.sorted() {
		if further, err := next.with(FileChanges{in: usable[in]}); err == nil {
			next = further
		} else {
			unused = errors.Join(unused, fmt.Errorf("%s: %w", in.path, err))
		}
	}
	return next, unused
}

func (c FileChanges) sorted() []input {
	return slices.SortedFunc(maps.Keys(c), func(a, b input) int { return cmp.Compare(a.path, b.path) })
}

func (s *Server) with(changes FileChanges) (*Server, error) {
	r := *s.origin.reading
	r.texts = maps.Clone(r.texts)
	r.matched = maps.Clone(r.matched)
	r.inputs = maps.Clone(r.inputs)
	maps.Copy(r.inputs, changes)
	return s.reloadFrom(&r, false)
}
