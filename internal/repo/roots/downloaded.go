package roots

import (
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/planwarden/planwarden/internal/support/hclfile"
)

// downloadFolder is where the engine keeps downloaded modules. The index of a tree never includes it.
const downloadFolder = ".terraform/modules"

// LacksWithModules is like Root.Lacks, but also follows the remote modules that init has downloaded. modules maps each
// module's key, such as "net.vm", to its folder. The key "" is a unit's terraform.source.
func (o Options) LacksWithModules(fsys fs.FS, root Root, modules map[string]fs.FS, missing map[string]string) string {
	r := newRepository(fsys, o)
	r.indexTree().ignores = func(string) bool { return false }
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

// addCode adds the configuration files at the top of folder to the repository, as if they were in dir.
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
