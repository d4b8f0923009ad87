package gate

import (
	"fmt"
	"strings"
	"testing"

	"github.com/planwarden/planwarden/internal/lifecycle/record"
)

func TestSequence(t *testing.T) {
	dependsOn := map[string][]string{"app": {"db"}, "db": {"net"}, "web": {"net"}}
	// A root that starts with "-" is destroyed.
	for roots, want := range map[string]string{
		"app db net":    "net[] db[net] app[db net]",
		"app net":       "net[] app[net]",
		"db web":        "db[] web[]",
		"-app -db -net": "app[] db[app] net[app db]",
		"-db app net":   "net[] app[net] db[net app]",
	} {
		var list []*record.Root
		for name := range strings.FieldsSeq(roots) {
			path, destroy := strings.CutPrefix(name, "-")
			list = append(list, &record.Root{Path: path, Destroy: destroy})
		}
		Sequence(list, func(path string) []string { return dependsOn[path] })
		var got []string
		for _, root := range list {
			got = append(got, fmt.Sprintf("%s%v", root.Path, root.After))
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%s: got %s, want %s", roots, got, want)
		}
	}
}
