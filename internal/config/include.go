package config

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// CustomerFile is a file that the server's file includes. Its relative paths start from its own folder.
type CustomerFile struct {
	// CAFile is the default for the entries that have no ca_file.
	CAFile string                 `yaml:"ca_file"`
	Agents map[string]AgentAccess `yaml:"agents"`
	Repos  []Repo                 `yaml:"repos"`
}

// customer is an included file, as far as it could be read.
type customer struct {
	CustomerFile
	// name is the file's path. It is relative to the main file's folder if the file is inside that folder.
	name string
	// fault is why the file cannot be used, or nil.
	fault error
	// claims say which repositories belong to the file. unknown is true if the claims may be incomplete.
	claims  []claim
	unknown bool
	// completed is true once it has the claims and the agents that it had before it broke.
	completed bool
}

func (c *customer) fail(format string, args ...any) {
	c.fault = errors.Join(c.fault, fmt.Errorf("%s: %s", c.name, fmt.Sprintf(format, args...)))
}

// includePatterns checks the patterns under `include`. An invalid pattern is a mistake in the main file.
func (l loader) includePatterns(patterns []string) {
	for i, pattern := range patterns {
		l.require(item("include", i), pattern, "give a file or a glob, such as customers/*.yaml")
		l.glob(item("include", i), pattern)
	}
}

// customers reads the included files, in the order of the patterns and then of their names.
func (l loader) customers(s *Server) (customers []*customer) {
	seen := []string{s.File}
	for _, pattern := range s.Include {
		if _, listed := l.matched[pattern]; !listed {
			l.matched[pattern] = append(l.list(pattern), l.known(pattern)...)
		}
		if len(l.matched[pattern]) == 0 {
			s.Unmatched = append(s.Unmatched, pattern)
		}
		for _, path := range l.matched[pattern] {
			if !slices.Contains(seen, path) {
				seen = append(seen, path)
				customers = append(customers, l.customer(s, path))
			}
		}
	}
	return customers
}

// leftover matches the paths of hidden files, and of what editors and package managers leave behind.
var leftover = regexp.MustCompile(`(^|/)[.#]|(~|\.(bak|old|orig|rej|save|swp|tmp|dpkg-\w+|ucf-\w+|rpm\w+))$`)

// list returns the files that a pattern matches. It also returns a plain path that does not exist, and a folder that
// cannot be listed, so that each is later reported as a file that cannot be read.
func (f folder) list(pattern string) (paths []string) {
	if !IsGlob(pattern) {
		return []string{f.resolve(pattern)}
	}
	base, glob := doublestar.SplitPattern(pattern)
	base = f.resolve(base)
	names, err := doublestar.Glob(os.DirFS(base), glob, doublestar.WithFailOnIOErrors())
	if unlisted, failed := errors.AsType[*fs.PathError](err); failed {
		paths = append(paths, filepath.Join(base, unlisted.Path))
		names, _ = doublestar.Glob(os.DirFS(base), glob) // Without the option, only a bad pattern fails.
	}
	slices.Sort(names)
	for _, name := range names {
		path := filepath.Join(base, name)
		if info, err := os.Stat(path); !leftover.MatchString(name) && (err != nil || !info.IsDir()) {
			paths = append(paths, path)
		}
	}
	return paths
}

// known returns the files that a pattern matches among those whose text the loader already has. This finds drafts,
// which are not on disk.
func (l loader) known(pattern string) (paths []string) {
	base, glob := doublestar.SplitPattern(pattern)
	for _, path := range slices.Sorted(maps.Keys(l.texts)) {
		name, err := filepath.Rel(l.resolve(base), path)
		if err == nil && filepath.IsLocal(name) && matches(glob, name) {
			paths = append(paths, path)
		}
	}
	return paths
}

func (f folder) nameOf(path string) string {
	if name, err := filepath.Rel(string(f), path); err == nil && filepath.IsLocal(name) {
		return name
	}
	return path
}

// customer reads and checks one included file. Its mistakes go into the result's fault, and do not fail the load.
func (l loader) customer(s *Server, path string) *customer {
	c := &customer{name: l.nameOf(path)}
	s.Included = append(s.Included, path)
	text := l.text(path)
	if text.err != nil {
		c.fail("cannot be read (%v): check that it exists, and that planwarden's user may read it",
			cmp.Or(errors.Unwrap(text.err), text.err))
		c.unknown = true
		return c
	}
	own := loader{
		problems: newProblems(c.name), folder: folder(filepath.Dir(path)), reading: l.reading, needsValues: true,
	}
	decode([]byte(text.data), &c.CustomerFile, own.problems, own.expand)
	own.customerFile(&c.CustomerFile, s)
	s.Included = append(s.Included, own.included...)
	c.fault = own.err()
	c.claims, c.unknown = own.claims(c.Repos, text.data, s.Forges)
	return c
}

func (l loader) customerFile(file *CustomerFile, s *Server) {
	if len(file.Repos) == 0 {
		l.add("repos", `is missing or empty: list the customer's repositories, such as "- match: acme/**"`)
	}
	var certificates string
	file.CAFile, certificates = l.caCerts("ca_file", file.CAFile)
	l.agents(file.Agents)
	usable := map[string]AgentAccess{}
	maps.Copy(usable, s.Agents)
	maps.Copy(usable, file.Agents)
	for i := range file.Repos {
		key, repo := item("repos", i), &file.Repos[i]
		l.agentEntry(key, repo, usable)
		l.repo(key, repo, slices.Sorted(maps.Keys(s.Forges)))
		l.entryITop(key, repo, s.ITop)
		l.providers(key+".allow_providers", repo.AllowProviders)
		if repo.CAFile == "" {
			repo.CAFile, repo.CACerts = file.CAFile, certificates
		}
		l.passOnCACerts(key, repo)
	}
}

// Fault is an included file whose repositories are stopped.
type Fault struct {
	// File is as in Repo.File.
	File string
	// Reason has a line for each mistake, with its remedy. It holds no secret.
	Reason string
}

// Mistakes returns the lines of Reason.
func (f Fault) Mistakes() []string { return strings.Split(f.Reason, "\n") }

// include adds the customers' files to a server's checked configuration.
func (l loader) include(s *Server, before *previous) {
	customers := l.customers(s)
	s.Included = slices.Compact(slices.Sorted(slices.Values(s.Included)))
	for _, c := range customers {
		before.complete(c)
	}
	for i, c := range customers {
		checkAgainstMain(c, s.Agents)
		for _, other := range customers[:i] {
			before.resolveConflicts(other, c)
		}
	}
	s.origin.history = history{mainFile: {Claims: claimsOf(s.Repos)}}
	for _, c := range customers {
		before.complete(c) // A conflict may have stopped the file.
		s.add(c, before)
	}
	s.stopFormerClaims(before)
	for _, c := range customers {
		if c.unknown {
			s.stopCatchAlls(c.name)
		}
	}
}

// add gives the server a customer's entries or, if its file cannot be used, Broken ones in their place.
func (s *Server) add(c *customer, before *previous) {
	record := fileHistory{Claims: c.claims}
	if c.fault != nil {
		s.stopFile(c.name, c.fault.Error(), c.claims)
		record = before.whileBroken(c)
	} else {
		for _, repo := range c.Repos {
			repo.File = c.name
			s.Repos = append(s.Repos, repo)
		}
	}
	// The agent of a broken file stays connected, since it may be in the middle of an apply.
	for name, access := range c.Agents {
		if s.Agents == nil {
			s.Agents = map[string]AgentAccess{}
		}
		s.Agents[name] = cmp.Or(s.Agents[name], access)
	}
	record.Agents = slices.Sorted(maps.Keys(c.Agents))
	s.origin.history[c.name] = record
}

func (s *Server) stopFile(file, reason string, claims []claim) {
	s.Faults = append(s.Faults, Fault{File: file, Reason: reason})
	for _, c := range claims {
		s.Repos = append(s.Repos, c.brokenEntry(file, reason))
	}
}

// stopCatchAlls stops the entries that could take the repositories of a file whose claims are unknown.
func (s *Server) stopCatchAlls(file string) {
	fault := &s.Faults[slices.IndexFunc(s.Faults, func(f Fault) bool { return f.File == file })]
	firstStart := s.origin.history[file].NeverKnown
	var stopped []string
	for i, entry := range s.Repos {
		if entry.File != file && IsGlob(entry.Match) && (s.isCatchAll(entry) || firstStart && entry.File == mainFile) {
			stopped = append(stopped, entry.Match)
			s.Repos[i].Broken = cmp.Or(entry.Broken,
				fmt.Sprintf("it could take the repositories of %s, which cannot be used", file))
		}
	}
	if len(stopped) > 0 {
		fault.Reason += fmt.Sprintf("\n%s: does not show which repositories it has, "+
			"so these entries are stopped too: %s", file, strings.Join(stopped, ", "))
	}
}

// isCatchAll reports whether an entry is not limited to one group, or has another file's repositories within it.
func (s *Server) isCatchAll(entry Repo) bool {
	own := claimOf(entry)
	inAnyGroup := slices.ContainsFunc(alternatives(entry.Match), func(glob string) bool {
		return !strings.Contains(fixedStart(glob), "/")
	})
	return inAnyGroup || slices.ContainsFunc(s.Repos, func(other Repo) bool {
		return other.File != entry.File && own.covers(claimOf(other))
	})
}
