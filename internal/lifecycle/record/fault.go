package record

// FileNews is that an included file of the server's configuration has a mistake, or no longer has.
type FileNews struct {
	File string `json:"file"`
	// Mistakes is empty for a file that is fixed or gone.
	Mistakes []string `json:"mistakes,omitempty"`
}

// BrokenFiles are the included files that chat was last told have a mistake.
type BrokenFiles struct {
	Files []string `json:"files,omitempty"`
	// Told counts the messages.
	Told int64 `json:"told,omitempty"`
}

// BrokenFiles returns that record.
func (tx *Tx) BrokenFiles() *BrokenFiles { return mutable[BrokenFiles](tx, brokenFilesKey) }
