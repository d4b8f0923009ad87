package record

// The prefixes of the records that other packages list.
const (
	RepositoryPrefix = "repository/"
	RequestPrefix    = "request/"
	LockPrefix       = "lock/"
	RootLockPrefix   = LockPrefix + rootLock
	AuditPrefix      = "audit/"
	// HistoryPrefix holds each run's key, in the order of their commands.
	HistoryPrefix = "history/"
	// PacePrefix starts the keys of the records that Tx.Commands returns.
	PacePrefix = "pace/"
)

// These are followed by a request's key and a colon. InventoryOf must list each of them.
const (
	RunPrefix      = "run/"
	TicketPrefix   = "ticket/"
	ChangePrefix   = "change/"
	EffectPrefix   = "effect/"
	planPrefix     = "plan/"
	planJobPrefix  = "plan-job/"
	bundlePrefix   = "bundle/"
	snapshotPrefix = "snapshot/"
	logPrefix      = "log/"
	pusherPrefix   = "pusher/"
	editedPrefix   = "edited/"
)

// These are followed by a request's key alone.
const (
	claimedPrefix      = "claimed/"
	reversalPrefix     = "reversal/"
	planJobCountPrefix = "plan-jobs/"
)

// These are followed by a repository's key.
const (
	DriftPrefix          = "drift/"
	DriftReportPrefix    = "drift-report/"
	driftSchedulePrefix  = "drift-schedule/"
	liveTicketPrefix     = "live-tickets/"
	rootHistoryPrefix    = "root-history/"
	auditIndexPrefix     = "audit-of/"
	GuestListPrefix      = "guests/"
	guestListIndexPrefix = "guest-lists/"
)

// These are indexes: from a repository's ID or path to its name in a Ref, and from a claim to its claimants.
const (
	repositoryIDPrefix   = "repository-id/"
	repositoryPathPrefix = "repository-path/"
	claimPrefix          = "claim/"
)

// The keys of the records of which a store has one.
const (
	InstallationKey  = "installation"
	generationKey    = "generation"
	migrationKey     = "migration"
	restoredKey      = "restored"
	tokenExpiriesKey = "token-expiries"
	presenceKey      = "agent-presence"
	brokenFilesKey   = "broken-files"
	freezesKey       = "freezes"
)

// agentPrefix is followed by an agent's name.
const agentPrefix = "agent/"

// pollPrefix is followed by a forge's name.
const pollPrefix = "sweep/"

// A lock's name starts with its kind.
const (
	rootLock  = "root:"
	stateLock = "state:"
	groupLock = "group:"
)
