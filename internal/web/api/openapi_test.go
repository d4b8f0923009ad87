package api_test

import (
	"encoding/json"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/getkin/kin-openapi/openapi3filter"
	"github.com/getkin/kin-openapi/routers"
	"github.com/google/go-cmp/cmp"

	"github.com/planwarden/planwarden/internal/testbed/sample"
	"github.com/planwarden/planwarden/internal/web/api"
)

// client checks each answer against the description that the site serves.
type client struct {
	*sample.Visitor
	t    *testing.T
	site *sample.Site
	doc  *openapi3.T
	// succeeded has the IDs of the operations that did.
	succeeded map[string]bool
}

func newClient(t *testing.T, setup sample.Setup) *client {
	t.Helper()
	site := sample.New(t, setup)
	doc, err := openapi3.NewLoader().LoadFromData([]byte(site.Stranger().Get(api.Prefix + "/openapi.json").Body))
	if err == nil {
		err = doc.Validate(t.Context())
	}
	if err != nil {
		t.Fatal(err)
	}
	// The hub serves an agent's routes, and its tests check them.
	for path, item := range doc.Paths.Map() {
		if len(item.Servers) > 0 {
			doc.Paths.Delete(path)
		}
	}
	// Clients are to expect new fields, but we must describe all that we send.
	for _, schema := range doc.Components.Schemas {
		schema.Value.AdditionalProperties.Has = new(false)
	}
	return &client{Visitor: site.Script(sample.AdminToken), t: t, site: site, doc: doc, succeeded: map[string]bool{}}
}

func (c *client) call(status int, method, path, body string) string {
	c.t.Helper()
	a := c.Do(method, api.Prefix+path, body)
	if a.Status != status {
		c.t.Fatalf("%s %s answers %d, want %d: %s", method, path, a.Status, status, a.Body)
	}
	pattern, _, _ := strings.Cut(path, "?")
	if strings.HasPrefix(pattern, "/runs/") {
		pattern = "/runs/{id}"
	}
	item := c.doc.Paths.Value(pattern)
	route := &routers.Route{
		Spec: c.doc, Path: pattern, PathItem: item, Method: method, Operation: item.GetOperation(method),
	}
	for name := range a.Request.URL.Query() {
		if route.Operation.Parameters.GetByInAndName("query", name) == nil {
			c.t.Errorf("%s %s has no parameter %s", method, pattern, name)
		}
	}
	contentType := a.Header.Get("Content-Type")
	described := route.Operation.Responses.Status(status)
	plain := described != nil && !strings.HasPrefix(contentType, "application/json;") &&
		described.Value.Content.Get(contentType) != nil
	err := openapi3filter.ValidateResponse(c.t.Context(), &openapi3filter.ResponseValidationInput{
		RequestValidationInput: &openapi3filter.RequestValidationInput{Request: a.Request, Route: route},
		Status:                 a.Status, Header: a.Header, Body: io.NopCloser(strings.NewReader(a.Body)),
		Options: &openapi3filter.Options{IncludeResponseStatus: true, ExcludeResponseBody: plain},
	})
	if err != nil || status < 300 && described == nil {
		c.t.Errorf("%s %s does not answer as described: %v", method, path, err)
	}
	if status < 300 {
		c.succeeded[route.Operation.OperationID] = true
	}
	return a.Body
}

func get[T any](c *client, path string) (found T) {
	c.t.Helper()
	if err := json.Unmarshal([]byte(c.call(http.StatusOK, http.MethodGet, path, "")), &found); err != nil {
		c.t.Fatal(err)
	}
	return found
}

func same[T any](t *testing.T, want, got T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestTheDescriptionHasEveryRouteAndEachAnswersAsDescribed(t *testing.T) {
	t.Parallel()
	for _, setup := range []sample.Setup{{Warden: warden{}}, {Warden: warden{}, Empty: true}} {
		c := newClient(t, setup)
		for _, path := range []string{"/openapi.json", "/status", "/runs", "/locks", "/roots", "/guests",
			"/guests?format=csv", "/freeze", "/audit", "/audit?format=csv", "/audit?format=jsonl", "/backup"} {
			c.call(http.StatusOK, http.MethodGet, path, "")
		}
		if setup.Empty {
			continue
		}
		for _, run := range get[api.Page[api.Run]](c, "/runs").Items {
			c.call(http.StatusOK, http.MethodGet, "/runs/"+url.PathEscape(run.ID), "")
		}
		c.call(http.StatusOK, http.MethodPost, "/drift?repo=infra/*", "")
		c.call(http.StatusCreated, http.MethodPost, "/freeze", `{"repo": "**", "reason": "Year end"}`)
		c.call(http.StatusNoContent, http.MethodDelete, "/freeze?repo=**", "")
		c.call(http.StatusNoContent, http.MethodDelete, "/locks?request="+sample.HeldRequest, "")

		var served, described []string
		for _, route := range c.site.Router.Routes() {
			if path, ours := strings.CutPrefix(route.Path, api.Prefix); ours {
				served = append(served, route.Method+" "+strings.Replace(path, "*id", "{id}", 1))
			}
		}
		for path, item := range c.doc.Paths.Map() {
			for method, operation := range item.Operations() {
				if described = append(described, method+" "+path); !c.succeeded[operation.OperationID] {
					t.Errorf("%s %s was not tried", method, path)
				}
			}
		}
		same(t, slices.Sorted(slices.Values(served)), slices.Sorted(slices.Values(described)))
	}
}

func TestWhatIsDescribedForTheAdminTokenTakesNoCookie(t *testing.T) {
	t.Parallel()
	c, tried := newClient(t, sample.Setup{}), 0
	for _, c.Visitor = range []*sample.Visitor{c.site.Admin(), c.site.User(sample.Prod), c.site.Script("wrong")} {
		for path, item := range c.doc.Paths.Map() {
			for method, operation := range item.Operations() {
				if method != http.MethodGet || operation.Security != nil && len(*operation.Security) > 0 {
					c.call(http.StatusUnauthorized, method, path, "")
					tried++
				}
			}
		}
	}
	same(t, 15, tried)
}
