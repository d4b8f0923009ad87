package overview

import (
	"context"
	"testing"
	"time"

	"github.com/planwarden/planwarden/internal/config"
	"github.com/planwarden/planwarden/internal/forge"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/store"
	"github.com/planwarden/planwarden/internal/testbed/memory"
)

// counting counts the records that are listed.
type counting struct {
	store.Store
	listed *int
}

func (c counting) Page(ctx context.Context, span store.Span) ([]store.Record, error) {
	page, err := c.Store.Page(ctx, span)
	*c.listed += len(page)
	return page, err
}

type admin struct{ Viewer }

func (admin) Admin() bool { return true }

func TestAFilterReadsOnlyItsOwnPartOfTheAuditLog(t *testing.T) {
	s := counting{Store: memory.New(), listed: new(int)}
	_, err := record.Update(t.Context(), s, func(tx *record.Tx) error {
		quiet := tx.Identify("gitlab", forge.Repo{ID: 1, Path: "infra/quiet"}, time.Now())
		busy := tx.Identify("gitlab", forge.Repo{ID: 2, Path: "infra/busy"}, time.Now())
		tx.Audit(record.Audit{Ref: quiet, Event: record.EventCommand}, time.Now())
		for range 500 {
			tx.Audit(record.Audit{Ref: busy, Event: record.EventCommand}, time.Now())
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	for repo, want := range map[string]int{"infra/quiet": 1, "infra/none": 0} {
		*s.listed = 0
		page, err := Source{
			Store: s, Config: &config.Server{},
		}.For(admin{}).LatestAudit(t.Context(), Query{Repo: repo, Limit: 50})
		if err != nil || len(page.Items) != want || *s.listed > 10 {
			t.Errorf("%s: %d entries, after listing %d records: %v", repo, len(page.Items), *s.listed, err)
		}
	}
}
