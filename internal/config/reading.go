package config

import (
	"errors"
	"io/fs"
	"os"
	"strings"
)

// content is a file's data, or the error from reading it.
type content struct {
	data string
	err  error
}

func readContent(path string) content {
	data, err := os.ReadFile(path)
	return content{data: string(data), err: err}
}

// blank reports whether the file is empty or unreadable, as it is for a moment while it is being replaced.
func (c content) blank() bool { return c.err != nil || strings.TrimSpace(c.data) == "" }

func (c content) equal(other content) bool {
	return c.data == other.data && (c.err == nil) == (other.err == nil)
}

// input is a file that a setting refers to, such as a ca_file or ${file:PATH}.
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

// reading caches everything that one load reads from the disk, so that each file is read once. A load that starts from
// a copy of a reading does not see later edits of those files.
type reading struct {
	// path is the main file's path, as it was given.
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
