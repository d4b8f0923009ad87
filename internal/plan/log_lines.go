package plan

import "bytes"

// maxLine bounds one line of a log.
const maxLine = 8 << 20

// These stand in for a line over maxLine. Showing its start could show half a secret.
var (
	longLine  = []byte(`{"@level":"warn","@message":"(a line of over 8 MiB is left out)"}` + "\n")
	longError = []byte(`{"@level":"error","@message":"An error of over 8 MiB is left out"}` + "\n")
)

// lineWriter is an io.Writer that passes each complete line, with its newline, to handle.
// The line is valid only during the call.
type lineWriter struct {
	handle func(line []byte)
	// unfinished is the line that has no newline yet. It keeps at most maxLine+1 bytes.
	unfinished []byte
}

func (w *lineWriter) Write(data []byte) (int, error) {
	for piece := range bytes.Lines(data) {
		room := maxLine + 1 - len(w.unfinished)
		w.unfinished = append(w.unfinished, piece[:min(len(piece), room)]...)
		if piece[len(piece)-1] == '\n' {
			w.flush()
		}
	}
	return len(data), nil
}

// flush passes on the current line, whether or not it has ended.
func (w *lineWriter) flush() {
	switch {
	case len(w.unfinished) <= maxLine:
		w.handle(w.unfinished)
	case bytes.Contains(w.unfinished, []byte(`{"@level":"error"`)):
		w.handle(longError)
	default:
		w.handle(longLine)
	}
	w.unfinished = w.unfinished[:0]
}
