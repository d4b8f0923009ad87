package local

import (
	"testing"

	"github.com/planwarden/planwarden/internal/executor/engine"
)

func TestACancelledHookIsNotBlamed(t *testing.T) {
	logs := &stepLogs{dir: t.TempDir()}
	for stopped, want := range map[string]string{
		"":                     "The hook bridge failed",
		engine.StoppedByCancel: "The hook bridge was stopped before it finished",
	} {
		got := logs.hookFailure(engine.Exit{Hook: "bridge", Stopped: stopped})
		if len(got) != 1 || got[0].Summary != want {
			t.Errorf("got %+v, want %q", got, want)
		}
	}
}
