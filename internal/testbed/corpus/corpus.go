// Package corpus gives tests the plans in testdata/corpus, and builds small plans of their own.
package corpus

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/planwarden/planwarden/internal/testbed"
)

// Case is a plan and its expected review.
type Case struct {
	Name, Dir   string
	JSON        []byte
	Counts      map[string]int
	Destructive []string
	ForcedBy    map[string][]string `json:"forced_by"`
	Must        []struct{ Rule, Address string }
	MustNot     []string `json:"must_not"`
	Secrets     []string
}

// Path returns the path of a file or folder in the corpus.
func Path(elements ...string) string {
	return filepath.Join(testbed.Top(), "testdata", "corpus", filepath.Join(elements...))
}

// Each runs test for every plan.
func Each(t *testing.T, test func(*testing.T, Case)) {
	t.Helper()
	files, err := filepath.Glob(Path("plans", "*", "expect.json"))
	if err != nil || len(files) == 0 {
		t.Fatalf("no plans in %s: %v", Path("plans"), err)
	}
	for _, file := range files {
		name := filepath.Base(filepath.Dir(file))
		t.Run(name, func(t *testing.T) { test(t, Load(t, name)) })
	}
}

// Load returns one plan by its folder's name.
func Load(t testing.TB, name string) Case {
	t.Helper()
	c := Case{Name: name, Dir: Path("plans", name)}
	if err := json.Unmarshal(File(t, "plans", name, "expect.json"), &c); err != nil {
		t.Fatal(err)
	}
	if _, err := os.Stat(filepath.Join(c.Dir, "plan.json")); err == nil {
		c.JSON = File(t, "plans", name, "plan.json")
		return c
	}
	unzipped, err := gzip.NewReader(bytes.NewReader(File(t, "plans", name, "plan.json.gz")))
	if err == nil {
		c.JSON, err = io.ReadAll(unzipped)
	}
	if err != nil {
		t.Fatal(err)
	}
	return c
}

// File returns the contents of a file in the corpus.
func File(t testing.TB, elements ...string) []byte {
	t.Helper()
	data, err := os.ReadFile(Path(elements...))
	if err != nil {
		t.Fatal(err)
	}
	return data
}

// Resource returns one entry of resource_changes. actions is a list such as "delete,create". change holds more JSON
// members for the change object, and more holds JSON members for the entry itself.
func Resource(address, actions, change string, more ...string) string {
	resourceType, _, _ := strings.Cut(address, ".")
	if change != "" {
		change = "," + change
	}
	members := append([]string{
		`"mode":"managed","address":` + Quote(address), `"type":` + Quote(resourceType),
		`"change":{"actions":["` + strings.ReplaceAll(actions, ",", `","`) + `"]` + change + "}",
	}, more...)
	return "{" + strings.Join(members, ",") + "}"
}

// Plan returns plan JSON with these resources.
func Plan(resources ...string) string {
	return PlanWith(`"configuration":{"root_module":{}}`, resources...)
}

// PlanWith is Plan with more JSON members at the top.
func PlanWith(members string, resources ...string) string {
	return `{"format_version":"1.2","resource_changes":[` + strings.Join(resources, ",") + "]," + members + "}"
}

// Quote returns s as a JSON string.
func Quote(s string) string {
	quoted, _ := json.Marshal(s) // a string always encodes
	return string(quoted)
}
