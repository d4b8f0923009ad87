package local

import (
	"errors"
	"strings"
	"testing"

	"github.com/planwarden/planwarden/internal/store/seal"
)

func TestAnAgentThatCannotOpenTheServersCopyOfAStateSaysToMoveBack(t *testing.T) {
	servers, serverErr := seal.New(strings.Repeat("s", 32))
	agents, agentErr := seal.New(strings.Repeat("a", 32))
	if err := errors.Join(serverErr, agentErr); err != nil {
		t.Fatal(err)
	}
	site := &worksite{Host: &Host{opts: Options{Box: agents}}}
	for box, moved := range map[*seal.Box]bool{servers: true, agents: false} {
		// Under the agent's own key, this copy is damaged.
		err := site.openCompressed(box.Seal([]byte("no gzip"), "snapshot"), "snapshot", &snapshot{})
		remedy := unopenedSnapshot(err).remedy
		if strings.Contains(remedy, "move it back") != moved || !strings.Contains(remedy, restoreByHand) {
			t.Errorf("for %v, the remedy is %q", err, remedy)
		}
	}
}
