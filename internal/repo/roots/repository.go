package roots

import (
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/planwarden/planwarden/internal/repo/standin"
	"github.com/planwarden/planwarden/internal/support/hclfile"
)

const (
	terraform  = "terraform"
	terragrunt = "terragrunt"
	lockFile   = ".terraform.lock.hcl"
	// maxLinks ends a loop of symbolic links.
	maxLinks      = 40
	maxPathLength = 1024
)

// caches are folders that tools fill with copies of configuration.
var caches = []string{
	".git", ".terraform", ".terragrunt-cache", ".terragrunt-stack", ".terraspace-cache", "node_modules",
}

// repository reads each file and module of a tree once.
type repository struct {
	fsys    fs.FS
	options Options
	// reserve is the fuel that all roots share. doubtsReserve is the same for traceDoubts.
	reserve, doubtsReserve int
	// index is nil until indexTree is called.
	index *index
	// standIns describes the content that a checkout may lack. In a working copy, only empty submodules are known.
	standIns standin.Report
	// downloaded maps the key of each module that init has downloaded to its folder. It is nil during discovery.
	downloaded map[string]string

	files     map[fileKey]*file
	modules   map[moduleKey]*module
	contents  map[string]value
	documents map[string]value
	generated map[fileKey]*file
	// pins holds the pins of each folder.
	pins map[string][]Pin
}

func newRepository(fsys fs.FS, options Options) *repository {
	return &repository{
		fsys: fsys, options: options, reserve: fuelReserve, doubtsReserve: fuelReserve,
		files: map[fileKey]*file{}, modules: map[moduleKey]*module{}, generated: map[fileKey]*file{},
		contents: map[string]value{}, documents: map[string]value{}, pins: map[string][]Pin{},
	}
}

// index lists the paths of a tree, except those in caches. Each Root keeps it in memory, so it holds only names.
type index struct {
	// files includes links and submodules.
	files, links listing
	submodules   map[string]bool
	// roots includes ignored roots, because their files still belong to them.
	roots   map[string]bool
	ignores func(name string) bool
}

func (r *repository) indexTree() *index {
	if r.index != nil {
		return r.index
	}
	x := &index{submodules: map[string]bool{}, roots: map[string]bool{}}
	tree, isCommit := r.fsys.(commitTree)
	r.standIns = standin.Report{Missing: map[string]string{}}
	if isCommit {
		r.standIns = tree.StandIns()
	}
	var walk func(dir string)
	walk = func(dir string) {
		entries, _ := fs.ReadDir(r.fsys, dir) // An unreadable folder must not stop the walk.
		isEmpty := len(entries) == 0 && dir != "."
		if isEmpty || r.standIns.Submodules[dir] {
			x.submodules[dir] = true
			x.files.add(dir)
		}
		if isEmpty && !isCommit {
			r.standIns.Missing[dir] = notCheckedOut
		}
		for _, entry := range entries {
			switch name := path.Join(dir, entry.Name()); {
			case slices.Contains(caches, entry.Name()):
				if entry.Name() == ".git" && dir != "." {
					x.submodules[dir] = true
				}
			case entry.IsDir():
				walk(name)
			case entry.Type()&fs.ModeSymlink != 0:
				x.links.add(name)
				fallthrough
			default:
				x.files.add(name)
			}
		}
	}
	walk(".")
	slices.Sort(x.files.all)
	slices.Sort(x.links.all)
	r.index = x
	return x
}

// commitTree is the tree of a commit. It knows the files for which Git holds only a stand-in.
type commitTree interface {
	StandIns() standin.Report
}

// listing holds paths, and finds those in a folder without a scan of all paths.
type listing struct {
	all   []string
	byDir map[string][]string
}

func (l *listing) add(name string) {
	if l.byDir == nil {
		l.byDir = map[string][]string{}
	}
	l.all = append(l.all, name)
	l.byDir[path.Dir(name)] = append(l.byDir[path.Dir(name)], name)
}

func (l *listing) has(name string) bool {
	_, found := slices.BinarySearch(l.all, name)
	return found
}

// under returns the paths at any depth below dir.
func (l *listing) under(dir string) []string {
	if dir == "." {
		return l.all
	}
	from, _ := slices.BinarySearch(l.all, dir+"/")
	to, _ := slices.BinarySearch(l.all, dir+string('/'+1))
	return l.all[from:to]
}

// list returns the paths of the files in dir, in order.
func (r *repository) list(dir string) []string {
	if r.index != nil {
		return r.index.files.byDir[dir]
	}
	return hclfile.List(r.fsys, dir)
}

// exists reports whether there is a file or a folder at a resolved path.
func (r *repository) exists(name string) bool {
	if r.index != nil {
		return name != "" && (r.index.files.has(name) || len(r.index.files.under(name)) > 0)
	}
	_, err := fs.Stat(r.fsys, name)
	return err == nil
}

// resolve follows a path through symbolic links, as the kernel would. It returns the final path, or "" if that is
// outside the repository. via lists the links and submodules on the way.
func (r *repository) resolve(at place) (resolved string, via []string) {
	if len(at.rel) > maxPathLength || at.rel == "" && at.dir == "." {
		return "", nil
	}
	dir := at.dir
	for rest := strings.Split(at.rel, "/"); len(rest) > 0; {
		next := path.Join(dir, rest[0])
		rest = rest[1:]
		if next == ".." || strings.HasPrefix(next, "../") || len(next) > maxPathLength {
			return "", via
		}
		if r.index != nil && r.index.submodules[next] && next != dir {
			via = append(via, next)
		}
		target, ok := r.readLink(next)
		if !ok {
			dir = next
			continue
		}
		via = append(via, next)
		if len(via) > maxLinks || path.IsAbs(target) || len(target) > maxPathLength {
			return "", via
		}
		rest = slices.Concat(strings.Split(target, "/"), rest)
	}
	return dir, via
}

func (r *repository) readLink(name string) (string, bool) {
	if r.index != nil && !r.index.links.has(name) {
		return "", false
	}
	target, err := fs.ReadLink(r.fsys, name)
	return target, err == nil
}

func hasSuffix(name string, suffixes ...string) bool {
	return slices.ContainsFunc(suffixes, func(suffix string) bool { return strings.HasSuffix(name, suffix) })
}

// inside returns name relative to dir, if name is dir or is below it.
func inside(dir, name string) (rel string, ok bool) {
	switch dir {
	case name:
		return ".", true
	case ".":
		return name, true
	}
	rest, ok := strings.CutPrefix(name, dir)
	if !ok {
		return "", false
	}
	return strings.CutPrefix(rest, "/")
}

// hasFolderNamed reports whether any folder in the path dir has one of these names.
func hasFolderNamed(dir string, names ...string) bool {
	return slices.ContainsFunc(strings.Split(dir, "/"), func(part string) bool { return slices.Contains(names, part) })
}
