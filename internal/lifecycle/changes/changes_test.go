package changes_test

import (
	"testing"
	"time"

	"github.com/planwarden/planwarden/internal/config"
	"github.com/planwarden/planwarden/internal/lifecycle"
	"github.com/planwarden/planwarden/internal/lifecycle/changes"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/testbed/memory"
)

func TestAWaitingChangeIsRefusedForTheRightReason(t *testing.T) {
	for name, c := range map[string]struct {
		repo     config.Repo
		obstacle record.ObstacleKind
		want     record.RefusalKind
	}{
		"the configuration is broken": {config.Repo{Broken: "a typo"}, record.BrokenSettings, record.RefuseObstacle},
		"change tickets are off":      {config.Repo{}, record.MergeConflict, record.RefuseNoChanges},
	} {
		t.Run(name, func(t *testing.T) {
			const comment = 7
			service := lifecycle.Offline(memory.New(), &config.Server{}, time.Now)
			scope := &lifecycle.Scope{Service: service, Ref: record.Ref{Forge: "f", Repo: "r", Number: 1}, Repo: c.repo}
			reply, err := lifecycle.Decide(t.Context(), scope, func(tx *lifecycle.Tx) (*record.Reply, error) {
				tx.Request().Roots = []*record.Root{record.NewRoot("web")}
				changes.Ask(tx, record.TicketCommand{ID: comment})
				changes.Update(tx)
				if len(tx.Request().AskedChanges) != 1 {
					t.Error("the /change does not wait for the plan")
				}
				tx.Request().Obstacle = &record.Obstacle{Kind: c.obstacle}
				changes.Update(tx)
				return tx.Effect(record.ReplyEffect(comment)).Want.Reply, nil
			})
			if err != nil {
				t.Fatal(err)
			}
			if len(reply.Refusals) != 1 || reply.Refusals[0].Kind != c.want {
				t.Fatalf("got the refusals %+v, want only %s", reply.Refusals, c.want)
			}
			if obstacle := reply.Refusals[0].Obstacle; obstacle != nil && obstacle.Kind != c.obstacle {
				t.Errorf("got the obstacle %s, want %s", obstacle.Kind, c.obstacle)
			}
		})
	}
}
