package doctor

import (
	"fmt"
	"strings"
	"testing"

	"github.com/planwarden/planwarden/internal/config"
	"github.com/planwarden/planwarden/internal/testbed/itop"
)

func TestITopWithoutModules(t *testing.T) {
	site := itop.New(t)
	settings := config.ITop{URL: site.URL(), Token: itop.Token, Org: itop.Org}
	check := func(words ...string) {
		t.Helper()
		got := fmt.Sprint(doctor{Options{OpenTicket: true}}.checkITop(t.Context(), "iTop", settings))
		for _, word := range words {
			if !strings.Contains(got, word) {
				t.Errorf("%q is missing from %s", word, got)
			}
		}
	}
	check("reviews are filed as UserRequest", "has attachments", "has virtual machines")
	if got := site.Tickets()[0]; len(got.Log) != 1 || len(got.Attachments) != 1 {
		t.Errorf("the test ticket is %+v", got)
	}

	site.RemoveClass("Attachment")
	site.RemoveClass("VirtualMachine")
	settings.Request.Class = "Change"
	check("/review cannot use the class Change", "attachments module", "virtualization module",
		"iTop refused the attachment")
}
