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
	run   int
	state scanState
	ended bool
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
		used, n = o.scan(chunk[:min(len(chunk), len(p))], p)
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

// scanState says where in JSON text the last byte was.
type scanState uint8

const (
	outside scanState = iota
	atBlank
	atRepeatedBlank
	inString
	atBackslash
	scanStates
)

// scanStep is what one byte does in a scanState.
type scanStep struct {
	next scanState
	// nesting is added to the depth. keepRun is a mask for the length of the run: all ones, or 0 for a new run.
	nesting, keepRun int8
}

// scanSteps is a table, because branches on every byte of a large plan take twice as long.
var scanSteps = func() (steps [scanStates][256]scanStep) {
	for state := range scanStates {
		for c := range 256 {
			steps[state][c] = stepFor(state, byte(c))
		}
	}
	return steps
}()

func stepFor(state scanState, c byte) scanStep {
	const keep = -1
	blank := c == ' ' || c == '\t' || c == '\r' || c == '\n'
	switch {
	case state == inString && c == '"':
		return scanStep{next: outside, keepRun: keep}
	case state == inString && c == '\\':
		return scanStep{next: atBackslash, keepRun: keep}
	case state == inString || state == atBackslash:
		return scanStep{next: inString, keepRun: keep}
	case blank && state != outside:
		return scanStep{next: atRepeatedBlank, keepRun: keep}
	case blank:
		return scanStep{next: atBlank}
	case c == '"':
		return scanStep{next: inString}
	case c == '{' || c == '[':
		return scanStep{nesting: 1}
	case c == '}' || c == ']':
		return scanStep{nesting: -1}
	}
	return scanStep{}
}

// scan follows JSON text until it ends, its object ends or it nests too deep.
// It copies what the decoder needs to out, which must be as long as text.
func (o *objects) scan(text, out []byte) (used, copied int) {
	state, depth, run := o.state, o.depth, o.run
	// text[pending:used] is still to be copied.
	pending := 0
	for _, c := range text {
		step := scanSteps[state][c]
		state = step.next
		depth += int(step.nesting)
		run = (run + 1) & int(step.keepRun)
		used++
		if state == atRepeatedBlank {
			copied += copy(out[copied:], text[pending:used-1])
			pending = used
		}
		if depth == 0 || depth > maxDepth {
			break
		}
	}
	o.state, o.depth, o.run = state, depth, run
	o.ended = depth == 0
	return used, copied + copy(out[copied:], text[pending:used])
}
