package e2e

import (
	"fmt"
	"testing"

	"github.com/planwarden/planwarden/internal/testbed"
	"github.com/planwarden/planwarden/internal/testbed/proxmox"
)

// These tests are about two repositories on one service, whose people may not read each other's.

func TestTheHolderOfASharedStateIsNotNamedToAnotherRepository(t *testing.T) {
	t.Parallel()
	w := quietWorld(t, setup{roots: []string{"payroll"}, embedded: true, repo: "env: {TF_VAR_datastore: local-lvm}"})
	other := w.neighbour(testbed.Files{"web/backend.tf": w.backend("payroll")})
	w.service.configure(withEntries(w.config(), fmt.Sprintf("  - {match: %s, approvals: 0}\n", other.repo.Path())))
	w.service.start()

	holder := w.open(testbed.Files{"payroll/a.tf": vm("a", "local-lvm", "x")})
	waiter := other.open(testbed.Files{"web/b.tf": vm("b", "local-lvm", "x")})
	wantNone(t, holder.planned("(sensitive)"), "local-lvm")
	waiter.planned("local-lvm")

	holder.applied("/apply")
	waiter.summary("Waiting for another merge request")
	waiter.refused("/apply", "held by another merge request")
	waiter.outcome(waiter.say(testbed.Operator, "/release"))
	for _, comment := range other.repo.Comments(waiter.number) {
		wantNone(t, comment.Body, w.repo.Path(), "payroll")
	}
}

func TestAnotherCustomersVariablesLeaveATicketsCommandsWhole(t *testing.T) {
	testbed.Costly(t)
	t.Parallel()
	s := labSetup{mayNotRestore: true, borrows: "may-not-restore"}
	l := quietLab(t, s, quietWorld(t, setup{embedded: true}))
	const entry = "  - {match: other/**, env: {PM_API_TOKEN_ID: 'tf-apply@pve!apply', " +
		"TF_VAR_backups: pbs-local, TF_VAR_pool: terraform}}\n"
	l.service.configure(withEntries(l.config(), entry))
	l.service.start()

	r := l.failUpgrade(proxmox.Creating, l.VMID)
	wantNone(t, l.ticket(), "(sensitive)")
	wantAll(t, l.follow(r, l.stepsUnder("Bring back")), "Restored", "by hand")
	l.goBack(r)
}
