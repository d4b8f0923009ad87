package plan

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"regexp"
)

// objects finds the JSON objects that open a line of a text, and passes over
// the other lines, such as those that a CI wrapper prints. After each call of
// next it is a reader of one object, which enforces the limits.
type objects struct {
	text *bufio.Reader
	// passedText is set once a line that is not blank has been passed over.
	passedText bool

	// run is the length of the current string or run of blanks.
	depth, run                      int
	inString, escaped, blank, ended bool
}

var (
	// Before an object there may be a colour's reset.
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
				*o = objects{text: o.text, passedText: o.passedText}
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
		o.passedText = o.passedText || len(chunk) > 0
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

// Read gives each run of blanks as one, since a JSON decoder buffers them all.
func (o *objects) Read(p []byte) (n int, err error) {
	for n == 0 && len(p) > 0 {
		if o.ended {
			return 0, io.EOF
		}
		chunk, err := o.buffered()
		if err != nil {
			return 0, err
		}
		used := 0
		for ; used < len(chunk) && n < len(p) && !o.ended && o.depth <= maxDepth; used++ {
			if o.keeps(chunk[used]) {
				p[n] = chunk[used]
				n++
			}
		}
		if o.depth > maxDepth {
			return 0, errTooDeep
		} else if o.run > maxRunBytes {
			return 0, errLongRun
		}
		if _, err := o.text.Discard(used); err != nil {
			return 0, err
		}
	}
	return n, nil
}

// keeps follows one byte of JSON, and reports whether the decoder needs it.
func (o *objects) keeps(c byte) bool {
	if o.inString {
		o.run++
		o.inString, o.escaped = o.escaped || c != '"', !o.escaped && c == '\\'
		return true
	}
	wasBlank := o.blank
	if o.blank = false; wasBlank {
		o.run++
	} else {
		o.run = 0
	}
	switch c {
	case '"':
		o.inString, o.run = true, 0
	case '{', '[':
		o.depth++
	case '}', ']':
		o.depth--
		o.ended = o.depth == 0
	case ' ', '\t', '\r', '\n':
		o.blank = true
	}
	return !wasBlank || !o.blank
}
