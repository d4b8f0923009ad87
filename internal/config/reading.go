package config

import (
	"errors"
	"io/fs"
	"os"
	"strings"
)

// content is what a file held, or why it could not be read.
type content struct {
	data string
	err  error
}

func readContent(path string) content {
	data, err := os.ReadFile(path)
	return content{data: string(data), err: err}
}

// blank reports whether there is no value, as for a moment while a file is being replaced.
func (c content) blank() bool { return c.err != nil || strings.TrimSpace(c.data) == "" }

func (c content) equal(other content) bool {
	return c.data == other.data && (c.err == nil) == (other.err == nil)
}

// input is a file that a value names.
type input struct {
	path string
	// presence is true when the configuration depends only on whether the file is there.
	presence bool
}

func (in input) read() content {
	if !in.presence {
		return readContent(in.path)
	}
	if info, err := os.Stat(in.path); err != nil || info.IsDir() {
		return content{err: fs.ErrNotExist}
	}
	return content{data: "present"}
}

// rereadable is false for a pipe or a device, which may block or give its value only once.
func (in input) rereadable() bool {
	info, err := os.Stat(in.path)
	return errors.Is(err, fs.ErrNotExist) || err == nil && info.Mode().IsRegular()
}

// reading is all that one load has taken from the disk. It reads each file once.
// A load that starts from a copy of it sees none of the edits that were made since.
type reading struct {
	// path is the main file's, as it was given.
	path string
	// texts has the main file and the included ones, and matched the files of each pattern under `include`.
	texts   map[string]content
	matched map[string][]string
	inputs  map[input]content
}

func newReading(path string) *reading {
	return &reading{
		path: path, texts: map[string]content{}, matched: map[string][]string{}, inputs: map[input]content{},
	}
}

func (r *reading) text(path string) content {
	if _, read := r.texts[path]; !read {
		r.texts[path] = readContent(path)
	}
	return r.texts[path]
}

func (r *reading) input(in input) content {
	if _, read := r.inputs[in]; !read {
		r.inputs[in] = in.read()
	}
	return r.inputs[in]
}
