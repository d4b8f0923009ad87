package plan

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"regexp"
)

// objects finds the JSON objects that start a line of a text. It skips the other lines, such as the output of a CI
// wrapper. After each call of next, it is an io.Reader of one object, and enforces the limits on a plan.
type objects struct {
	text *bufio.Reader
	// skippedText is set once a line that is not blank has been skipped.
	skippedText bool
	// failure is the last error of Read, without the words that a JSON decoder adds to it.
	failure error

	depth int
	// run is the length of the latest string or run of blanks.
	run                             int
	inString, escaped, blank, ended bool
}

var (
	// A terminal's colour codes may come before an object.
	objectStart = regexp.MustCompile(`^((?:\x1b\[[\d;]*m|[ \t])*)\{\s*(?:["}]|$)`)
	errLeftover = errors.New("the plan's JSON goes on after its last brace: export it again")
)

// next moves to the next object, and returns io.EOF when there is none.
func (o *objects) next() error {
	const lookahead = 128
	for first := o.ended; ; first = false {
		if err := o.skipBlanks(); err != nil {
			return err
		}
		head, err := o.text.Peek(lookahead)
		if err != nil && !errors.Is(err, io.EOF) {
			return err
		}
		if first && (head[0] == '}' || head[0] == ']' || head[0] == ',') {
			return errLeftover
		}
		if head[0] == '{' || head[0] == '\x1b' {
			if m := objectStart.FindSubmatch(head); m != nil {
				*o = objects{text: o.text, skippedText: o.skippedText}
				_, err := o.text.Discard(len(m[1]))
				return err
			}
		}
		if err := o.skipLine(); err != nil {
			return err
		}
	}
}

func (o *objects) skipBlanks() error {
	for {
		chunk, err := o.buffered()
		if err != nil {
			return err
		}
		rest := bytes.TrimLeft(chunk, " \t\r\n")
		if _, err := o.text.Discard(len(chunk) - len(rest)); err != nil || len(rest) > 0 {
			return err
		}
	}
}

// skipLine also stops at a lone carriage return, with which progress bars end their lines.
func (o *objects) skipLine() error {
	for {
		chunk, err := o.buffered()
		if err != nil {
			return err
		}
		end := bytes.IndexAny(chunk, "\r\n")
		if end >= 0 {
			chunk = chunk[:end]
		}
		o.skippedText = o.skippedText || len(chunk) > 0
		if _, err := o.text.Discard(len(chunk)); err != nil || end >= 0 {
			return err
		}
	}
}

// buffered returns at least one byte of what comes next, without consuming it.
func (o *objects) buffered() ([]byte, error) {
	if _, err := o.text.Peek(1); err != nil {
		return nil, err
	}
	return o.text.Peek(o.text.Buffered())
}

func (o *objects) Read(p []byte) (n int, err error) {
	n, o.failure = o.read(p)
	return n, o.failure
}

// read shortens each run of blanks to one blank, because a JSON decoder would buffer all of them.
func (o *objects) read(p []byte) (n int, err error) {
	for n == 0 && len(p) > 0 {
		if o.ended {
			return 0, io.EOF
		}
		chunk, err := o.buffered()
		if err != nil {
			return 0, err
		}
		var used int
		used, n = o.scanFast(chunk[:min(len(chunk), len(p))], p)
		if o.depth > maxDepth {
			return 0, errTooDeep
		}
		if o.run > maxRunBytes {
			return 0, errLongRun
		}
		if _, err := o.text.Discard(used); err != nil {
			return 0, err
		}
	}
	return n, nil
}

// scan follows JSON text until it ends, its object ends or it nests too deep.
// It copies what the decoder needs to out, which must be as long as text.
func (o *objects) scan(text, out []byte) (used, copied int) {
	// text[pending:used] is still to be copied.
	pending := 0
	for used < len(text) && !o.ended && o.depth <= maxDepth {
		if o.inString {
			used += o.scanString(text[used:])
			continue
		}
		c := text[used]
		wasBlank := o.blank
		o.blank = c == ' ' || c == '\t' || c == '\r' || c == '\n'
		switch {
		case wasBlank && o.blank:
			o.run++
			copied += copy(out[copied:], text[pending:used])
			pending = used + 1
		case o.blank:
			o.run = 0
		case c == '"':
			o.inString, o.run = true, 0
		case c == '{' || c == '[':
			o.depth++
		case c == '}' || c == ']':
			o.depth--
			o.ended = o.depth == 0
		}
		used++
	}
	return used, copied + copy(out[copied:], text[pending:used])
}

// scanString follows a string to its closing quote or the end of text, and returns how many bytes that is.
func (o *objects) scanString(text []byte) (used int) {
	escaped := o.escaped
	for _, c := range text {
		used++
		if c == '"' && !escaped {
			o.inString = false
			break
		}
		escaped = c == '\\' && !escaped
	}
	o.escaped = escaped
	o.run += used
	return used
}
