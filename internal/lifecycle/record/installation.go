package record

import "time"

// Installation is made by the first start on a store.
type Installation struct {
	ID      string    `json:"id"`
	Started time.Time `json:"started"`
	// Horizon is a time before which the records of ended requests have been deleted.
	Horizon time.Time `json:"horizon,omitzero"`
}

// Since returns the time before which comments and merges are ignored.
func (i *Installation) Since() time.Time {
	if i.Horizon.After(i.Started) {
		return i.Horizon
	}
	return i.Started
}

// Installation returns the store's installation.
func (tx *Tx) Installation() *Installation { return mutable[Installation](tx, InstallationKey) }

// Restored returns when the store was last restored from a backup or lost records, or the zero time. Such a store
// does not know about everything that was sent to other services.
func (tx *Tx) Restored() *time.Time { return mutable[time.Time](tx, restoredKey) }

// Generation is an unbroken history of the store. Each replica keeps a copy of its ID and
// counter in data_dir, and so notices a store that was emptied or put back from an older copy.
type Generation struct {
	ID      string    `json:"id"`
	Counter int64     `json:"counter"`
	Began   time.Time `json:"began"`
	// Raised holds, by the Replica of each mark, the value to which that replica last raised the counter. After a
	// loss, other replicas can raise the counter past a replica's mark, but they cannot raise its entry here.
	Raised map[string]int64 `json:"raised,omitempty"`
	// Vouched is true when an operator began the generation, by a restore or by lifting the
	// freeze after a loss. It then replaces every generation that began earlier.
	Vouched bool `json:"vouched,omitempty"`
	// Lost is when a replica noticed that records are missing. It is zero again in the next generation.
	Lost time.Time `json:"lost,omitzero"`
	// Recovering is true until the runs from before that loss have been ended.
	Recovering bool `json:"recovering,omitempty"`
}

// Generation returns the store's generation. Its ID is empty if it has none.
func (tx *Tx) Generation() *Generation { return mutable[Generation](tx, generationKey) }

// PeekGeneration reads the store's generation again, and does not make the commit depend on it.
func (tx *Tx) PeekGeneration() *Generation {
	stored, err := tx.store.Get(tx.ctx, generationKey)
	tx.fail(err)
	generation := new(Generation)
	decode(tx, stored, generation)
	return generation
}

// Mark is the latest state of the generation that one replica has seen. The zero value means that it has seen none.
type Mark struct {
	ID      string    `json:"id"`
	Counter int64     `json:"counter"`
	Began   time.Time `json:"began"`
	// Replica is a random ID of the replica, and Raised is its entry in Generation.Raised.
	Replica string `json:"replica,omitempty"`
	Raised  int64  `json:"raised,omitempty"`
}

// Mark returns the mark of a replica that has seen the generation as it is.
func (g *Generation) Mark(replica string) Mark {
	return Mark{ID: g.ID, Counter: g.Counter, Began: g.Began, Replica: replica, Raised: g.Raised[replica]}
}

// Raise raises the counter on behalf of a replica.
func (g *Generation) Raise(replica string) {
	if g.Raised == nil {
		g.Raised = map[string]int64{}
	}
	g.Counter++
	g.Raised[replica] = g.Counter
}

// Continues reports whether a replica with a mark may use the store. It may when the store
// has all that the replica has seen, or when the loss of some of it has been dealt with.
func (g *Generation) Continues(mark Mark) bool {
	whole := mark.ID == "" || g.ID == mark.ID && g.Counter >= mark.Counter && g.Raised[mark.Replica] >= mark.Raised
	noticed := g.Lost.After(mark.Began)
	replaced := g.Vouched && g.ID != mark.ID && g.Began.After(mark.Began)
	return !g.Recovering && (whole || noticed || replaced)
}

// Migration is the progress of the store's migration from format 1.
type Migration struct {
	BackedUp bool `json:"backed_up"`
	Finished bool `json:"finished"`
	// At is when it finished.
	At time.Time `json:"at,omitzero"`
	// Running lists the keys of the runs that started before the migration. A replica of the earlier release
	// may still be following them.
	Running []string `json:"running,omitempty"`
}

// Migration returns the state of the migration.
func (tx *Tx) Migration() *Migration { return mutable[Migration](tx, migrationKey) }
