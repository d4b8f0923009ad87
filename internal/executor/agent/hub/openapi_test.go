package hub

import (
	"encoding/json"
	"maps"
	"net/url"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"

	"github.com/planwarden/planwarden/internal/executor"
	"github.com/planwarden/planwarden/internal/executor/agent/protocol"
	"github.com/planwarden/planwarden/internal/testbed"
	"github.com/planwarden/planwarden/internal/web/api"
)

func TestTheDescriptionHasEveryRouteAndField(t *testing.T) {
	doc, err := openapi3.NewLoader().LoadFromFile(filepath.Join(testbed.Top(), "internal/web/api/openapi.yaml"))
	must(t, err)
	var described []string
	for path, item := range doc.Paths.Map() {
		if len(item.Servers) == 0 {
			continue
		}
		if at, _ := (&url.URL{Path: api.Prefix + "/openapi.json"}).Parse(
			item.Servers[0].URL,
		); at.Path != protocol.Prefix {
			t.Errorf("%s is described under %s", path, at)
		}
		for method := range item.Operations() {
			described = append(described, method+" "+path)
		}
	}
	slices.Sort(described)
	if served := slices.Sorted(maps.Keys((&routes{}).table())); !slices.Equal(described, served) {
		t.Errorf("openapi.yaml has %q, and the hub %q", described, served)
	}

	for name, example := range map[string]any{
		"AgentHello": hello("a"), "AgentStatus": executor.Status{ParallelPlans: 1}, "AgentWelcome": protocol.Welcome{},
		"AgentCall": protocol.Call{Args: []byte("[]")}, "Problem": protocol.Problem{},
		"AgentResult": protocol.Result{Error: &protocol.Error{Kind: "fetch"}},
	} {
		schema := doc.Components.Schemas[name].Value
		var fields []string
		for field := range reflect.TypeOf(example).Fields() {
			fields = append(fields, strings.Split(field.Tag.Get("json"), ",")[0])
		}
		if slices.Sort(fields); !slices.Equal(fields, slices.Sorted(maps.Keys(schema.Properties))) {
			t.Errorf("%s must have the fields %q", name, fields)
		}
		var sent any
		must(t, json.Unmarshal(encode(t, example), &sent))
		must(t, schema.VisitJSON(sent))
	}
}
