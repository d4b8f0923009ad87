package config

import (
	"strings"
	"testing"
	"time"
)

func TestDriftSchedules(t *testing.T) {
	friday := time.Date(2026, time.July, 3, 12, 0, 0, 0, time.UTC)
	for section, want := range map[string]string{
		`{schedule: "@daily"}`:                                    "2026-07-04T00:00:00Z",
		`{schedule: "@daily", time_zone: Asia/Tokyo}`:             "2026-07-03T15:00:00Z",
		`{schedule: "30 5 * * mon-fri", time_zone: Europe/Paris}`: "2026-07-06T03:30:00Z",
		`{schedule: "@every 6h"}`:                                 "2026-07-03T18:00:00Z",
		`{schedule: daily}`:                                       "2026-07-04T00:00:00Z",
		`{schedule: 6h}`:                                          "2026-07-03T18:00:00Z",
		`{schedule: every 6h}`:                                    "2026-07-03T18:00:00Z",
		`{schedule: "0 3 * * 7"}`:                                 "2026-07-05T03:00:00Z",
		`{schedule: "0 3 * * 1,7"}`:                               "2026-07-05T03:00:00Z",
		`{schedule: "0 3 * * sat-sun"}`:                           "2026-07-04T03:00:00Z",
		`{schedule: "0 3 * * 1-7"}`:                               "2026-07-04T03:00:00Z",
		`{schedule: never}`:                                       "0001-01-01T00:00:00Z",
	} {
		repo, _ := mustLoad(t, minimal+"    drift: "+section+"\ndrift: {schedule: '@hourly'}\n").Repo("gitlab",
			"infra/prod")
		same(t, want, repo.Drift.Next(friday).UTC().Format(time.RFC3339))
	}
	same(t, time.Time{}, mustLoad(t, minimal).Drift.Next(friday))
}

func TestDriftMistakes(t *testing.T) {
	for section, want := range map[string]string{
		`{time_zone: UTC}`:                       "drift.schedule: is missing",
		`{schedule: often}`:                      "drift.schedule: expected exactly 5 fields",
		`{schedule: "0 25 * * *"}`:               "above maximum",
		`{schedule: "0 0 30 2 *"}`:               "never comes",
		`{schedule: "TZ=UTC"}`:                   "belongs under time_zone",
		`{schedule: "@every -1h"}`:               "under a second",
		`{schedule: "@daily", time_zone: Paris}`: "drift.time_zone: is not a known time zone",
	} {
		if _, err := load(t, minimal+"drift: "+section+"\n"); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", section, err, want)
		}
	}
}
