package runs

import (
	"testing"

	"github.com/planwarden/planwarden/internal/forge"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
)

func TestWhatAHostDoesNext(t *testing.T) {
	here, elsewhere := Host{ID: "a"}, Host{ID: "b"}
	for _, c := range []struct {
		name      string
		run, step record.Phase
		cancelled bool
		host      Host
		want      Action
	}{
		{"the run has ended", record.Failed, record.Failed, false, here, Rest},
		{"it is queued again", record.Queued, "", false, here, Rest},
		{"its host has let go", record.Started, record.Started, false, elsewhere, Adopt},
		{"only its host can learn the outcome", record.Unknown, record.Unknown, false, elsewhere, Rest},
		{"its host is back", record.Unknown, record.Unknown, false, here, Follow},
		{"no step is left", record.Started, "", false, here, Conclude},
		{"a step's turn", record.Started, record.Queued, false, here, Launch},
		{"cancelled before that", record.Started, record.Queued, true, here, Conclude},
		{"shut down before that", record.Started, record.Queued, false, Host{ID: "a", Overdue: true}, GiveWay},
		{"an engine may be at work", record.Started, record.Started, true, here, Follow},
		{"none was spawned", record.Started, record.Started, false, Host{ID: "a", Unspawned: true}, Relaunch},
		{"a step is applied", record.Started, record.Succeeded, true, here, Check},
	} {
		at := Position{Run: &record.Run{Phase: c.run, Host: "a"}}
		if c.step != "" {
			at.Step = &record.Step{Phase: c.step}
		}
		if c.cancelled {
			at.Run.CancelledBy = forge.User{ID: 1}
		}
		if got := at.Next(c.host); got != c.want {
			t.Errorf("%s: got %q, want %q", c.name, got, c.want)
		}
	}
}
