package review

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/planwarden/planwarden/internal/report"
	"github.com/planwarden/planwarden/rules"
)

// Format is a way to write a review. It implements pflag.Value.
type Format string

// The formats.
const (
	Text     Format = "text"
	Markdown Format = "markdown"
	JSON     Format = "json"
	SARIF    Format = "sarif"
)

var allFormats = []Format{Text, Markdown, JSON, SARIF}

// Set implements pflag.Value.
func (f *Format) Set(name string) error {
	*f = Format(strings.ToLower(name))
	if !slices.Contains(allFormats, *f) {
		return fmt.Errorf("use %s, %s, %s or %s", Text, Markdown, JSON, SARIF)
	}
	return nil
}

func (f *Format) String() string { return string(*f) }

// Type implements pflag.Value.
func (*Format) Type() string { return "FORMAT" }

// Output is how to write a Result.
type Output struct {
	Format Format
	// Terminal is for Text.
	Terminal report.Terminal
	// Version is planwarden's, for SARIF.
	Version string
}

// Write writes the review.
func (r Result) Write(w io.Writer, o Output) (err error) {
	switch o.Format {
	case JSON:
		return report.WriteJSON(w, r.Root, r.Review)
	case SARIF:
		return report.WriteSARIF(w, r.Root, r.withFiles(), o.Version)
	case Markdown:
		_, err = io.WriteString(w, report.Markdown(r.Root, r.Review))
	default:
		_, err = io.WriteString(w, report.Text(r.Root, r.Review, o.Terminal))
	}
	return err
}

// withFiles returns the review with a file in every finding. Code scanning rejects a result without a file, and a
// resource that was removed from the code has no file.
func (r Result) withFiles() rules.Review {
	review := r.Review
	review.Findings = slices.Clone(review.Findings)
	for i, f := range review.Findings {
		if f.File == "" && r.mainFile != "" {
			review.Findings[i].File, review.Findings[i].Line = r.mainFile, 1
		}
	}
	return review
}

// Threshold is the lowest severity that fails a review. The zero value is
// "never". It implements pflag.Value.
type Threshold rules.Severity

const never = "never"

// Set implements pflag.Value.
func (t *Threshold) Set(name string) error {
	name = strings.ToLower(name)
	if name == never {
		*t = Threshold(rules.Off)
		return nil
	}
	var severity rules.Severity
	if err := severity.UnmarshalText([]byte(name)); err != nil || severity == rules.Off {
		return fmt.Errorf("use %s, %s, %s, %s or %s", rules.Info, rules.Warn, rules.Confirm, rules.Block, never)
	}
	*t = Threshold(severity)
	return nil
}

func (t *Threshold) String() string {
	if severity := rules.Severity(*t); severity != rules.Off {
		return severity.String()
	}
	return never
}

// Type implements pflag.Value.
func (*Threshold) Type() string { return "LEVEL" }

// Fails reports whether a finding is at or above the threshold.
func (r Result) Fails(t Threshold) bool {
	least := rules.Severity(t)
	return least != rules.Off && rules.Worst(r.Review.Findings) >= least
}
