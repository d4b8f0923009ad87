package report

import (
	"encoding/json"
	"io"

	"github.com/planwarden/planwarden/internal/plan"
	"github.com/planwarden/planwarden/rules"
)

// These types write the keys that programs rely on, even when the values are empty.
type (
	jsonChange struct {
		plan.Change
		ForcedBy []string `json:"forced_by"`
	}
	jsonFinding struct {
		rules.Finding
		Address string `json:"address"`
		Fix     string `json:"fix"`
	}
)

// WriteJSON writes the review of one root for programs.
func WriteJSON(w io.Writer, root string, r rules.Review) error {
	changes := make([]jsonChange, len(r.Changes))
	findings := make([]jsonFinding, len(r.Findings))
	for i, c := range r.Changes {
		changes[i] = jsonChange{c, append([]string{}, c.ForcedBy...)}
	}
	for i, f := range r.Findings {
		findings[i] = jsonFinding{f, f.Address, f.Fix}
	}
	return encode(w, struct {
		Root        string `json:"root"`
		Headline    string `json:"headline"`
		Fingerprint string `json:"fingerprint"`
		rules.Review
		Changes  []jsonChange  `json:"changes"`
		Findings []jsonFinding `json:"findings"`
	}{root, Headline(r), r.Fingerprint(root), r, changes, findings})
}

func encode(w io.Writer, document any) error {
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	return encoder.Encode(document)
}
