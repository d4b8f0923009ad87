package config

import (
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestWhatTheEnginesArgumentsPass(t *testing.T) {
	for arguments, want := range map[string]Passed{
		`-no-color -var-file=a --var-file "b c" -var-file d\ e`:    {VarFiles: []string{"a", "b c", "d e"}},
		`-var a=secret -var='b=x -var-file=secret'`:                {Vars: []string{"a", "b"}},
		`-backend-config s.hcl -backend-config="password=se cret"`: {BackendFiles: []string{"s.hcl"}},
		`-var-file= -var secret -backend-config`:                   {},
		`-var-file='unclosed`:                                      {},
	} {
		got := Repo{Env: map[string]string{"TF_CLI_ARGS": arguments}}.PassedTo(RootID{})
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("%s: %s", arguments, diff)
		}
	}
}
