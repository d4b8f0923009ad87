package record

// RefusalKind says which condition is unmet. Beside each constant are the fields of Refusal that it sets.
type RefusalKind string

// Refusals of a mistyped command. Each sets Command.
const (
	RefuseUnknownCommand    RefusalKind = "unknown-command"     // Subject
	RefuseMisspelt          RefusalKind = "misspelt"            // Subject, Names
	RefuseUnknownFlag       RefusalKind = "unknown-flag"        // Subject
	RefuseFlagLacksValue    RefusalKind = "flag-lacks-value"    // Subject
	RefuseFlagTakesNoValue  RefusalKind = "flag-takes-no-value" // Subject
	RefuseTakesNoArgument   RefusalKind = "takes-no-argument"   // Subject
	RefuseLacksArgument     RefusalKind = "lacks-argument"
	RefuseTooManyArguments  RefusalKind = "too-many-arguments"
	RefuseDestroyAndReplace RefusalKind = "destroy-and-replace"
	RefuseDestroyAndTarget  RefusalKind = "destroy-and-target"
	RefuseProjectAndPlace   RefusalKind = "project-and-place"
	RefuseAtlantisOnly      RefusalKind = "atlantis-only" // Subject
	RefuseNoEmergencyReason RefusalKind = "no-emergency-reason"
	RefuseEmergencyInWindow RefusalKind = "emergency-in-window"
	RefuseNoReason          RefusalKind = "no-reason"
	RefuseBadFingerprint    RefusalKind = "bad-fingerprint" // Subject
)

// Refusals of any command.
const (
	RefuseEdited     RefusalKind = "edited"
	RefuseLate       RefusalKind = "late"
	RefuseTooFast    RefusalKind = "too-fast"    // User, Limit
	RefuseNotWriter  RefusalKind = "not-writer"  // User
	RefuseNotApplier RefusalKind = "not-applier" // User, Names, and Root where it has appliers of its own
	RefuseError      RefusalKind = "error"       // Cause
	RefuseClosed     RefusalKind = "closed"
	RefuseObstacle   RefusalKind = "obstacle" // Obstacle
)

// Refusals of a command that names no root, or the wrong root.
const (
	RefuseUnknownRoot   RefusalKind = "unknown-root"     // Subject, Roots
	RefuseUnlistedRoot  RefusalKind = "unlisted-root"    // Subject, Roots
	RefuseUnappliedRoot RefusalKind = "unapplied-root"   // Subject, Roots
	RefuseAmbiguousRoot RefusalKind = "ambiguous-root"   // Roots
	RefuseNoRootAtPlace RefusalKind = "no-root-at-place" // Subject, Roots
	RefuseNoRootPlanned RefusalKind = "no-root-planned"
	RefuseTouchesNoRoot RefusalKind = "touches-no-root"
)

// Refusals by the gates of /apply.
const (
	RefuseDraft            RefusalKind = "draft"
	RefuseChangesRequested RefusalKind = "changes-requested" // User
	RefuseEarlierFailure   RefusalKind = "earlier-failure"
	RefuseNoEmergencies    RefusalKind = "no-emergencies"
	RefuseNotForEmergency  RefusalKind = "not-for-emergency" // User, Names
	RefuseMergeUnknown     RefusalKind = "merge-unknown"
	RefuseUnmergeable      RefusalKind = "unmergeable" // Cause
	RefuseNoRootToApply    RefusalKind = "no-root-to-apply"
	RefuseNothingToApply   RefusalKind = "nothing-to-apply"
	RefuseUnplanned        RefusalKind = "unplanned"        // Roots
	RefuseEmptyTarget      RefusalKind = "empty-target"     // Root, OtherRoots
	RefuseOutsideRollback  RefusalKind = "outside-rollback" // Root
	RefuseDependency       RefusalKind = "dependency"       // Root, Subject
	RefuseUnsaved          RefusalKind = "unsaved"          // Root
	RefuseMocked           RefusalKind = "mocked"           // Root, Roots, OtherRoots
	RefusePlanFailed       RefusalKind = "plan-failed"      // Root, OtherRoots
	RefuseBlocked          RefusalKind = "blocked"          // Root, Names, OtherRoots
	RefuseHeld             RefusalKind = "held"             // Root, Hold
	RefuseFixedVariable    RefusalKind = "fixed-variable"   // Root, Subject
	RefuseNotShown         RefusalKind = "not-shown"        // Roots
	RefuseApprovals        RefusalKind = "approvals"        // Approvals
	RefuseUnconfirmed      RefusalKind = "unconfirmed"      // Names, Roots, Subject, Fingerprint
	RefuseFrozen           RefusalKind = "frozen"           // Timing
	RefuseOutsideWindow    RefusalKind = "outside-window"   // Timing
	RefuseBackupRequired   RefusalKind = "backup-required"  // Names
	RefusePlanChanged      RefusalKind = "plan-changed"     // Root
)

// Refusals of a run that has passed the gates.
const (
	RefuseBadSavedPlan    RefusalKind = "bad-saved-plan"   // Root, Cause
	RefuseUnprepared      RefusalKind = "unprepared"       // Root, Errors
	RefuseStateMoves      RefusalKind = "state-moves"      // Roots
	RefuseBackupFailed    RefusalKind = "backup-failed"    // Backup
	RefuseBackupUnstopped RefusalKind = "backup-unstopped" // Backup
	RefuseOldBackups      RefusalKind = "old-backups"      // Root
	RefuseCreateMustFail  RefusalKind = "create-must-fail" // Root, Names
	RefuseClusterSilent   RefusalKind = "cluster-silent"   // Root, Cause
	RefuseRestCancelled   RefusalKind = "rest-cancelled"   // User
)

// Refusals of the commands that ask for plans.
const (
	RefuseUnreadCommit     RefusalKind = "unread-commit" // Subject
	RefuseUnvouched        RefusalKind = "unvouched"
	RefuseSharedDestroy    RefusalKind = "shared-destroy" // Root, Roots
	RefuseRootMoved        RefusalKind = "root-moved"     // Root, Roots
	RefuseRootRemoved      RefusalKind = "root-removed"   // Root
	RefuseDestroyNeedsRoot RefusalKind = "destroy-needs-root"
	RefuseReplaceNeedsRoot RefusalKind = "replace-needs-root" // Roots
	RefuseTargetNeedsRoot  RefusalKind = "target-needs-root"  // Roots
	RefuseNotAnAddress     RefusalKind = "not-an-address"     // Subject
	RefuseDestroysRoot     RefusalKind = "destroys-root"      // Root
	RefuseRootInUse        RefusalKind = "root-in-use"        // Root
	RefuseNoPlanToForget   RefusalKind = "no-plan-to-forget"  // Root
	RefuseForgetReplaced   RefusalKind = "forget-replaced"    // Subject
	RefuseNotDestroyed     RefusalKind = "not-destroyed"      // Root, Subject
)

// Refusals of /cancel, /release, /untaint and /force-unlock.
const (
	RefuseNothingToCancel RefusalKind = "nothing-to-cancel"
	RefuseApplyRunning    RefusalKind = "apply-running"
	RefuseHoldsNothing    RefusalKind = "holds-nothing"
	RefuseStateInUse      RefusalKind = "state-in-use"     // Root, Other, User
	RefuseRepairElsewhere RefusalKind = "repair-elsewhere" // Root, Other
	RefuseOtherState      RefusalKind = "other-state"      // Root
)

// Refusals of /restore and /dismiss. Names are the addresses that the command could have named.
const (
	RefuseNothingMissing  RefusalKind = "nothing-missing"   // Names
	RefuseNotLost         RefusalKind = "not-lost"          // Subject, Names
	RefuseNoLongerMissing RefusalKind = "no-longer-missing" // Subject
	RefuseLostElsewhere   RefusalKind = "lost-elsewhere"    // Root, Subject
	RefuseNoGuest         RefusalKind = "no-guest"          // Root, Subject
	RefuseNoArchive       RefusalKind = "no-archive"        // Root, Subject
	RefuseNoSnapshot      RefusalKind = "no-snapshot"       // Root, Subject
	// RefuseOverwrite is about the guests that the run's Restore displaces. Approvals is set
	// when approvals are lacking.
	RefuseOverwrite RefusalKind = "overwrite" // Subject, Fingerprint, Approvals
)

// Refusals of /rollback.
const (
	RefuseNothingToRollBack RefusalKind = "nothing-to-roll-back"
	RefuseNoCodeToRollBack  RefusalKind = "no-code-to-roll-back" // Root
	RefuseRenamedRollback   RefusalKind = "renamed-rollback"     // Root, Subject
	RefuseMovedRollback     RefusalKind = "moved-rollback"       // Root
	RefusePartialRevert     RefusalKind = "partial-revert"
	RefuseRevertConflict    RefusalKind = "revert-conflict"   // Subject, Names
	RefuseNothingToRevert   RefusalKind = "nothing-to-revert" // Subject
	RefuseBranchTaken       RefusalKind = "branch-taken"      // Subject
	RefuseRevertFailed      RefusalKind = "revert-failed"     // Cause
)

// Refusals of /apply and /change that are about change tickets.
const (
	RefuseNoChanges        RefusalKind = "no-changes"
	RefuseNothingForChange RefusalKind = "nothing-for-change"
	RefuseNoChange         RefusalKind = "no-change"         // Roots, and Change if it is being opened
	RefuseChangeUnapproved RefusalKind = "change-unapproved" // Change
	RefuseChangeRejected   RefusalKind = "change-rejected"   // Change
	RefuseChangeUnread     RefusalKind = "change-unread"     // Change, Cause
	RefuseChangeEarly      RefusalKind = "change-early"      // Change
	RefuseChangeLapsed     RefusalKind = "change-lapsed"     // Change
	RefuseChangeBackups    RefusalKind = "change-backups"    // Change
)

// Refusals of /apply --in-window.
const (
	RefuseAlreadyWaiting     RefusalKind = "already-waiting" // User
	RefusePushed             RefusalKind = "pushed"          // Subject
	RefusePlanDiffers        RefusalKind = "plan-differs"    // Roots
	RefuseChangeEnded        RefusalKind = "change-ended"
	RefuseChangeMissesWindow RefusalKind = "change-misses-window" // Change, Timing
)

// Refusals of /waive.
const (
	RefuseNoWaivers         RefusalKind = "no-waivers"
	RefuseNotForWaivers     RefusalKind = "not-for-waivers"    // User, Names
	RefuseOwnWaiver         RefusalKind = "own-waiver"         // User, Names
	RefuseNoSuchBlock       RefusalKind = "no-such-block"      // Subject, Findings, OtherRoots
	RefuseAlreadyWaived     RefusalKind = "already-waived"     // Subject
	RefuseAmbiguousBlock    RefusalKind = "ambiguous-block"    // Subject, Findings, OtherRoots
	RefuseWaiveConfirmation RefusalKind = "waive-confirmation" // Subject
	RefuseGuardsState       RefusalKind = "guards-state"       // Subject
	RefuseBlockNotShown     RefusalKind = "block-not-shown"    // Roots
)
