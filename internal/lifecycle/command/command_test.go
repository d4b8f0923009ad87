package command

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/planwarden/planwarden/internal/lifecycle/gate"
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
		"/apply web --emergency the site's down - again —confirm 7f3a91c25be0": {
			Name: Apply, Roots: []string{"web"}, Emergency: "the site's down - again", Confirm: "7f3a91c25be0",
		},
		`/apply --emergency="disk full" --no-backup`: {
			Name: Apply, Emergency: "disk full", NoBackup: true,
		},
		`/forget vm.a["x y"] vm.b --root web`: {
			Name: Forget, Subjects: []string{`vm.a["x y"]`, "vm.b"}, Roots: []string{"web"},
		},
		"/import `vm.a` pve01/1201": {
			Name: Import, Subjects: []string{"vm.a", "pve01/1201"},
		},
		"planwarden Force-Unlock 9db5-1": {
			Name: ForceUnlock, Subjects: []string{"9db5-1"},
		},
		"/Review is --this \"ok?\r\nA second review.": {
			Name: Review, Text: "is --this \"ok?\nA second review.",
		},
		"/restore": {Name: Restore},
		"/restore vm.a vm.b --confirm 7f3a91c25be0": {
			Name: Restore, Subjects: []string{"vm.a", "vm.b"}, Confirm: "7f3a91c25be0",
		},
		"/dismiss vm.a --reason it's old --root web": {
			Name: Dismiss, Subjects: []string{"vm.a"}, Reason: "it's old", Roots: []string{"web"},
		},
		"/planwarden incident": {Name: Incident},
		"/plan web --target a.b --target=module.m": {
			Name: Plan, Roots: []string{"web"}, Target: []string{"a.b", "module.m"},
		},
		"/plan web --destroy": {Name: Plan, Roots: []string{"web"}, Destroy: true},
		`/plan --replace a.b --replace=c.d[0] .`: {
			Name: Plan, Roots: []string{"."}, Replace: []string{"a.b", "c.d[0]"},
		},
		`/plan --replace vm.a["x y"]`:              {Name: Plan, Replace: []string{`vm.a["x y"]`}},
		`/plan --replace 'vm.a["x"]'`:              {Name: Plan, Replace: []string{`vm.a["x"]`}},
		`/plan -replace="vm.a[\"x\"]"`:             {Name: Plan, Replace: []string{`vm.a["x"]`}},
		`/plan —replace module.m[“Été”].vm.a[“x”]`: {Name: Plan, Replace: []string{`module.m["Été"].vm.a["x"]`}},
	} {
		got, ok := Parse(body)
		if diff := cmp.Diff(want, got); !ok || diff != "" {
			t.Errorf("%q: ok=%v\n%s", body, ok, diff)
		}
	}
}

func TestCommentsThatAreNoCommand(t *testing.T) {
	for _, body := range []string{
		"", "apply", "Please /apply", "Looks good\n/apply", "> /apply", "```\n/apply\n```", "~~~\n/apply\n~~~",
		"`/apply`", "    /apply", "\t/apply",
		"- /apply", "<!-- /apply -->", "/applying this later", "/lock", "/approve", "/etc/hosts is wrong", "planwarden",
		"planwarden is quick",
	} {
		if got, ok := Parse(body); ok {
			t.Errorf("%q was read as %+v", body, got)
		}
	}
}

func TestEachCommandHasItsRights(t *testing.T) {
	want := map[Name]gate.Access{
		Help: gate.ReadAccess,
		// Its gates ask, as TestStep and TestApply show.
		Apply: gate.ReadAccess,
		Plan:  gate.WriteAccess, Rollback: gate.WriteAccess, Forget: gate.WriteAccess, Import: gate.WriteAccess,
		Review: gate.WriteAccess, Incident: gate.WriteAccess, Change: gate.WriteAccess, Waive: gate.WriteAccess,
		Cancel: gate.ApplyAccess, Release: gate.ApplyAccess, Untaint: gate.ApplyAccess, ForceUnlock: gate.ApplyAccess,
		Restore: gate.ApplyAccess, Dismiss: gate.ApplyAccess,
	}
	for _, spec := range Table {
		access, listed := want[spec.Name]
		if !listed || spec.Rights.Needs() != access || spec.handle == nil || spec.Does == "" {
			t.Errorf("/%s needs access %d, and has the row %+v", spec.Name, access, spec)
		}
		if !strings.HasPrefix(spec.Usage, "/"+string(spec.Name)) {
			t.Errorf("the usage of /%s is %q", spec.Name, spec.Usage)
		}
	}
	if got := (Spec{}).Rights.Needs(); got != gate.ApplyAccess {
		t.Errorf("a row that names no rights needs only access %d", got)
	}
}

func FuzzParse(f *testing.F) {
	f.Add("/plan \"a b\" —replace='x[\"y\"]'\r\n")
	f.Add("/apply --confirm \"\r/close")
	f.Fuzz(func(t *testing.T, body string) {
		got, _ := Parse(body)
		if got.Mistake != nil && got.Mistake.Kind == "" || got.Confirm != "" && !fingerprint.MatchString(got.Confirm) {
			t.Errorf("%q gave %+v", body, got)
		}
	})
}
