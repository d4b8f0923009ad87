package gate_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/planwarden/planwarden/internal/config"
	"github.com/planwarden/planwarden/internal/lifecycle/gate"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/plan"
	"github.com/planwarden/planwarden/internal/report/message"
)

// utc reads a time of 2026, in which 6 June is a Saturday.
func utc(text string) time.Time {
	t, err := time.Parse("2006 Jan 2 15:04", "2026 "+text)
	if err != nil {
		panic(err)
	}
	return t
}

// windowOf reads "DAYS FROM TO ZONE COVERS".
func windowOf(text string) config.Window {
	f := strings.Fields(text)
	w := config.Window{Days: make([]config.Days, 1), Covers: f[4]}
	for _, err := range []error{w.Days[0].UnmarshalText([]byte(f[0])), w.From.UnmarshalText([]byte(f[1])),
		w.To.UnmarshalText([]byte(f[2])), w.Zone.UnmarshalText([]byte(f[3]))} {
		if err != nil {
			panic(err)
		}
	}
	return w
}

func (f *Facts) does(c plan.Change) { f.web().Planned.Review.Changes = []plan.Change{c} }

func (f *Facts) freeze(from, until string) {
	f.Repo.Freezes = append(f.Repo.Freezes, config.Freeze{Start: utc(from), End: utc(until), Reason: "Audit by @all."})
}

func TestTiming(t *testing.T) {
	const (
		night    = "sat 22:00 04:00 Europe/Paris all"
		office   = "mon-fri 09:00 17:00 Asia/Tokyo all"
		risky    = "sat 22:00 04:00 Europe/Paris disruptive"
		saturday = "The next window opens on Sat 6 Jun 2026 at 22:00 (Europe/Paris)"
	)
	destroy := func(f *Facts) { f.does(plan.Change{Address: "vm.a", Action: plan.Delete, Destructive: true}) }
	emergency := func(f *Facts) { f.Run.Emergency, f.Repo.Emergency, f.MayEmergency = "down", &config.People{}, true }
	for _, c := range []struct {
		name, windows, now string
		change             func(*Facts)
		// want has words of the refusal, and after "!" words that it lacks. It is empty for an apply.
		want []string
	}{
		{"no limits", "", "Jun 3 12:00", destroy, nil},
		{"a minute early", night, "Jun 6 19:59", nil,
			[]string{"Sat 22:00–04:00 (Europe/Paris)", saturday, "!emergency", "!ROOT", "!was open"}},
		{"as it opens", night, "Jun 6 20:00", destroy, nil},
		{"after midnight", night, "Jun 7 01:59", nil, nil},
		{"as it closes", night, "Jun 7 02:00", nil, []string{"Sat 13 Jun"}},
		{"the morning before", night, "Jun 6 01:00", nil, []string{saturday}},
		{"the nearer window, in its zone", night + "," + office, "Jun 7 12:00", nil,
			[]string{"on Mon 8 Jun 2026 at 09:00 (Asia/Tokyo)"}},
		{"days past the week's end", "fri-mon 00:00 24:00 UTC all", "Jun 7 12:00", nil, nil},
		{"a start that summer time skips", "sun 02:30 04:00 Europe/Paris all", "Mar 28 12:00", nil,
			[]string{"Sun 29 Mar 2026 at 03:00"}},
		{"a window that it skips", "sun 02:00 03:00 Europe/Paris all", "Mar 28 12:00", nil,
			[]string{"Sun 5 Apr 2026 at 02:00"}},
		{"a short night", night, "Mar 29 02:00", nil, []string{"Sat 4 Apr"}},
		{"a long night", night, "Oct 25 02:59", nil, nil},
		{"closed during the backup", night, "Jun 7 02:10", func(f *Facts) { f.Run.Received = utc("Jun 7 01:50") },
			[]string{"was open when this command was written", "Sat 13 Jun"}},

		{"a harmless plan is free", risky, "Jun 3 12:00", nil, nil},
		{"a destroy is not", risky, "Jun 3 12:00", destroy,
			[]string{"destroys, reboots or stops `vm.a`", saturday, "`/apply ROOT`"}},
		{"its harmless neighbour", risky, "Jun 3 12:00", func(f *Facts) {
			destroy(f)
			f.Run.Roots = []string{"dns"}
		}, nil},
		{"a reboot without a finding", risky, "Jun 3 12:00",
			func(f *Facts) { f.web().Planned.Interrupts = []string{"vm.b"} }, []string{"`vm.b`"}},
		{"a disposable file", risky, "Jun 3 12:00",
			func(f *Facts) { f.does(plan.Change{Type: "local_file", Action: plan.Replace, Disposable: true}) }, nil},
		{"a destroy in office hours", office + "," + risky, "Jun 3 03:00", destroy, []string{saturday, "!Tokyo"}},
		{"a harmless plan in either", office + "," + risky, "Jun 6 21:00", nil, nil},
		{"a harmless plan in neither", office + "," + risky, "Jun 3 12:00", nil, []string{"Thu 4 Jun"}},

		{"where an emergency is allowed", night, "Jun 3 12:00", func(f *Facts) { f.Repo.Emergency = &config.People{} },
			[]string{"`--emergency REASON`"}},
		{"an emergency", night, "Jun 3 12:00", emergency, nil},
		{"an emergency in a freeze", night, "Jun 3 12:00", func(f *Facts) {
			emergency(f)
			f.freeze("Jun 1 00:00", "Jun 4 00:00")
		},
			[]string{"does not override a freeze", "start again on Thu 4 Jun 2026 at 02:00 (Europe/Paris)", "!window"}},
		{"a freeze", "", "Jun 3 12:00", func(f *Facts) {
			f.Repo.Emergency = &config.People{}
			f.freeze("Jun 3 12:00", "Jun 4 00:00")
		},
			[]string{"frozen until Thu 4 Jun 2026 at 00:00 (UTC): Audit by", "!@all", "!emergency", "!.."}},
		{"between freezes", "", "Jun 3 12:00", func(f *Facts) {
			f.freeze("Jun 1 00:00", "Jun 3 12:00")
			f.freeze("Jun 3 12:01", "Jun 4 00:00")
		}, nil},
		{"freezes end to end", "", "Jun 3 12:00", func(f *Facts) {
			f.freeze("Jun 4 00:00", "Jun 9 00:00")
			f.freeze("Jun 1 00:00", "Jun 4 00:00")
		}, []string{"again on Tue 9 Jun"}},
		{"frozen during the backup", "", "Jun 3 12:00", func(f *Facts) {
			f.Run.Received = utc("Jun 3 11:00")
			f.freeze("Jun 3 11:30", "Jun 4 00:00")
		}, []string{"began after this command"}},
		{"the next window is frozen", night, "Jun 3 12:00", func(f *Facts) { f.freeze("Jun 5 00:00", "Jun 13 21:00") },
			[]string{"outside a freeze opens on Sat 13 Jun 2026 at 23:00 (Europe/Paris)"}},
		{"frozen through the API", night, "Jun 6 21:00", func(f *Facts) {
			f.Freezes = []record.Freeze{{Reason: "Ceph", Since: utc("Jun 6 21:01")}}
		}, []string{"until further notice: Ceph", "lift the freeze"}},
		{"until an odd second", "", "Jun 3 12:00", func(f *Facts) {
			f.Freezes = []record.Freeze{{Until: utc("Jun 3 13:00").Add(time.Second)}}
		}, []string{"again on Wed 3 Jun 2026 at 13:01"}},
	} {
		f := passing()
		for text := range strings.FieldsFuncSeq(c.windows, func(r rune) bool { return r == ',' }) {
			f.Repo.Windows = append(f.Repo.Windows, windowOf(text))
		}
		if f.Now, f.Run.Received = utc(c.now), utc(c.now); c.change != nil {
			c.change(f)
		}
		got := describe(gate.Apply(f.Facts))
		wrong := func(word string) bool {
			word, lacks := strings.CutPrefix(word, "!")
			return strings.Contains(got, word) == lacks
		}
		if strings.HasPrefix(got, "apply") != (c.want == nil) || slices.ContainsFunc(c.want, wrong) {
			t.Errorf("%s: got %s, want %q", c.name, got, c.want)
		}
	}
}

func TestLimits(t *testing.T) {
	f := passing()
	f.Repo.Windows = []config.Window{windowOf("sat 22:00 04:00 UTC disruptive")}
	want := func(now, words string) {
		t.Helper()
		if got := message.Limits(gate.LimitsOn(f.Repo, f.Freezes, f.Roots, utc(now))); got != words {
			t.Errorf("at %s: got %q, want %q", now, got, words)
		}
	}
	want("Jun 3 12:00", "")
	f.Freezes = []record.Freeze{{Reason: "Ceph", Until: utc("Jun 4 00:00")}}
	want("Jun 3 12:00", "applies are frozen until Thu 4 Jun 2026 at 00:00 (UTC): Ceph")
	f.web().Planned.Interrupts = []string{"vm.a"}
	for _, now := range []string{"Jun 4 00:00", "Jun 6 23:00"} {
		want(now, "applies that destroy or reboot start only in a maintenance window, Sat 22:00–04:00 (UTC)")
	}
}

// Whatever the windows and freezes, an apply passes at the time that a refusal names, and at no time before.
func TestTheNextOpeningIsTheFirstThatPasses(t *testing.T) {
	rng := rand.New(rand.NewPCG(7, 2026))
	pick := func(choices ...string) string { return choices[rng.IntN(len(choices))] }
	quarters := func(most int) time.Duration { return time.Duration(rng.IntN(most)) * 15 * time.Minute }
	day := func() string { return time.Weekday(rng.IntN(7)).String() }
	for range 150 {
		f := passing()
		f.web().Planned.Interrupts = []string{"vm.a"}
		// Each of these dates is just before a change of daylight saving in one of the zones.
		now := utc(pick("Mar 26", "Apr 2", "Sep 3", "Oct 1", "Oct 22") + " 00:00").Add(quarters(400))
		for range 1 + rng.IntN(2) {
			from := config.Clock(15 * rng.IntN(96))
			f.Repo.Windows = append(f.Repo.Windows, windowOf(fmt.Sprintf("%s-%s %s %s %s %s",
				day(), day(), from, (from+config.Clock(15+15*rng.IntN(24)))%1440,
				pick("Europe/Warsaw", "America/Santiago", "Australia/Lord_Howe", "Asia/Kathmandu"),
				pick("all", "disruptive"))))
		}
		for range rng.IntN(3) {
			start := now.Add(quarters(300) - 24*time.Hour)
			f.Repo.Freezes = append(f.Repo.Freezes, config.Freeze{Start: start, End: start.Add(quarters(300))})
		}
		verdictAt := func(at time.Time, roots ...string) gate.Verdict {
			f.Now, f.Run.Roots = at, roots
			return gate.Apply(f.Facts)
		}
		next := now
		if refusals := verdictAt(now).Refusals; len(refusals) > 0 {
			next = refusals[len(refusals)-1].Timing.Next.At.Time
		}
		for at := now; at.Before(next); at = at.Add(15 * time.Minute) {
			inWindow := slices.ContainsFunc(f.Repo.Windows, func(w config.Window) bool { return w.Contains(at) })
			if inWindow && verdictAt(at).Passed() {
				t.Fatalf("%v with %v is open at %v, before %v", f.Repo.Windows, f.Repo.Freezes, at, next)
			}
		}
		if !verdictAt(next).Passed() || !verdictAt(next, "dns").Passed() {
			t.Fatalf("%v with %v refuses the plan, or its harmless part, at %v", f.Repo.Windows, f.Repo.Freezes, next)
		}
	}
}
