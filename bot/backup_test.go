package bot

import (
	"testing"
	"time"

	"github.com/planwarden/planwarden/internal/lifecycle/gate"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
)

func TestAResumedRunStartsNoRootOnOldBackups(t *testing.T) {
	for name, c := range map[string]struct {
		root     string
		age      time.Duration
		prepared []gate.Root
		lapsed   bool
	}{
		"old":                     {"web", 2 * time.Hour, nil, true},
		"fresh":                   {"web", time.Minute, nil, false},
		"another root's":          {"dns", 2 * time.Hour, nil, false},
		"a long run, never ended": {"web", 2 * time.Hour, make([]gate.Root, 1), false},
	} {
		st := &stage{scope: &scope{}}
		st.ready.Roots = c.prepared
		run := &record.Run{Backups: record.Backups{List: []*record.Backup{{Root: c.root, State: record.BackupDone, Ended: time.Now().Add(-c.age)}}}}
		if err := st.lapsedBackups(position{run: run, step: &record.Step{Root: "web"}}); (err != nil) != c.lapsed {
			t.Errorf("%s: got %v", name, err)
		}
	}
}
