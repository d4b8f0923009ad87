package plan

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"io"
	"strings"
	"testing"
	"testing/iotest"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"

	"github.com/planwarden/planwarden/internal/testbed/corpus"
)

var smallPlan = corpus.Plan(corpus.Resource("a.b", "delete,create",
	`"before":{"note":"é  }\\\"😀"},"after":{"note":"{\\"},"replace_paths":[["note"]]`))

func zipped(text string) string {
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	_, _ = io.WriteString(w, text) // a buffer takes all
	_ = w.Close()
	return out.String()
}

func encoded(e encoding.Encoding, text string) string {
	out, _ := e.NewEncoder().String(text) // these encodings have every character
	return out
}

func savedForms() map[string]string {
	var indented bytes.Buffer
	_ = json.Indent(&indented, []byte(smallPlan), "", "\t") // the plan is valid
	crlf := strings.ReplaceAll(indented.String()+"\n", "\n", "\r\n")
	wrapped := "[command]/opt/terraform-bin show -json tfplan\n" + smallPlan + "\n::debug::stdout: " + smallPlan +
		"%0A\n::debug::exitcode: 0\n"
	powerShell := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM)
	return map[string]string{
		"a byte-order mark": "\uFEFF" + smallPlan,
		"CRLF":              crlf,
		"PowerShell":        encoded(powerShell, crlf),
		"big-endian UTF-16": encoded(unicode.UTF16(unicode.BigEndian, unicode.UseBOM), smallPlan),
		"gzip":              zipped(smallPlan),
		"a wrapper":         wrapped,
		"all at once":       zipped(encoded(powerShell, wrapped)),
		"a wrapper's own JSON": `{"level":"info","msg":"start"}` + "\n{build} 1\n" + smallPlan + "\n" +
			`{"@level":"info"}`,
		"colours and progress": "10%\r\x1b[0m" + smallPlan + "\x1b[0m\nDone }\n",
		"many blanks": strings.Repeat(" \n", 100_000) +
			strings.Replace(smallPlan, ":", ":"+strings.Repeat(" ", 100_000), 1),
	}
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	clean := read(t, smallPlan, Options{})
	for name, file := range savedForms() {
		for _, r := range []io.Reader{strings.NewReader(file), iotest.OneByteReader(strings.NewReader(file))} {
			p, err := Read(r, Options{})
			if err != nil {
				t.Fatalf("%s: %v", name, err)
			}
			same(t, name, stored(t, p, p.Digest()), stored(t, clean, clean.Digest()))
		}
	}
}

func TestNoPartOfAPlanIsAPlan(t *testing.T) {
	for _, whole := range []string{smallPlan, zipped(smallPlan), strings.TrimSpace(savedForms()["CRLF"])} {
		for cut := 1; cut < len(whole); cut++ {
			for _, part := range []string{whole[:cut], whole[:cut] + "\n::debug::exitcode: 0\n", whole[cut:]} {
				if _, err := Read(strings.NewReader(part), Options{}); err == nil {
					t.Fatalf("read as a plan: %q", part)
				}
			}
		}
	}
}

func TestDamagedFilesNameTheirCause(t *testing.T) {
	badSum := []byte(zipped(smallPlan))
	badSum[len(badSum)-6]++
	for input, want := range map[string]string{
		"\uFEFF\r\n": "empty", "\xff\xfe": "empty", zipped(""): "empty",
		string(badSum):                 "gzip is damaged",
		zipped(smallPlan)[:40]:         "halfway",
		smallPlan + "\n" + smallPlan:   "more than one plan",
		smallPlan + `,"errored":true}`: "after its last brace",
		"PK\x03\x04…":                  "saved plan file",
		`{"encrypted_data":"x"}`:       "saved plan file",
		`{"resource_changes":{}}`:      "not a plan",
		"hello\n" + corpus.PlanWith(`"errored":true`) + "\nbye": "errored",
		corpus.PlanWith(`"x":` + strings.Repeat("[", 1<<20)):    "limit of 200 levels",

		encoded(unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM), smallPlan): "not UTF-8",
		encoded(utf32.UTF32(utf32.LittleEndian, utf32.UseBOM), smallPlan):          "not UTF-8",
		strings.Replace(smallPlan, "é", "\xe9", 1):                                 "not UTF-8",
	} {
		if _, err := Read(strings.NewReader(input), Options{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.80q: got %v, want %q", input, err, want)
		}
	}
}

// endless repeats a byte for ever.
type endless byte

func (e endless) Read(p []byte) (int, error) {
	for i := range p {
		p[i] = byte(e)
	}
	return len(p), nil
}

func TestEndlessInputIsRefused(t *testing.T) {
	for opening, filler := range map[string]endless{"": 'x', " ": ' ', `{"a":`: '\n', smallPlan + "\n": 'x'} {
		if _, err := decode(io.MultiReader(strings.NewReader(opening), filler), 1<<20, Options{}); !errors.Is(err,
			ErrTooLarge) {
			t.Errorf("%.20q: %v", opening, err)
		}
	}
	if _, err := decode(strings.NewReader(zipped(smallPlan+strings.Repeat(" ", 1<<20))), 1<<20,
		Options{}); !errors.Is(err, ErrTooLarge) {
		t.Errorf("unzipping: %v", err)
	}
	for _, opening := range []string{`{"a":"`, `{"a":`} {
		_, err := decode(io.MultiReader(strings.NewReader(opening), endless(' ')), MaxBytes, Options{})
		if !errors.Is(err, errLongRun) {
			t.Errorf("%s: %v", opening, err)
		}
	}
}

func TestSizeIsCheckedBeforeDecoding(t *testing.T) {
	text := smallPlan + strings.Repeat(" ", 3*bufferBytes)
	size := int64(len(text))
	for name, file := range map[string]string{"plain": text, "gzipped": zipped(text)} {
		for kind, open := range map[string]func() io.Reader{
			"file": func() io.Reader { return strings.NewReader(file) },
			"pipe": func() io.Reader { return iotest.HalfReader(strings.NewReader(file)) },
		} {
			if _, err := withinLimit(open(), size-1); !errors.Is(err, ErrTooLarge) {
				t.Errorf("a %s %s one byte past the limit: %v", name, kind, err)
			}
			r, err := withinLimit(open(), size)
			if err != nil {
				t.Fatalf("a %s %s at the limit: %v", name, kind, err)
			}
			if all, err := io.ReadAll(r); err != nil || string(all) != file {
				t.Errorf("a %s %s has changed: %v", name, kind, err)
			}
		}
	}
}
