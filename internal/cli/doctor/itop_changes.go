package doctor

import (
	"context"
	"strings"

	"github.com/planwarden/planwarden/internal/config"
	"github.com/planwarden/planwarden/internal/ticket"
)

// itopChanges checks itop.changes, except for the time zone. The errors from iTop include their remedies.
func itopChanges(ctx context.Context, subject Subject, probe ticket.ITopCheck) (results []Result) {
	if class, emergencyClass, err := probe.ChangeClasses(ctx); err != nil {
		results = append(results, subject.Fail("no change can be opened", Remedy(err, "")).Because(err))
	} else {
		results = append(results, subject.OK("changes are filed as %s, and emergencies as %s", class, emergencyClass))
	}
	profiles, err := probe.ApproverProfiles(ctx)
	switch {
	case err != nil:
		return append(results, subject.Fail("no approval can be read", Remedy(err, "")).Because(err))
	case len(profiles) > 0:
		return append(results, subject.Fail("planwarden's account is an approver of changes",
			"Remove the profile "+strings.Join(profiles, " and ")+` from it, and give it "planwarden Changes".`))
	}
	return append(results, subject.OK("the account can read who approved a change, and is not an approver itself"))
}

// itopZone checks itop.changes.time_zone on the test ticket. opened.ID is empty if no ticket was opened.
func itopZone(
	ctx context.Context, subject Subject, probe ticket.ITopCheck, changes config.Changes, opened ticket.Receipt,
) Result {
	if opened.ID == "" {
		return subject.Skip("the time zone was not checked",
			"Only a new ticket shows iTop's clock: add --open-ticket. Every apply checks it too.")
	}
	if err := probe.Clock(ctx, opened); err != nil {
		return subject.Fail("the dates of a change cannot be trusted", Remedy(err, "")).Because(err)
	}
	return subject.OK("its clock agrees with the time zone %s", changes.Location())
}

// itopCMDB checks itop.cmdb.
func itopCMDB(ctx context.Context, subject Subject, probe ticket.ITopCheck, cmdb config.CMDB) []Result {
	if err := probe.MachinesWritable(ctx); err != nil {
		return []Result{subject.Fail("the CMDB cannot be updated", Remedy(err, "")).Because(err)}
	}
	writable := subject.OK("the account may write virtual machines")
	hosts, err := probe.Hosts(ctx)
	switch {
	case err != nil:
		return []Result{writable, subject.Fail("no guest can be added to the CMDB", Remedy(err, "")).Because(err)}
	case cmdb.Farm != "":
		return []Result{writable, subject.OK("guests are entered on the farm %s", cmdb.Farm)}
	}
	return []Result{writable, subject.OK("guests are entered if their node is one of: %s", strings.Join(hosts, ", "))}
}
