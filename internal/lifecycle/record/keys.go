package record

// The prefixes of the records that other packages list.
const (
	RepositoryPrefix = "repository/"
	DriftPrefix      = "drift/"
	RequestPrefix    = "request/"
	RunPrefix        = "run/"
	LockPrefix       = "lock/"
	RootLockPrefix   = LockPrefix + rootLock
	AuditPrefix      = "audit/"
	// HistoryPrefix holds each run's key, in the order of their commands.
	HistoryPrefix = "history/"
	// PacePrefix starts the keys of Commands.
	PacePrefix = "pace/"
)

// These and RunPrefix are followed by a request's key and a colon. EstateOf must find each.
const (
	planPrefix   = "plan/"
	bundlePrefix = "bundle/"
	ticketPrefix = "ticket/"
	effectPrefix = "effect/"
	logPrefix    = "log/"
	pusherPrefix = "pusher/"
	editedPrefix = "edited/"
)

// These are followed by a request's key alone.
const (
	claimedPrefix  = "claimed/"
	reversalPrefix = "reversal/"
)

// These are followed by a repository's key.
const (
	driftSchedulePrefix = "drift-schedule/"
	driftReportPrefix   = "drift-report/"
	liveTicketPrefix    = "live-tickets/"
	rootHistoryPrefix   = "root-history/"
)

// These are indexes: from a repository's ID or path to its name in a Ref, and from a claim to its claimants.
const (
	repositoryIDPrefix   = "repository-id/"
	repositoryPathPrefix = "repository-path/"
	claimPrefix          = "claim/"
)

// The keys of the records of which a store has one.
const (
	installationKey = "installation"
	restoredKey     = "restored"
	freezesKey      = "freezes"
)

// A lock's name starts with its kind.
const (
	rootLock  = "root:"
	stateLock = "state:"
	groupLock = "group:"
)
