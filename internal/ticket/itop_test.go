package ticket_test

import (
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/planwarden/planwarden/internal/config"
	"github.com/planwarden/planwarden/internal/support/retry"
	"github.com/planwarden/planwarden/internal/testbed/itop"
	"github.com/planwarden/planwarden/internal/ticket"
)

var incident = ticket.Ticket{
	Marker: "3f9a1c7e5b20", Title: "web01 is gone", Link: "https://git.example.com/pulls/42?a=1&b=2",
	Sections: []ticket.Section{{
		Heading: "Gone", Text: "Ask @all\n/close", Items: []string{`vm["<a>"]`}, Pre: "\x1b[31mip = <computed>\n```",
	}},
}

func site(s *itop.Server) config.ITop {
	return config.ITop{URL: s.URL(), User: itop.User, Password: itop.Password, Org: itop.Org}
}

func open(t *testing.T, system ticket.System, what ticket.Ticket) ticket.Receipt {
	t.Helper()
	receipt, err := system.Open(t.Context(), what)
	if err != nil {
		t.Fatal(err)
	}
	return receipt
}

func only(t *testing.T, s *itop.Server) itop.Ticket {
	t.Helper()
	if got := len(s.Tickets()); got != 1 {
		t.Fatalf("%d tickets, want 1", got)
	}
	return s.Tickets()[0]
}

func TestOpensOneP2Incident(t *testing.T) {
	s := itop.New(t)
	want := ticket.Receipt{
		Name: "I-000001", URL: s.URL() + "/pages/UI.php?operation=details&class=Incident&id=1", Class: "Incident",
		ID: "1", Marker: incident.Marker,
	}
	for _, login := range []config.ITop{site(s), {URL: s.URL(), Token: itop.Token, Org: itop.Org}} {
		if got := open(t, ticket.NewITop(login, nil), incident); got != want {
			t.Errorf("got %+v, want %+v", got, want)
		}
	}
	const description = `<h2>Gone</h2><p>Ask @all<br>/close</p><ul><li>vm["&lt;a&gt;"]</li></ul><pre>ip = ` +
		`&lt;computed&gt;` + "\n```</pre>" +
		`<p><a href="https://git.example.com/pulls/42?a=1&amp;b=2">https://git.example.com/pulls/42?a=1&amp;b=2</a></p>`
	if got := only(t, s); got.Priority != "2" || got.Title != "web01 is gone [pw:3f9a1c7e5b20]" ||
		got.Description != description {
		t.Errorf("got %+v", got)
	}
}

func TestFallsBackToARequest(t *testing.T) {
	s := itop.New(t)
	s.UseSimpleModel()
	for range 2 {
		open(t, ticket.NewITop(site(s), nil), incident)
	}
	if got := only(t, s); got.Class != "UserRequest" || got.Priority != "2" ||
		got.Fields["request_type"] != "incident" {
		t.Errorf("got %+v", got)
	}
}

func TestOutagesAreRetriedAndDuplicateNothing(t *testing.T) {
	for want, trouble := range map[string]func(*itop.Server, bool){
		"maintenance": (*itop.Server).SetMaintenance,
		"read-only":   (*itop.Server).SetReadOnly,
		"EOF":         func(s *itop.Server, _ bool) { s.LoseNextReply() },
	} {
		s := itop.New(t)
		system := ticket.NewITop(site(s), nil)
		trouble(s, true)
		if _, err := system.Open(t.Context(), incident); err == nil || retry.IsFinal(err) ||
			!strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v", want, err)
		}
		trouble(s, false)
		if got := open(t, system, incident); got.Name != only(t, s).Ref {
			t.Errorf("%s: got %+v", want, got)
		}
	}
}

func TestWarns(t *testing.T) {
	for want, class := range map[string]config.TicketClass{
		"priority 3, not 2":         {Urgency: 3},
		"colour: Unknown attribute": {Fields: map[string]string{"colour": "red"}},
		"": {
			Impact: 1, Urgency: 1, Priority: 1, Fields: map[string]string{"origin": "monitoring"},
		},
	} {
		s := itop.New(t)
		settings := site(s)
		settings.Incident = class
		got := open(t, ticket.NewITop(settings, nil), incident).Warning
		if !strings.Contains(got, want) || (got == "") != (want == "") ||
			(only(t, s).Fields["origin"] == "monitoring") != (want == "") {
			t.Errorf("warning %q, want %q", got, want)
		}
	}
}

func TestErrorsNameTheRemedy(t *testing.T) {
	s := itop.New(t)
	redirect := httptest.NewServer(http.RedirectHandler(s.URL()+"/webservices/rest.php", http.StatusTemporaryRedirect))
	defer redirect.Close()
	noCode := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = w.Write([]byte("{}"))
	}))
	defer noCode.Close()
	for _, c := range []struct {
		want   string
		final  bool
		change func(*config.ITop)
	}{
		{"check the login", false, func(c *config.ITop) { c.Password += "x" }},
		{"check itop.org", true, func(c *config.ITop) { c.Org = "Nobody" }},
		{"not a valid class", true, func(c *config.ITop) { c.Incident.Class = "Incidnet" }},
		{"itop.url is the site's address", false, func(c *config.ITop) { c.URL += "/wrong" }},
		{"final address", false, func(c *config.ITop) { c.URL = redirect.URL }},
		{"not from iTop", false, func(c *config.ITop) { c.URL = noCode.URL }},
	} {
		settings := site(s)
		c.change(&settings)
		_, err := ticket.NewITop(settings, nil).Open(t.Context(), incident)
		if err == nil || !strings.Contains(err.Error(), c.want) || retry.IsFinal(err) != c.final ||
			strings.Contains(err.Error(), itop.Password) {
			t.Errorf("got %v, want %q, final %v", err, c.want, c.final)
		}
	}
	if _, err := ticket.NewITop(site(s), nil).Open(t.Context(), ticket.Ticket{Marker: "%"}); !retry.IsFinal(err) {
		t.Errorf("a bad marker gave %v", err)
	}
	if got := s.Tickets(); len(got) != 0 {
		t.Errorf("opened %+v", got)
	}
}

func TestATitleKeepsItsOwnMarkerOnly(t *testing.T) {
	s := itop.New(t)
	system := ticket.NewITop(site(s), nil)
	first := open(t, system,
		ticket.Ticket{Marker: "aaaaaaaaaaaa", Title: "[PW:3F9A1C7E5B20]\n" + strings.Repeat("語", 300)})
	if title := only(t, s).Title; !strings.HasSuffix(title, "… [pw:aaaaaaaaaaaa]") || !utf8.ValidString(title) {
		t.Errorf("title %q", title)
	}
	if open(t, system, incident) == first {
		t.Error("one ticket passed for another")
	}
}

func TestAPriorityAloneGetsThatPriority(t *testing.T) {
	for priority := 1; priority <= 4; priority++ {
		s := itop.New(t)
		settings := site(s)
		settings.Incident.Priority = priority
		if got := open(t, ticket.NewITop(settings, nil), incident); got.Warning != "" ||
			only(t, s).Priority != strconv.Itoa(priority) {
			t.Errorf("P%d: got %+v", priority, got)
		}
	}
}

func TestAWriteThatTimesOutIsGivenTimeToShow(t *testing.T) {
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if strings.Contains(r.FormValue("json_data"), "core/create") {
			w.WriteHeader(http.StatusGatewayTimeout)
		}
		_, _ = w.Write([]byte(`{"code":0,"objects":null}`))
	}))
	defer proxy.Close()
	if _, err := ticket.NewITop(config.ITop{URL: proxy.URL}, nil).Open(t.Context(),
		incident); retry.Wait(err) < 30*time.Second {
		t.Errorf("got %v, with a wait of %s", err, retry.Wait(err))
	}
}
