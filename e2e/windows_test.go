package e2e

import (
	"fmt"
	"testing"
	"time"

	"github.com/planwarden/planwarden/internal/testbed"
)

func TestADestroyWaitsForItsWindowAndAFreezeStopsAll(t *testing.T) {
	t.Parallel()
	tokyo := time.Now().In(time.FixedZone("Asia/Tokyo", 9*60*60))
	opening := tokyo.AddDate(0, 0, 3)
	closed := fmt.Sprintf("windows: [{days: [%s], from: 22:00, to: 04:00, time_zone: Asia/Tokyo, covers: "+
		"disruptive}]\nemergency: {users: [%s]}", opening.Weekday(), testbed.Operator)
	w := newWorld(t, setup{roots: []string{"web"}, repo: closed, embedded: true})
	restart := func(repo string) {
		w.service.stop()
		w.setup.repo = repo
		w.service.configure(w.config())
		w.service.start()
	}

	r := w.open(testbed.Files{"web/main.tf": vm("web01", "1", "a")})
	wantNone(t, r.planned(), "maintenance window")
	r.applied("/apply")

	r.push(testbed.Files{"web/main.tf": vm("web01", "2", "b")})
	confirmed := r.confirm()
	r.summary("only in a maintenance window", "22:00–04:00 (Asia/Tokyo)")
	r.refused(confirmed, "`terraform_data.web01`",
		"The next window opens on "+opening.Format("Mon 2 Jan 2006")+" at 22:00 (Asia/Tokyo)", "--emergency")

	restart(closed + "\nfreezes: [{until: " + opening.AddDate(0, 0, 1).Format(time.DateOnly) +
		", time_zone: Asia/Tokyo, reason: Yearly audit}]")
	r.refused(confirmed, "Yearly audit", "outside a freeze opens on "+opening.AddDate(0, 0, 7).Format("Mon 2 Jan 2006"))
	r.refused(confirmed+" --emergency web01 is down", "Yearly audit", "does not override a freeze")
	w.wantLive("web", "web01=1")

	restart(fmt.Sprintf("windows: [{days: [%s-%s], time_zone: Asia/Tokyo, covers: disruptive}]",
		tokyo.Weekday(), opening.Weekday()))
	r.applied(confirmed)
	w.wantLive("web", "web01=2")
}
