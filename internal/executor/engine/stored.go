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

// inspection returns a call that only reads the backend. It runs the engine without Terragrunt, because a unit's mock
// outputs may be allowed only for plans.
func (s *Session) inspection(ctx context.Context, command string) call {
	return call{
		step: command, dir: s.workDir(), env: s.environ(s.unitVariables),
		args:     slices.Concat([]string{s.program.Path}, strings.Fields(command), s.readingFlags(ctx)),
		writable: []string{s.home(), s.tmpDir()}, privateStdout: true,
	}
}

// Stored describes a root's stored state.
type Stored struct {
	// Empty is true if the state has no managed resource.
	Empty bool
	// Writer is the engine that last wrote the state, or "" if that is unknown.
	Writer string
}

// Stored reads the state with the credentials of a plan. Call it after Show. providers are the full addresses of the
// providers in the plan's code.
//
// A state does not name its engine. But when the code gives a provider no registry, each engine writes its own registry
// into the provider's address.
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

// engineOf returns the engine whose default registry is in a provider's address, or "".
func engineOf(provider string) string {
	for name, registry := range registries {
		if strings.HasPrefix(provider, registry+"/") {
			return name
		}
	}
	return ""
}

// Title returns an engine's display name, such as "OpenTofu".
func Title(name string) string { return titles[name] }
