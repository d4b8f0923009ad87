package planner

import (
	"testing"

	"github.com/planwarden/planwarden/internal/testbed"
)

func TestASensitiveVariableInApplyEnvIsHidden(t *testing.T) {
	b := newBench(t)
	b.repo.Config.Env = map[string]string{"TF_VAR_db": "short1"}
	b.repo.Config.ApplyEnv = map[string]string{"TF_VAR_db": "short2"}
	b.push(testbed.Files{"r/main.tf": b.backend("r") + "variable \"db\" { sensitive = true }\n"})
	co, err := b.reserve(t.Context(), b.job("r"))
	must(t, err)
	defer func() { must(t, co.Close()) }()
	wantAll(t, co.Redactor().String("short1 short2"), "(sensitive) (sensitive)")
}
