package engine

import (
	"os"
	"testing"

	"github.com/planwarden/planwarden/internal/config"
)

func TestOnlyAnEngineWithEphemeralVariablesGetsVarFilesBesideASavedPlan(t *testing.T) {
	t.Parallel()
	for program, want := range map[config.Engine]int{
		{Name: tofu, Version: "1.10.6"}: 0, {Name: tofu, Version: "1.11.0"}: 1,
		{Name: terraform, Version: "1.9.8"}: 0, {Name: terraform, Version: "1.10.0"}: 1,
	} {
		program.Path = os.Args[0]
		s := &Session{program: program, job: Job{VarFiles: []string{"prod.tfvars"}}}
		if flags := s.applyFlags(t.Context()); len(flags) != want {
			t.Errorf("%s %s gets %q", program.Name, program.Version, flags)
		}
	}
}
