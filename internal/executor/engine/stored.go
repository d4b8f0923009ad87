package engine

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

var storedProvider = regexp.MustCompile(`provider\["([^"]+)"\]`)

// inspection is a command that only reads the backend. It runs the engine alone, also
// for a unit, whose mock outputs may be for plans only.
func (s *Session) inspection(ctx context.Context, command string) call {
	return call{
		step: command, dir: s.workDir(), env: s.environ(s.unitVariables),
		args:     slices.Concat([]string{s.program.Path}, strings.Fields(command), s.readingFlags(ctx)),
		writable: []string{s.home(), s.tmpDir()}, privateStdout: true,
	}
}

// Stored is what a root's state says of itself.
type Stored struct {
	// Empty is true if it manages no resource.
	Empty bool
	// Writer is the engine that last wrote it, or "" if it does not tell.
	Writer string
}

// Stored reads the state with the credentials of a plan. It follows Show, and is given
// the full addresses of the providers in the plan's code.
//
// A state does not name its engine. But each engine writes its own registry into the
// address of a provider for which the code names none.
func (s *Session) Stored(ctx context.Context, providers []string) (Stored, error) {
	stored := Stored{Empty: true}
	if s.newWorkspace {
		return stored, nil
	}
	text, err := s.output(ctx, s.inspection(ctx, "state pull"))
	if err != nil || len(text) == 0 {
		return stored, err
	}
	var state struct {
		Resources []struct{ Mode, Provider string }
	}
	if err := json.Unmarshal(text, &state); err != nil {
		return stored, fmt.Errorf("read the state: %w", err)
	}
	for _, resource := range state.Resources {
		stored.Empty = stored.Empty && resource.Mode != "managed"
		match := storedProvider.FindStringSubmatch(resource.Provider)
		if match == nil || s.code.names(match[1]) {
			continue
		}
		switch writer := engineOf(match[1]); {
		case writer == s.program.Name:
			stored.Writer = cmp.Or(stored.Writer, writer)
		case writer != "" && !slices.Contains(providers, match[1]):
			stored.Writer = writer
		}
	}
	return stored, nil
}

// engineOf returns the engine whose own registry has a provider, or "".
func engineOf(provider string) string {
	for name, registry := range registries {
		if strings.HasPrefix(provider, registry+"/") {
			return name
		}
	}
	return ""
}

// Title names an engine for people.
func Title(name string) string { return titles[name] }
