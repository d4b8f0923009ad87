package fakeforge_test

import (
	"fmt"
	"net/http"
	"os"
	"strings"
	"testing"

	"github.com/planwarden/planwarden/internal/testbed"
	"github.com/planwarden/planwarden/internal/testbed/fakeforge"
)

// witness keeps the failures that a fake reports.
type witness struct {
	*testing.T
	failures chan string
}

func (w witness) Errorf(format string, args ...any) { w.failures <- fmt.Sprintf(format, args...) }

func TestDeparturesFromTheDescriptionFailTheTest(t *testing.T) {
	t.Parallel()
	if _, err := os.Stat(testbed.Outside("openapi")); err != nil {
		t.Skip("the published descriptions are absent")
	}
	for says, tc := range map[string]struct {
		query, body string
		reply       fakeforge.Object
	}{
		"unknown parameter colour": {query: "?colour=red", body: `{"title":"a"}`},
		"unknown field colour":     {body: `{"title":"a","colour":"red"}`},
		`"title" is missing`:       {body: `{}`},
		"the body at /body":        {body: `{"title":"a","body":5}`},
		"the reply at /user/id": {
			body: `{"title":"a"}`, reply: fakeforge.Object{"user": fakeforge.Object{"id": "five"}},
		},
	} {
		w := witness{t, make(chan string, 1)}
		server := fakeforge.NewServer(w, fakeforge.Protocol{
			Description: "github-openapi.json", Prefix: "/api/v3",
			Token: func(h http.Header) string { return h.Get("Authorization") },
		})
		server.Handle("POST /api/v3/repos/a/b/issues", func(*fakeforge.Call) (any, error) { return tc.reply, nil })
		request, err := http.NewRequestWithContext(t.Context(), http.MethodPost,
			server.URL()+"/api/v3/repos/a/b/issues"+tc.query, strings.NewReader(tc.body))
		check(t, err)
		request.Header.Set("Authorization", server.Token(testbed.Bot))
		response, err := http.DefaultClient.Do(request)
		check(t, err)
		check(t, response.Body.Close())
		close(w.failures)
		if got := <-w.failures; !strings.Contains(got, says) {
			t.Errorf("got %q, want a failure with %q", got, says)
		}
	}
}
