package command

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestCommands(t *testing.T) {
	confirmed := Command{Name: Apply, Confirm: "7f3a91c25be0"}
	for body, want := range map[string]Command{
		"/apply":                         {Name: Apply},
		"\r\n  /APPLY \r\nThanks!":       {Name: Apply},
		"\ufeff/apply\u00a0":             {Name: Apply},
		"Planwarden apply":               {Name: Apply},
		"/planwarden release":            {Name: Release},
		"/planwarden":                    {Name: Help},
		"/apply --confirm 7f3a91c25be0":  confirmed,
		"/apply —confirm 7F3A91C25BE0":   confirmed,
		"/apply –-Confirm=7f3a91c25be0":  confirmed,
		"/apply -confirm `7f3a91c25be0`": confirmed,
		`/apply prod/web "zone b" 本番`:    {Name: Apply, Roots: []string{"prod/web", "zone b", "本番"}},
		"/apply web --emergency the site's down - again —confirm 7f3a91c25be0": {Name: Apply, Roots: []string{"web"}, Emergency: "the site's down - again", Confirm: "7f3a91c25be0"},
		`/apply --emergency="disk full" --no-backup`:                           {Name: Apply, Emergency: "disk full", NoBackup: true},
		`/forget vm.a["x y"] vm.b --root web`:                                  {Name: Forget, Subjects: []string{`vm.a["x y"]`, "vm.b"}, Roots: []string{"web"}},
		"/import `vm.a` pve01/1201":                                            {Name: Import, Subjects: []string{"vm.a", "pve01/1201"}},
		"planwarden Force-Unlock 9db5-1":                                       {Name: ForceUnlock, Subjects: []string{"9db5-1"}},
		"/Review is --this \"ok?\r\nA second review.":                          {Name: Review, Text: "is --this \"ok?\nA second review."},
		"/planwarden incident":                                                 {Name: Incident},
		"/plan web --destroy":                                                  {Name: Plan, Roots: []string{"web"}, Destroy: true},
		`/plan --replace a.b --replace=c.d[0] .`:                               {Name: Plan, Roots: []string{"."}, Replace: []string{"a.b", "c.d[0]"}},
		`/plan --replace vm.a["x y"]`:                                          {Name: Plan, Replace: []string{`vm.a["x y"]`}},
		`/plan --replace 'vm.a["x"]'`:                                          {Name: Plan, Replace: []string{`vm.a["x"]`}},
		`/plan -replace="vm.a[\"x\"]"`:                                         {Name: Plan, Replace: []string{`vm.a["x"]`}},
		`/plan —replace module.m[“Été”].vm.a[“x”]`:                             {Name: Plan, Replace: []string{`module.m["Été"].vm.a["x"]`}},
	} {
		got, ok := Parse(body)
		if diff := cmp.Diff(want, got); !ok || diff != "" {
			t.Errorf("%q: ok=%v\n%s", body, ok, diff)
		}
	}
}

func TestCommentsThatAreNoCommand(t *testing.T) {
	for _, body := range []string{
		"", "apply", "Please /apply", "Looks good\n/apply", "> /apply", "```\n/apply\n```", "~~~\n/apply\n~~~", "`/apply`", "    /apply", "\t/apply",
		"- /apply", "<!-- /apply -->", "/applying this later", "/lock", "/approve", "/etc/hosts is wrong", "planwarden", "planwarden is quick",
	} {
		if got, ok := Parse(body); ok {
			t.Errorf("%q was read as %+v", body, got)
		}
	}
}

func TestMistakesNameTheirCause(t *testing.T) {
	for body, want := range map[string]string{
		"/apply --force":                    "no flag `--force`",
		"/apply --replace a.b":              "no flag `--replace`",
		"/apply --destroy":                  "no flag `--destroy`",
		"/apply --confirm":                  "needs a value",
		"/apply --confirm 7f3a91":           "not a fingerprint",
		"/plan --replace --destroy":         "needs a value",
		"/plan --destroy --replace a.b":     "rule each other out",
		"/release web":                      "takes no argument",
		"/aply":                             "Did you mean `/apply`",
		"/planwarden frobnicate":            "no command `frobnicate`",
		"/apply --emergency":                "needs a reason",
		"/apply --emergency --no-backup":    "needs a reason",
		"/apply --no-backup=no":             "takes no value",
		"/import vm.a":                      "lacks an argument",
		"/forget":                           "lacks an argument",
		"/untaint vm.a vm.b":                "too many arguments",
		"/force-unlock 1 --root a --root b": "too many arguments",
	} {
		got, ok := Parse(body)
		if !ok || !strings.Contains(got.Mistake, want) {
			t.Errorf("%q: got %+v, want a mistake with %q", body, got, want)
		}
	}
}

func TestResolve(t *testing.T) {
	known := []string{".", "Lab", "lab", "prod/web"}
	got, mistake := Resolve([]string{"./Prod/Web/", "prod/web,", "lab", "./"}, known)
	if diff := cmp.Diff([]string{"prod/web", "lab", "."}, got); diff != "" || mistake != "" {
		t.Error(mistake, diff)
	}
	for _, name := range []string{"LAB", "prod", "../prod/web"} {
		if got, mistake := Resolve([]string{name}, known); got != nil || !strings.Contains(mistake, "`prod/web`") {
			t.Errorf("%q: got %q and %q", name, got, mistake)
		}
	}
}

func TestLinesThatWeSuggestReadBack(t *testing.T) {
	roots := []string{"web", "zone b", "l'usine"}
	got, _ := Parse(ApplyLine(roots, "7f3a91c25be0"))
	if diff := cmp.Diff(Command{Name: Apply, Roots: roots, Confirm: "7f3a91c25be0"}, got); diff != "" {
		t.Error(diff)
	}
}

func FuzzParse(f *testing.F) {
	f.Add("/plan \"a b\" —replace='x[\"y\"]'\r\n")
	f.Add("/apply --confirm \"\r/close")
	f.Fuzz(func(t *testing.T, body string) {
		got, _ := Parse(body)
		if strings.ContainsAny(got.Mistake, "\r\n") || got.Confirm != "" && !fingerprint.MatchString(got.Confirm) {
			t.Errorf("%q gave %+v", body, got)
		}
	})
}
