package web_test

import (
	"testing"
	"time"

	"github.com/planwarden/planwarden/internal/config"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/testbed/sample"
)

func TestAnOfflineAgentIsShownToTheReadersOfItsRepositories(t *testing.T) {
	t.Parallel()
	site := sample.New(t, sample.Setup{Repos: []config.Repo{
		{Match: sample.Prod.Path, Agent: "north"}, {Match: sample.Payroll.Path, Agent: "south"},
		{Match: "other/**", Agent: "online"},
	}})
	site.Update(func(tx *record.Tx) {
		for _, name := range []string{"north", "south", "retired"} {
			tx.Agent(name).Offline = time.Now()
		}
	})
	admin, user := site.Admin(), site.User(sample.Prod)
	for path, form := range map[string]string{"/": "The agent ", "/api/v1/status": `{"name":"`} {
		all, own := admin.Get(path).Body, user.Get(path).Body
		wantAll(t, all, form+"north", form+"south")
		wantNone(t, all, form+"online", form+"retired")
		wantAll(t, own, form+"north")
		wantNone(t, own, "south")
	}
}
