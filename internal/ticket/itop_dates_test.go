package ticket

import (
	"testing"
	"time"
)

func TestAPeriodIsTheShortestThatItsDatesCanMean(t *testing.T) {
	for _, c := range []struct{ name, zone, start, end, from, until string }{
		{"summer", "Europe/Paris", "2026-07-04 22:00:00", "2026-07-05 02:00:00", "07-04 20:00", "07-05 00:00"},
		{"starts in the repeated hour", "Europe/Paris", "2026-10-25 02:30:00", "2026-10-25 04:00:00", "10-25 01:30",
			"10-25 03:00"},
		{"ends in the repeated hour", "Europe/Paris", "2026-10-25 00:00:00", "2026-10-25 02:30:00", "10-24 22:00",
			"10-25 00:30"},
		{"starts in the skipped hour", "Europe/Paris", "2026-03-29 02:30:00", "2026-03-29 04:00:00", "03-29 01:00",
			"03-29 02:00"},
		{"ends in the skipped hour", "America/New_York", "2026-03-08 00:00:00", "2026-03-08 02:30:00", "03-08 05:00",
			"03-08 07:00"},
		{"far east", "Pacific/Auckland", "2026-04-05 02:30:00", "2026-04-05 04:00:00", "04-04 14:30", "04-04 16:00"},
	} {
		zone, err := time.LoadLocation(c.zone)
		if err != nil {
			t.Fatal(err)
		}
		got := readPeriod(c.start, c.end, zone)
		if got.start.Format("01-02 15:04") != c.from || got.end.Format("01-02 15:04") != c.until {
			t.Errorf("%s: got %s to %s", c.name, got.start, got.end)
		}
	}
	if !readPeriod("", "2026-07-05 02:00:00", time.UTC).empty() {
		t.Error("a period without a start is open")
	}
}

func TestAnApprovalByNoUserOrOneTakenBackDoesNotCount(t *testing.T) {
	status := func(to string, by scalar) (edit object) {
		edit.Fields.historyFields = historyFields{Attribute: "status", New: to, Editor: by}
		return edit
	}
	change := changeFields{
		Start: "2026-07-04 22:00:00", End: "2026-07-05 02:00:00", ApprovalDate: "2026-07-01 09:00:00",
	}
	for name, c := range map[string]struct {
		edits []object
		want  Stage
	}{
		"by a person": {[]object{status("approved", "6"), status("implemented", "2")}, Approved},
		"by no user":  {[]object{status("approved", noLink)}, Pending},
		"taken back": {[]object{status("approved", "6"), status("notapproved", "6"), status("implemented", "4")},
			Pending},
		"again, by us": {[]object{status("approved", "6"), status("plannedscheduled", "4"), status("approved", "2")},
			Pending},
		"history is cut": {nil, Pending},
	} {
		if got := judgeApproval(change, c.edits, "2", time.UTC); got.Stage != c.want {
			t.Errorf("%s: got %+v", name, got)
		}
	}
}
