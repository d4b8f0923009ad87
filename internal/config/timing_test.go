package config

import (
	"testing"
	"time"
)

func TestWindowsAsPeopleWriteThem(t *testing.T) {
	for entry, want := range map[string]string{
		"{days: [sat], from: 22:00, to: 04:00, time_zone: Europe/Paris}": "Sat 22:00–04:00 (Europe/Paris)",
		"{days: [Mon - Thurs, SUNDAY], from: '6:30', time_zone: ' Asia/Tokyo '}": "" +
			"Mon–Thu, Sun 06:30–24:00 (Asia/Tokyo)",
		"{days: [fri–mon], time_zone: UTC, covers: disruptive}": "Fri–Mon 00:00–24:00 (UTC)",
		"from: 22:00:00\n        to: 00:00\n        time_zone: America/Sao_Paulo": "" +
			"every day 22:00–00:00 (America/Sao_Paulo)",
	} {
		same(t, want, mustLoad(t, minimal+"    windows:\n      - "+entry).Repos[0].Windows[0].String())
	}
}

func TestFreezesAsPeopleWriteThem(t *testing.T) {
	const none = "0001-01-01 00:00:00"
	for entry, want := range map[string][2]string{
		"from: 2026-12-24, until: 2027-01-02, time_zone: Europe/Paris": {"2026-12-23 23:00:00",
			"2027-01-02 23:00:00"},
		"from: 2026-03-29, until: 2026-03-29, time_zone: Europe/Paris": {"2026-03-28 23:00:00",
			"2026-03-29 22:00:00"},
		"from: 2026-09-06, until: 2026-09-06, time_zone: America/Santiago": {"2026-09-06 04:00:00",
			"2026-09-07 03:00:00"},
		"from: 2026-12-24 18:00, until: '2026-12-25T08:00:30', time_zone: Asia/Tokyo": {"2026-12-24 09:00:00",
			"2026-12-24 23:00:30"},
		"from: '2026-12-24T18:00:00+01:00', until: '2026-12-25 08:00Z'": {"2026-12-24 17:00:00",
			"2026-12-25 08:00:00"},
		"until: 2026-12-24, time_zone: UTC": {none, "2026-12-25 00:00:00"},
		"from: ''":                          {none, none},
	} {
		freeze := mustLoad(t, minimal+"    freezes: [{reason: x, "+entry+"}]").Repos[0].Freezes[0]
		same(t, want, [2]string{freeze.Start.UTC().Format(time.DateTime), freeze.End.UTC().Format(time.DateTime)})
	}
}

func TestTimingMistakes(t *testing.T) {
	for entry, want := range map[string]string{
		"windows: []":                             "windows: lists no window",
		"windows: [{days: [sat]}]":                "windows[0].time_zone: is missing",
		"windows: [{time_zone: Local}]":           "time_zone: is not a known time zone",
		"windows: [{time_zone: Paris}]":           "such as Europe/Paris",
		"windows: [{days: []}]":                   "days: lists no day",
		"windows: [{days: [samedi]}]":             "days[0]: expected a day in English",
		"windows: [{days: [6]}]":                  "days[0]: expected a day",
		"windows: [{days: [mon-]}]":               "days[0]: expected a day",
		"windows: [{from: 10pm}]":                 "from: expected a time",
		"windows: [{to: '24:01'}]":                "to: expected a time",
		"windows: [{to: ''}]":                     "to: expected a time",
		"windows: [{from: '24:00', to: '00:00'}]": "from: 24:00 is the end of a day",
		"windows: [{from: '09:00', to: '9:00'}]":  "to: is the same as from",
		"windows: [{covers: destructive}]":        "covers: must be one of all, disruptive",
		"freezes: [{until: '2026-12-24T00:00Z'}]": "reason: is missing",
		"freezes: [{from: 2026-12-24}]":           "time_zone: is needed to read from",
		"freezes: [{from: 01/02/2027}]":           "from: expected a date that exists, with the year first",
		"freezes: [{until: 2027-02-30}]":          "until: expected a date that exists",
		"freezes: [{from: 2026-12-24, until: 2026-01-02, time_zone: UTC, reason: x}]": "until: must be later than from",
	} {
		wantMistake(t, minimal+"    "+entry, want)
	}
}
