// Command schema writes the JSON Schemas of the configuration files into the
// working directory, from the types that the files are read into.
package main

//go:generate go run .

import (
	"encoding"
	"encoding/json"
	"fmt"
	"os"
	"reflect"
	"time"

	"github.com/invopop/jsonschema"

	"github.com/planwarden/planwarden/internal/config"
	"github.com/planwarden/planwarden/rules"
)

// file is one configuration file and its schema.
type file struct {
	schema, title string
	value         any
	required      []string
	// expands is set where ${NAME} may stand for any value.
	expands bool
}

var (
	server = file{
		schema: "server.schema.json", title: "The configuration of planwarden serve",
		value: config.Server{}, required: []string{"forges"}, expands: true,
	}
	customer = file{
		schema: "customer.schema.json", title: "A customer's file",
		value: config.CustomerFile{}, required: []string{"repos"}, expands: true,
	}
	agent = file{
		schema: "agent.schema.json", title: "An agent's file",
		value: config.Agent{}, required: []string{"server", "token", "repos"}, expands: true,
	}
	project = file{
		schema: "project.schema.json", title: "A repository's " + config.ProjectFile,
		value: config.Project{},
	}
)

func main() {
	for _, f := range []file{server, customer, agent, project} {
		text, err := f.generate()
		if err == nil {
			err = os.WriteFile(f.schema, text, 0o644)
		}
		if err != nil {
			fmt.Fprintln(os.Stderr, "schema:", err)
			os.Exit(1)
		}
	}
}

func (f file) generate() ([]byte, error) {
	reflector := jsonschema.Reflector{
		FieldNameTag: "yaml", RequiredFromJSONSchemaTags: true, Anonymous: true, DoNotReference: true,
		Mapper: f.special,
	}
	s := reflector.Reflect(f.value)
	s.Title = f.title
	s.Required = f.required
	text, err := json.MarshalIndent(s, "", "  ")
	return append(text, '\n'), err
}

// special returns the schema of a type for which the configuration's decoder accepts more than a JSON decoder would. It
// returns nil for other types.
func (f file) special(t reflect.Type) *jsonschema.Schema {
	switch {
	case t == reflect.TypeFor[map[string]rules.Severity]():
		return severities()
	case t == reflect.TypeFor[rules.Severity]():
		return severityFrom(rules.Off)
	case t == reflect.TypeFor[config.Addresses]():
		one := &jsonschema.Schema{Type: "string"}
		return &jsonschema.Schema{AnyOf: []*jsonschema.Schema{one, {Type: "array", Items: one}}}
	case t == reflect.TypeFor[time.Duration]():
		return f.orVariable(&jsonschema.Schema{Type: "string", Pattern: `^(0|([0-9.]+(ns|us|µs|ms|s|m|h))+)$`})
	case t.Kind() == reflect.String, reflect.PointerTo(t).Implements(reflect.TypeFor[encoding.TextUnmarshaler]()):
		// YAML takes `workspace: 2024` for a number.
		return &jsonschema.Schema{Extras: map[string]any{"type": []string{"string", "number", "boolean"}}}
	case t.Kind() == reflect.Bool:
		return f.orVariable(&jsonschema.Schema{Enum: []any{true, false, "yes", "no", "on", "off"}})
	case reflect.Zero(t).CanInt(), reflect.Zero(t).CanUint():
		return f.orVariable(&jsonschema.Schema{Type: "integer"})
	}
	return nil
}

func (f file) orVariable(s *jsonschema.Schema) *jsonschema.Schema {
	if !f.expands {
		return s
	}
	return &jsonschema.Schema{AnyOf: []*jsonschema.Schema{s, {Type: "string", Pattern: `\$\{`}}}
}

// severities lists the built-in rules, so that an editor offers them. Other keys are custom rules.
func severities() *jsonschema.Schema {
	s := &jsonschema.Schema{
		Type: "object", Properties: jsonschema.NewProperties(), AdditionalProperties: severityFrom(rules.Off),
	}
	for _, rule := range rules.All() {
		property := severityFrom(rule.Lowest)
		property.Description = rule.Summary
		property.Default = rule.Severity
		s.Properties.Set(rule.ID, property)
	}
	return s
}

func severityFrom(lowest rules.Severity) *jsonschema.Schema {
	s := &jsonschema.Schema{}
	for severity := lowest; severity <= rules.Block; severity++ {
		s.Enum = append(s.Enum, severity)
	}
	return s
}
