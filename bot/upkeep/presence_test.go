package upkeep

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/planwarden/planwarden/internal/config"
)

func TestAnAgentThatWasLockedOutGetsTimeToConnect(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := &Presence{lease: time.Minute, steadySince: time.Now()}
		silentAfter := func(pause time.Duration, token string) bool {
			time.Sleep(pause)
			p.last = time.Now()
			p.noteAdmitted(map[string]config.AgentAccess{"acme": {Token: token}})
			return p.Silent("acme", "host")
		}
		if silentAfter(time.Hour, "") {
			t.Error("it is silent while the server lacks its token")
		}
		if silentAfter(time.Second, "token") || silentAfter(p.lease, "token") {
			t.Error("it is silent before it had the time to connect")
		}
		if !silentAfter(p.lease, "token") {
			t.Error("it is not silent after two leases")
		}
	})
}
