package rules

import (
	"encoding/json"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/goccy/go-yaml"
	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/planwarden/planwarden/internal/testbed/corpus"
)

// inputOf returns a case's policy, source and target branch.
func inputOf(t *testing.T, c corpus.Case) Input {
	t.Helper()
	in := Input{Source: os.DirFS(c.Dir)}
	if _, err := fs.Stat(in.Source, "base"); err == nil {
		in.Base = os.DirFS(filepath.Join(c.Dir, "base"))
	}
	if text, err := fs.ReadFile(in.Source, ".planwarden.yaml"); err == nil {
		var project struct{ Rules Policy }
		if err := yaml.Unmarshal(text, &project); err != nil {
			t.Fatal(err)
		}
		in.Policy = project.Rules
	}
	return in
}

func TestCorpus(t *testing.T) {
	corpus.Each(t, func(t *testing.T, c corpus.Case) {
		in := inputOf(t, c)
		findings := check(t, string(c.JSON), in)
		for _, must := range c.Must {
			if !slices.ContainsFunc(findings, func(f Finding) bool {
				return f.Rule == must.Rule && (must.Address == "" || f.Address == must.Address)
			}) {
				t.Errorf("missing %v", must)
			}
		}
		for _, f := range findings {
			if text, err := fs.ReadFile(in.Source, f.File); f.File != "" &&
				(err != nil || f.Line < 1 || f.Line > strings.Count(string(text), "\n")) {
				t.Errorf("%s points at %s:%d", f.Rule, f.File, f.Line)
			}
		}
		checkAgainst(t, c, findings)

		in.Source, in.Base = nil, nil
		checkAgainst(t, c, check(t, string(c.JSON), in))
	})
}

// checkAgainst checks what must hold with the source and without it.
func checkAgainst(t *testing.T, c corpus.Case, findings []Finding) {
	t.Helper()
	var confirmed []string
	for _, f := range findings {
		if slices.Contains(c.MustNot, f.Rule) || len(c.Must) == 0 && f.Severity > Info {
			t.Errorf("false alarm: %+v", f)
		}
		if f.Severity == Confirm {
			confirmed = append(confirmed, f.Address)
		}
	}
	if slices.Sort(confirmed); !slices.Equal(slices.Compact(confirmed), slices.Sorted(slices.Values(c.Destructive))) {
		t.Errorf("confirmations for %q, want %q", confirmed, c.Destructive)
	}
	stored, err := json.Marshal(findings)
	for _, secret := range c.Secrets {
		if err != nil || strings.Contains(string(stored), secret) {
			t.Errorf("the findings show %q (%v)", secret, err)
		}
	}
}

func checkSnippet(t *testing.T, f Finding) {
	t.Helper()
	if _, diags := hclsyntax.ParseConfig([]byte(f.Snippet+"\n"), "snippet", hcl.InitialPos); diags.HasErrors() {
		t.Errorf("%s: cannot be pasted: %v\n%s", f.Rule, diags, f.Snippet)
	}
}
