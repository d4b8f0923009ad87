package command

import (
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/planwarden/planwarden/internal/config"
	"github.com/planwarden/planwarden/internal/forge"
	"github.com/planwarden/planwarden/internal/lifecycle/plans"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/repo/survey"
)

func TestAtlantisCommands(t *testing.T) {
	for body, want := range map[string]Command{
		"atlantis plan":                    {Name: Plan},
		"Atlantis apply -p prod --verbose": {Name: Apply, Roots: []string{"prod"}},
		"atlantis plan --project=prod":     {Name: Plan, Roots: []string{"prod"}},
		`atlantis plan -d "zone b" -w dev`: {Name: Plan, Place: Place{Folder: "zone b", Workspace: "dev"}},
		"atlantis apply --workspace dev --confirm 7f3a91c25be0": {
			Name: Apply, Place: Place{Workspace: "dev"}, Confirm: "7f3a91c25be0",
		},
		"atlantis plan -d . -- -target=vm.a -replace vm.a": {
			Name: Plan, Place: Place{Folder: "."}, Target: []string{"vm.a"}, Replace: []string{"vm.a"},
		},
		"atlantis plan -p dev -- -destroy": {Name: Plan, Roots: []string{"dev"}, Destroy: true},
		"atlantis help":                    {Name: Help},
		"/apply prod":                      {Name: Apply, Roots: []string{"prod"}},
	} {
		got, ok := ParseAtlantis(body)
		if diff := cmp.Diff(want, got); !ok || diff != "" {
			t.Errorf("%q: ok=%v\n%s", body, ok, diff)
		}
	}
	for body, want := range map[string]record.RefusalKind{
		"atlantis apply -p":           record.RefuseFlagLacksValue,
		"atlantis apply -d -w dev":    record.RefuseFlagLacksValue,
		"atlantis apply -p a -d b":    record.RefuseProjectAndPlace,
		"atlantis plan -- -var foo=1": record.RefuseUnknownFlag,
		"atlantis unlock":             record.RefuseAtlantisOnly,
	} {
		if got, _ := ParseAtlantis(body); got.Mistake == nil || got.Mistake.Kind != want {
			t.Errorf("%q has the mistake %+v, not %s", body, got.Mistake, want)
		}
	}
}

func TestAtlantisCommandsAreOffByDefault(t *testing.T) {
	on, hide := config.Repo{AtlantisCommands: true}, func(text string) string { return text }
	if _, ok := Read(forge.Comment{Body: "atlantis apply"}, config.Repo{}, hide); ok {
		t.Error("it is a command without the setting")
	}
	if _, ok := Read(forge.Comment{Body: "atlantis apply"}, on, hide); !ok {
		t.Error("it is no command with the setting")
	}
	if _, ok := Read(forge.Comment{Body: "Atlantis did this differently"}, on, hide); ok {
		t.Error("a sentence is a command")
	}
}

func TestTheRootAtAPlace(t *testing.T) {
	code := plans.Code{Roots: map[string]survey.Root{
		"app@default": {Folder: "app"}, "app@dev": {Folder: "app", Workspace: "dev"},
		"top":  {Folder: ".", Workspace: "prod"},
		"east": {Folder: "net"}, "west": {Folder: "net"},
	}}
	for place, want := range map[Place]string{
		{Folder: "app"}: "app@default", {Folder: "./app/", Workspace: "dev"}: "app@dev",
		{Workspace: "prod"}: "top", {Folder: "."}: "top",
	} {
		if got, refusals := place.root(code); got != want {
			t.Errorf("%s selects %q, not %q: %v", place, got, want, refusals)
		}
	}
	for place, choices := range map[Place][]string{
		{Folder: "net"}: {"east", "west"}, {Folder: "app", Workspace: "prod"}: {"app@default", "app@dev"},
		{Workspace: "dev"}: {"top"}, {Folder: "nowhere"}: code.Paths(),
	} {
		if got, refusals := place.root(code); len(refusals) != 1 || !slices.Equal(refusals[0].Roots, choices) {
			t.Errorf("%s selects %q: %v", place, got, refusals)
		}
	}
}
