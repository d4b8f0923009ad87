package roots

import (
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/planwarden/planwarden/internal/support/hclfile"
)

// downloadFolder is where the engine keeps downloaded modules. No tree's index has that folder.
const downloadFolder = ".terraform/modules"

// LacksWithModules is Root.Lacks, once init has shown the code of the root's remote modules.
// modules has each one's folder by its key, such as "net.vm". The key "" is for a unit's terraform.source.
func (o Options) LacksWithModules(fsys fs.FS, root Root, modules map[string]fs.FS, missing map[string]string) string {
	r := newRepository(fsys, o)
	r.survey().ignores = func(string) bool { return false }
	r.downloaded = map[string]string{}
	for key, folder := range modules {
		dir := path.Join(root.Path, downloadFolder, strings.ReplaceAll(key, "/", "_"))
		if key == "" {
			dir = path.Join(root.Path, downloadFolder, ".source")
		}
		r.downloaded[key] = dir
		r.addCode(dir, folder)
	}
	slices.Sort(r.index.files.all)

	root.Declined, root.DependsOn = "", nil
	t := r.newTracer(root)
	if root.Engine == terragrunt {
		t.unitRoot()
	} else {
		t.plainRoot()
	}
	return t.finish().Lacks(missing)
}

// addCode makes the configuration at the top of a folder appear in dir.
func (r *repository) addCode(dir string, folder fs.FS) {
	source := newRepository(folder, Options{})
	for _, name := range source.list(".") {
		if hclfile.IsConfiguration(name) {
			shown := path.Join(dir, name)
			r.index.files.add(shown)
			r.files[fileKey{shown, grammarOf(name)}] = source.parse(name)
		}
	}
}

// downloadedSource returns the relative path to the downloaded code of the call that is being traced.
// For a call within the repository, or when nothing was downloaded, it returns the call's own source.
func (t *tracer) downloadedSource(s scope, source string) string {
	if len(t.repo.downloaded) == 0 || source != "" && !strings.Contains(s.module.dir, downloadFolder) {
		return source
	}
	if dir := t.repo.downloaded[strings.Join(t.callNames, ".")]; dir != "" {
		return "./" + relative(s.module.dir, dir)
	}
	return source
}
