package ticket

import (
	"context"
	"strings"
	"testing"

	"github.com/planwarden/planwarden/internal/config"
	fakeitop "github.com/planwarden/planwarden/internal/testbed/itop"
)

func TestITopCheck(t *testing.T) {
	ctx, site := context.Background(), fakeitop.New(t)
	check := func(org, class string) ITopCheck {
		return NewITopCheck(config.ITop{
			URL: site.URL(), Token: fakeitop.Token, Org: org, Incident: config.TicketClass{Class: class},
		}, nil)
	}
	if err := check("", "").Login(ctx); err != nil {
		t.Error(err)
	}
	if err := NewITopCheck(config.ITop{URL: site.URL(), Token: "wrong"}, nil).Login(ctx); err == nil ||
		!strings.Contains(err.Error(), "Invalid login") {
		t.Errorf("a wrong token: %v", err)
	}
	for org, want := range map[string]int{fakeitop.Org: 1, `L'Atelier \ fils`: 0} {
		if n, err := check(org, "").Organizations(ctx); n != want || err != nil {
			t.Errorf("%s: got %d, %v", org, n, err)
		}
	}
	for _, want := range []string{"Incident", "UserRequest"} {
		if class, err := check("", "").Class(ctx, Incident); class != want || err != nil {
			t.Errorf("got %s, %v, want %s", class, err, want)
		}
		site.UseSimpleModel()
	}
	if _, err := check("", "Incident").Class(ctx, Incident); err == nil {
		t.Error("a configured class that the site lacks passes")
	}
	if len(site.Tickets()) > 0 {
		t.Error("a ticket was opened")
	}
}
