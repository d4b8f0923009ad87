package main

import (
	"bytes"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/goccy/go-yaml"
	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/planwarden/planwarden/internal/testbed"
	"github.com/planwarden/planwarden/internal/testbed/corpus"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestSchemasAreCurrent(t *testing.T) {
	for _, f := range []file{server, customer, agent, project} {
		want, err := f.generate()
		must(t, err)
		if got, err := os.ReadFile(f.schema); err != nil || !bytes.Equal(got, want) {
			t.Errorf("%s is out of date: run `make generate`", f.schema)
		}
	}
}

func compiled(t *testing.T, f file) *jsonschema.Schema {
	t.Helper()
	s, err := jsonschema.NewCompiler().Compile(f.schema)
	must(t, err)
	return s
}

func validate(s *jsonschema.Schema, text string) error {
	asJSON, err := yaml.YAMLToJSON([]byte(text))
	if err != nil {
		return err
	}
	value, err := jsonschema.UnmarshalJSON(bytes.NewReader(asJSON))
	if err != nil {
		return err
	}
	return s.Validate(value)
}

var (
	example  = regexp.MustCompile("(?ms)^( *)```yaml\n(.*?)^ *```")
	firstKey = regexp.MustCompile(`(?m)^([a-z_]+):`)
)

// An example is of the file that has its first key. Others, such as a CI's, are passed over.
func TestSchemasAcceptTheExamplesInTheDocs(t *testing.T) {
	pages, err := filepath.Glob("../docs/*.md")
	must(t, err)
	for _, f := range []file{server, project} {
		s, checked := compiled(t, f), 0
		s.Required = nil // most examples show one section
		for _, page := range append(pages, "../README.md") {
			text, err := os.ReadFile(page)
			must(t, err)
			for _, m := range example.FindAllStringSubmatch(string(text), -1) {
				block := strings.ReplaceAll("\n"+m[2], "\n"+m[1], "\n")
				if key := firstKey.FindStringSubmatch(block); key == nil || s.Properties[key[1]] == nil {
					continue
				}
				if strings.HasPrefix(block, "\ninclude:\n  - project:") {
					continue // GitLab CI has that key too.
				}
				checked++
				if err := validate(s, block); err != nil {
					t.Errorf("%s: %v\n%s", page, err, block)
				}
			}
		}
		if checked == 0 {
			t.Errorf("the docs have no example for %s", f.schema)
		}
	}
}

func TestTheAgentsSchemaAcceptsItsExamplesAndNoKeyOfTheServers(t *testing.T) {
	packaged, err := os.ReadFile("../deploy/systemd/agent.yaml")
	must(t, err)
	s := compiled(t, agent)
	must(t, validate(s, string(packaged)))
	must(t, validate(s, testbed.Documented(t, "docs/agents.md", "server: https")))
	if validate(s, string(packaged)+"    approvals: 0\n") == nil {
		t.Error("it accepts approvals")
	}
}

func TestTheSchemaAcceptsTheCorpus(t *testing.T) {
	names, err := filepath.Glob(corpus.Path("plans", "*", ".planwarden.yaml"))
	if err != nil || len(names) == 0 {
		t.Fatalf("no configuration in the corpus: %v", err)
	}
	s := compiled(t, project)
	for _, name := range names {
		text, err := os.ReadFile(name)
		must(t, err)
		if err := validate(s, string(text)); err != nil {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestSchemasTellMistakes(t *testing.T) {
	const least = "forges: {gitea: {token: 1}}\nrepos: [{match: a}]\n"
	serverSchema, projectSchema := compiled(t, server), compiled(t, project)
	for _, c := range []struct {
		schema      *jsonschema.Schema
		right, typo string
	}{
		{serverSchema, least, "repos: []"},
		{serverSchema, least + "poll: 1h30m", least + "poll: 5"},
		{serverSchema, least + "parallel_plans: ${N:-4}", least + "parallel_plans: four"},
		{projectSchema, "roots: [{path: a, workspace: 2024}]", "roots: [{path: a, workspaces: b}]"},
		{projectSchema, "rules: {severity: {replace: block}}", "rules: {severity: {replace: off}}"},
		{projectSchema, "ignore: [a]", "ignore: a"},
	} {
		if err := validate(c.schema, c.right); err != nil {
			t.Errorf("%s: %v", c.right, err)
		}
		if validate(c.schema, c.typo) == nil {
			t.Errorf("accepted: %s", c.typo)
		}
	}
}
