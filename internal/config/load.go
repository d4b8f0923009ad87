package config

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"net"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"
)

const (
	defaultListen  = "127.0.0.1:4141"
	defaultDataDir = "planwarden-data"
	minLease       = 2 * time.Second
)

var (
	forgeName  = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._-]*$`)
	publicURLs = map[string]string{GitLab: "https://gitlab.com", GitHub: "https://github.com"}
)

// Load reads the server's configuration. Its error joins an *Error for each mistake in that file.
// A mistake in an included file is no error: it is listed in Faults.
func Load(path string) (*Server, error) {
	server, err := loadServer(newReading(path), nil)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%w; write one with `planwarden setup`, or name it with --config", err)
	}
	return server, err
}

// LoadDraft is like Load, but takes the text of some files from drafts instead of the disk. The main file's key in
// drafts is path. The key of an included file, which need not exist yet, is its absolute path.
func LoadDraft(path string, drafts map[string]string) (*Server, error) {
	r := newReading(path)
	for file, text := range drafts {
		r.texts[file] = content{data: text}
	}
	return loadServer(r, nil)
}

// loadServer reads the server's configuration. If before is nil, it reads the history from data_dir.
func loadServer(r *reading, before *previous) (*Server, error) {
	server, l, err := decodeServer(r)
	if err != nil {
		return nil, err
	}
	if err := l.refuseAgentsFile(server); err != nil {
		return nil, err
	}
	l.server(server)
	if err := l.err(); err != nil {
		return nil, err
	}
	if before == nil {
		before = &previous{history: readHistory(server.DataDir)}
	}
	server.origin = &origin{reading: r}
	l.include(server, before)
	return server, nil
}

// decodeServer reads the server's file without checking its values. The loader has the mistakes found so far.
func decodeServer(r *reading) (*Server, loader, error) {
	text := r.text(r.path)
	if text.err != nil {
		return nil, loader{}, fmt.Errorf("read the configuration: %w", text.err)
	}
	file, err := filepath.Abs(r.path)
	if err != nil {
		return nil, loader{}, fmt.Errorf("find the configuration's folder: %w", err)
	}
	server := &Server{File: file}
	l := loader{problems: newProblems(r.path), folder: folder(filepath.Dir(file)), reading: r}
	decode([]byte(text.data), server, l.problems, l.expand)
	return server, l, nil
}

func (s *Server) setDefaults() {
	s.Poll = 5 * time.Minute
	s.Lease = 30 * time.Second
	s.MaxPlanAge = 24 * time.Hour
	s.ParallelPlans = 8
	s.WarmCheckouts = 64
	s.Limits = DefaultLimits
}

func (r *Repo) setDefaults() {
	r.Approvals = 1
	r.PlanDrafts = true
}

// loader validates a decoded configuration file, and fills in its defaults. Each method handles the section that it is
// named after.
type loader struct {
	*problems
	folder
	*reading
	// needsValues makes an empty ${file:…} a mistake.
	needsValues bool
}

func (l loader) server(s *Server) {
	s.Listen = cmp.Or(s.Listen, defaultListen)
	if _, port, err := net.SplitHostPort(s.Listen); err != nil || !isPort(port) {
		l.add("listen", "expected HOST:PORT, such as %s, or :4141 for every address", defaultListen)
	}
	if s.PublicURL != "" {
		s.PublicURL = l.site("public_url", s.PublicURL)
	}
	s.DataDir = l.resolve(cmp.Or(s.DataDir, defaultDataDir))
	l.executor(s)
	if len(s.Forges) == 0 {
		l.add("forges", "is missing or empty: name a forge, such as gitlab, with its url and token")
	}
	for name, forge := range s.Forges {
		s.Forges[name] = l.forge(name, forge)
	}
	l.agents(s.Agents)
	for i := range s.Repos {
		l.agentEntry(item("repos", i), &s.Repos[i], s.Agents)
		l.repo(item("repos", i), &s.Repos[i], slices.Sorted(maps.Keys(s.Forges)))
	}
	l.itop("itop", s.ITop)
	for i := range s.Repos {
		l.entryITop(item("repos", i), &s.Repos[i], s.ITop)
		l.passOnCACerts(item("repos", i), &s.Repos[i])
	}
	l.includePatterns(s.Include)
	l.chats("chat", s.Chat)
	l.drift("drift", s.Drift)
	l.access(s)
	l.sandbox(s)
}

// executor checks the keys that an agent's file has too.
func (l loader) executor(s *Server) {
	s.CAFile, s.CACerts = l.caCerts("ca_file", s.CAFile)
	l.store(s)
	l.scheduling(s)
	l.limits(s.Limits)
	l.log(&s.Log)
	for i := range s.Engines {
		l.engine(item("engines", i), &s.Engines[i])
	}
	l.downloads(s.EngineDownloads)
	if len(s.Repos) == 0 && len(s.Include) == 0 {
		l.add("repos", `is missing or empty: list the repositories to serve, such as "- match: infra/**"`)
	}
	l.proxmox("proxmox", s.Proxmox)
}

func (l loader) scheduling(s *Server) {
	if s.Poll <= 0 {
		l.add("poll", "must be longer than 0s")
	}
	if s.Lease < minLease {
		l.add("lease", "must be %s or longer", minLease)
	}
	if s.MaxPlanAge <= 0 {
		l.add("max_plan_age", "must be longer than 0s")
	}
	if s.ParallelPlans < 1 {
		l.add("parallel_plans", "must be 1 or more")
	}
	if s.WarmCheckouts < 0 {
		l.add("warm_checkouts", "must be 0 or more")
	}
}

func (l loader) forge(name string, f Forge) Forge {
	key := child("forges", keyName(name))
	kinds := []string{GitLab, GitHub, Gitea}
	if !forgeName.MatchString(name) {
		l.add(key, "the name is part of /webhooks/NAME: use letters, digits, dots, dashes and underscores")
	}
	if f.Kind == "" && !slices.Contains(kinds, name) {
		near, _ := nearest(name, kinds)
		l.add(key+".kind", "is required unless the forge is named gitlab, github or gitea; the nearest is %q", near)
	} else {
		f.Kind = cmp.Or(f.Kind, name)
		l.oneOf(key+".kind", f.Kind, kinds...)
	}
	f.URL = cmp.Or(f.URL, publicURLs[f.Kind])
	if f.URL != "" || f.Kind == Gitea {
		f.URL = l.site(key+".url", f.URL)
	}
	if f.App != nil {
		l.app(key, f)
	} else {
		l.require(key+".token", f.Token, "give the access token of the bot's account")
	}
	f.Token = l.token(key+".token", f.Token)
	return f
}

func (l loader) app(key string, f Forge) {
	switch {
	case f.Kind != GitHub:
		l.add(key+".app", "only GitHub has Apps: give a token")
	case f.Token != "":
		l.add(key+".app", "give either token or app")
	case f.App.ID < 1:
		l.add(key+".app.id", "expected the App ID from the App's settings page")
	case !strings.Contains(f.App.PrivateKey, "PRIVATE KEY-----") && !l.unreadable[key+".app.private_key"]:
		l.add(key+".app.private_key", "expected the key in PEM form: write ${file:PATH}")
	}
}

// workflow checks who may apply, and how a merge request is labelled and merged.
func (l loader) workflow(key string, r *Repo) {
	if r.Appliers != nil && r.Appliers.Empty() {
		l.add(key+".appliers", "names nobody: list users or groups, "+
			"or remove it to let every user with write access apply")
	}
	if r.Emergency != nil && r.Emergency.Empty() {
		l.add(key+".emergency", "names nobody: list users or groups, or remove it")
	}
	if r.MergeAfterApply && r.ApplyAfterMerge {
		l.add(key+".apply_after_merge", "choose one of merge_after_apply and apply_after_merge")
	}
	if strings.Contains(r.DestroyLabel, ",") {
		l.add(key+".destroy_label", "is one label, and must not contain a comma")
	}
}

func (l loader) repo(key string, r *Repo, forges []string) {
	l.require(key+".match", r.Match, "give a repository's path or a glob, such as infra/**")
	if strings.Contains(r.Match, ":") {
		l.add(key+".match", "expected a path without the Git host's address, such as infra/prod")
	}
	r.Match = strings.Trim(r.Match, "/")
	l.glob(key+".match", r.Match)
	if r.Forge != "" && len(forges) > 0 {
		l.oneOf(key+".forge", r.Forge, forges...)
	}
	if r.Approvals < 0 {
		l.add(key+".approvals", "must be 0 or more")
	}
	for i, glob := range r.Branches {
		l.glob(item(key+".branches", i), glob)
	}
	l.workflow(key, r)
	l.operatorPolicy(key, r)
	r.CAFile, r.CACerts = l.caCerts(key+".ca_file", r.CAFile)
	r.StateToken = l.token(key+".state_token", r.StateToken)
	r.StateReadToken = l.token(key+".state_read_token", r.StateReadToken)
	l.env(key+".env", r.Env)
	l.env(key+".apply_env", r.ApplyEnv)
	r.Files = l.files(key+".files", r.Files)
	l.execution(key, r)
	l.chats(key+".chat", r.Chat)
	l.proxmox(key+".proxmox", r.Proxmox)
	l.drift(key+".drift", r.Drift)
	l.timing(key, r)
	for i := range r.Roots {
		l.rootSettings(item(key+".roots", i), r, &r.Roots[i])
	}
}

func (l loader) env(key string, variables map[string]string) {
	for name, value := range variables {
		if name == "" || strings.ContainsAny(name, "= \t\n\x00") {
			l.add(child(key, keyName(name)), `is not a variable's name: write "NAME: value"`)
		} else if strings.ContainsRune(value, 0) {
			l.add(child(key, keyName(name)), "contains a NUL byte, which is not allowed: pass binary data under files")
		}
	}
}

func (l loader) files(key string, files map[string]string) map[string]string {
	if files == nil {
		return nil
	}
	resolved := map[string]string{}
	for target, source := range files {
		at := child(key, keyName(target))
		rest, inHome := strings.CutPrefix(target, "~/")
		clean := path.Clean(rest)
		if !filepath.IsLocal(clean) || clean == "." || !inHome && strings.HasPrefix(clean, "~") {
			l.add(at, `must be "~/PATH" for the home folder of a plan or apply, or a path within the repository`)
		}
		if inHome {
			clean = "~/" + clean
		}
		resolved[clean] = l.existingFile(at, source)
	}
	return resolved
}

// noFile does not quote the value, in case it is a secret file's contents instead of its path.
const noFile = "is not a file that can be read; a relative path starts from %s"

func (l loader) existingFile(key, path string) string {
	path = l.resolve(path)
	if l.input(input{path: path, presence: true}).err != nil {
		l.add(key, noFile, l.folder)
	}
	return path
}
