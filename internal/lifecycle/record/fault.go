package record

// FileNews says that an included file of the server's configuration has a mistake, or was fixed.
type FileNews struct {
	File string `json:"file"`
	// Mistakes is empty for a file that is fixed or gone.
	Mistakes []string `json:"mistakes,omitempty"`
}

// BrokenFiles lists the included files that were last reported to chat as having a mistake.
type BrokenFiles struct {
	Files []string `json:"files,omitempty"`
	// Told counts the chat messages.
	Told int64 `json:"told,omitempty"`
}

// BrokenFiles returns the store's one BrokenFiles record.
func (tx *Tx) BrokenFiles() *BrokenFiles { return mutable[BrokenFiles](tx, brokenFilesKey) }
