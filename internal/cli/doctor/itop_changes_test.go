package doctor

import (
	"fmt"
	"strings"
	"testing"

	"github.com/planwarden/planwarden/internal/config"
	"github.com/planwarden/planwarden/internal/testbed/itop"
)

func TestITopChangesAndCMDB(t *testing.T) {
	for name, c := range map[string]struct {
		prepare func(*itop.Server, *config.ITop)
		// fault is a part of the one failure. It is empty when there must be none.
		fault string
	}{
		"the ITIL model":   {prepare: func(*itop.Server, *config.ITop) {}},
		"the simple model": {prepare: func(s *itop.Server, _ *config.ITop) { s.UseSimpleModel() }},
		"another zone": {func(s *itop.Server, _ *config.ITop) { s.SetZone("Asia/Tokyo") },
			"itop.changes.time_zone"},
		"an approver": {func(s *itop.Server, _ *config.ITop) {
			s.SetProfiles("Support Agent", "planwarden Changes", "planwarden CMDB", "Change Approver")
		}, "Remove the profile Change Approver"},
		"stock profiles": {func(s *itop.Server, _ *config.ITop) {
			s.SetProfiles("Support Agent", "Change Implementor", "Configuration Manager")
		}, `"planwarden Changes"`},
		"no right on machines": {func(s *itop.Server, _ *config.ITop) {
			s.SetProfiles("Support Agent", "planwarden Changes")
		}, `"planwarden CMDB"`},
		"no such farm": {func(_ *itop.Server, site *config.ITop) { site.CMDB.Farm = "pve" }, `no Farm named "pve"`},
		"no hypervisor": {func(_ *itop.Server, site *config.ITop) { site.CMDB.HostOrg = itop.OtherOrg },
			"no Hypervisor"},
		"no such field": {func(_ *itop.Server, site *config.ITop) {
			site.Changes.Fields = map[string]string{"risk": "low"}
		}, "'risk'"},
	} {
		t.Run(name, func(t *testing.T) {
			fake := itop.New(t)
			site := config.ITop{
				URL: fake.URL(), Token: itop.Token, Org: itop.Org, Changes: &config.Changes{}, CMDB: &config.CMDB{},
			}
			c.prepare(fake, &site)
			var failures []string
			for _, result := range (doctor{Options{OpenTicket: true}}).checkITop(t.Context(), "iTop", site) {
				if result.Status != OK {
					failures = append(failures, fmt.Sprint(result))
				}
			}
			if c.fault == "" && failures != nil ||
				c.fault != "" && (len(failures) != 1 || !strings.Contains(failures[0], c.fault)) {
				t.Errorf("got %q, want %q", failures, c.fault)
			}
		})
	}
}
