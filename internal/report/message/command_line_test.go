package message

import (
	"slices"
	"testing"

	"github.com/planwarden/planwarden/internal/lifecycle/command"
)

func TestACommandThatWeOfferIsReadAsItWasMeant(t *testing.T) {
	for _, address := range []string{`vm.a`, `vm.a["web"]`, `vm.a["web 1"]`, `module.m["it's a b"].vm.a["x y"]`} {
		line := commandLine(command.Waive, "small-vms", address, "--root", "zone b") + " --reason agreed"
		got, _ := command.Parse(line)
		if !slices.Equal(got.Subjects, []string{"small-vms", address}) || !slices.Equal(got.Roots, []string{"zone b"}) {
			t.Errorf("%s is read as %+v", line, got)
		}
	}
}
