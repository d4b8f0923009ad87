package fakeforge

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync"

	"github.com/getkin/kin-openapi/openapi3"

	"github.com/planwarden/planwarden/internal/testbed"
)

// descriptions holds a loader for each file, so that a process reads it once.
var descriptions sync.Map

// description returns a forge's published OpenAPI description. The file is kept outside the repository, and the result
// is nil if the file is missing.
func description(file string) (*openapi3.T, error) {
	load, _ := descriptions.LoadOrStore(file, sync.OnceValues(func() (*openapi3.T, error) {
		text, err := os.ReadFile(testbed.Outside("openapi", file))
		if errors.Is(err, fs.ErrNotExist) {
			return nil, nil
		} else if err != nil {
			return nil, err
		}
		return openapi3.NewLoader().LoadFromData(text)
	}))
	return load.(func() (*openapi3.T, error))()
}

// conform fails the test if a call that the fake has accepted, or its reply, does not match the forge's OpenAPI
// description. The description covers only a part of the API.
func (c *Call) conform(reply any) {
	spec, err := description(c.Server.protocol.Description)
	if spec != nil && err == nil {
		path := strings.TrimPrefix(c.http.URL.EscapedPath(), c.Server.protocol.Prefix)
		if operation := findOperation(spec, c.http.Method, path); operation != nil {
			err = errors.Join(c.checkQuery(operation), c.checkBody(operation), c.checkReply(operation, reply))
		}
	}
	if err != nil {
		c.Server.t.Errorf("%s %s departs from %s: %.600v",
			c.http.Method, c.http.URL, c.Server.protocol.Description, err)
	}
}

// findOperation prefers the path with the fewest wildcards.
func findOperation(spec *openapi3.T, method, path string) (found *openapi3.Operation) {
	segments, fewest := strings.Split(path, "/"), len(path)
	for template, item := range spec.Paths.Map() {
		matches := slices.EqualFunc(strings.Split(template, "/"), segments, func(want, got string) bool {
			return want == got || strings.HasPrefix(want, "{")
		})
		wildcards := strings.Count(template, "{")
		if matches && wildcards < fewest && item.GetOperation(method) != nil {
			found, fewest = item.GetOperation(method), wildcards
		}
	}
	return found
}

func (c *Call) checkQuery(operation *openapi3.Operation) error {
	for name, values := range c.http.URL.Query() {
		parameter := operation.Parameters.GetByInAndName(openapi3.ParameterInQuery, name)
		if parameter == nil {
			// GitLab pages some lists without saying so.
			if name == "page" || name == "per_page" {
				continue
			}
			return fmt.Errorf("the query has the unknown parameter %s", name)
		}
		if allowed := parameter.Schema.Value.Enum; len(allowed) > 0 && !slices.Contains(allowed, any(values[0])) {
			return fmt.Errorf("the query's %s is not one of %v", name, allowed)
		}
	}
	return nil
}

func (c *Call) checkBody(operation *openapi3.Operation) error {
	if operation.RequestBody == nil || c.body == nil {
		return nil
	}
	media := operation.RequestBody.Value.Content.Get("application/json")
	if media == nil {
		return nil
	}
	schema := media.Schema.Value
	for name := range c.body {
		if len(schema.Properties) > 0 && schema.Properties[name] == nil {
			return fmt.Errorf("the body has the unknown field %s", name)
		}
	}
	return visit("the body", schema, c.body, func(*openapi3.SchemaError) bool { return false })
}

// checkReply accepts a reply that lacks required fields, because a fake sends only the fields that a bot could use.
func (c *Call) checkReply(operation *openapi3.Operation, reply any) error {
	response := operation.Responses.Status(c.Status)
	if response == nil && c.Status == http.StatusCreated {
		response = operation.Responses.Status(http.StatusOK) // GitLab describes 200 for a new status, but sends 201.
	}
	if response == nil {
		if c.Status == http.StatusAccepted { // GitLab's answer to a note of quick actions is not described.
			return nil
		}
		return fmt.Errorf("the status %d is not among its answers", c.Status)
	}
	media := response.Value.Content.Get("application/json")
	if media == nil || media.Schema == nil || reply == nil {
		return nil
	}
	schema := media.Schema.Value
	// For many lists, GitLab describes only one item.
	if _, isList := reply.([]Object); isList && !schema.Type.Is("array") {
		schema = openapi3.NewArraySchema().WithItems(schema)
	}
	return visit("the reply", schema, reply, func(err *openapi3.SchemaError) bool {
		return err.SchemaField == "required"
	})
}

// visit returns the first mismatch between value and schema for which excused is false.
func visit(what string, schema *openapi3.Schema, value any, excused func(*openapi3.SchemaError) bool) error {
	var plain any
	encoded, err := json.Marshal(value)
	if err = cmp.Or(err, json.Unmarshal(encoded, &plain)); err != nil {
		return err
	}
	if fault := firstFault(schema.VisitJSON(plain, openapi3.MultiErrors()), excused); fault != nil {
		return fmt.Errorf("%s at /%s: %s", what, strings.Join(fault.JSONPointer(), "/"), fault.Reason)
	}
	return nil
}

func firstFault(err error, excused func(*openapi3.SchemaError) bool) *openapi3.SchemaError {
	switch err := err.(type) { //nolint:errorlint // This walks the tree of errors itself.
	case interface{ Unwrap() []error }:
		return firstFault(openapi3.MultiError(err.Unwrap()), excused)
	case openapi3.MultiError:
		for _, each := range err {
			if fault := firstFault(each, excused); fault != nil {
				return fault
			}
		}
	case *openapi3.SchemaError:
		if err.Origin != nil {
			return firstFault(err.Origin, excused)
		} else if !excused(err) {
			return err
		}
	case error:
		return firstFault(errors.Unwrap(err), excused)
	}
	return nil
}
