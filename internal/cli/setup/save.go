package setup

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/planwarden/planwarden/internal/config"
	"github.com/planwarden/planwarden/internal/support/textfile"
)

// draft is a file of the configuration, while setup edits it.
type draft struct {
	document
	// saved is its text without the edits that are still to be written.
	saved string
}

// documentAt returns the text of the main file or of a customer's. A new file has only a header.
func (s *session) documentAt(path string) *document {
	if s.drafts[path] == nil {
		data, err := os.ReadFile(path)
		if errors.Is(err, fs.ErrNotExist) {
			err = nil
		}
		empty := customerHeader
		if path == s.File {
			empty = header
		}
		text := cmp.Or(string(textfile.ToUTF8(data)), empty)
		s.drafts[path] = &draft{document: document{text: text, err: err}, saved: text}
	}
	return &s.drafts[path].document
}

// secretReference returns the value by which the file at a path refers to one of setup's secrets.
func (s *session) secretReference(from, secret string) string {
	path := filepath.Join(secretsDir, secret)
	if from != s.File {
		path, _ = filepath.Rel(filepath.Dir(from), filepath.Join(s.dir, path)) // Both are absolute.
	}
	return scalar("${file:" + path + "}")
}

// save writes the secrets. Then it writes the edited files, if they are valid, and returns their names.
func (s *session) save(secrets map[string]string) (edited []string, err error) {
	texts := map[string]string{}
	for path, d := range s.drafts {
		if d.err != nil {
			return nil, fmt.Errorf("%s: %w", s.shown(path), d.err)
		}
		texts[path] = d.text
	}
	main := accessOf(s.File, private)
	if err := main.writeSecrets(filepath.Join(s.dir, secretsDir), secrets); err != nil {
		return nil, err
	}
	s.after, err = config.LoadDraft(s.File, texts)
	if err == nil {
		err = s.newFault()
	}
	if err != nil {
		return nil, fmt.Errorf("%s is left as it was, since setup's edit would not load: %w", s.shown(s.target), err)
	}
	s.hide(s.after.Secrets()...)
	for _, path := range slices.Sorted(maps.Keys(s.drafts)) {
		if d := s.drafts[path]; d.text != d.saved {
			if err := main.replace(path, d.text); err != nil {
				return nil, err
			}
			d.saved = d.text
			edited = append(edited, s.shown(path))
		}
	}
	return edited, nil
}

// newFault returns an error if the edits would make a customer's file invalid.
func (s *session) newFault() error {
	for _, fault := range s.after.Faults {
		if !slices.ContainsFunc(s.before.Faults, func(old config.Fault) bool { return old.File == fault.File }) {
			return errors.New(fault.Reason)
		}
	}
	return nil
}

// setInEntry gives an entry of cfg.Repos a field, in the file that has the entry.
func (s *session) setInEntry(cfg *config.Server, i int, f field) {
	file := cfg.Repos[i].File
	first := slices.IndexFunc(cfg.Repos, func(entry config.Repo) bool { return entry.File == file })
	s.documentAt(s.pathOf(file)).set(f, key("repos"), index(i-first))
}
