package config

import (
	"bytes"
	"cmp"
	"io/fs"
	"path"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/hashicorp/go-version"
	"go.yaml.in/yaml/v4"

	"github.com/planwarden/planwarden/internal/support/hclfile"
)

// AtlantisFile is the name of a repository's configuration for Atlantis.
const AtlantisFile = "atlantis.yaml"

const (
	defaultWorkspace = "default"
	terragruntFile   = "terragrunt.hcl"
)

var (
	atlantisName = regexp.MustCompile(`^[A-Za-z0-9_.~][A-Za-z0-9._~/-]*$`)
	starsInName  = regexp.MustCompile(`\*\*([^/*])`)
)

// ignored is a setting that Atlantis accepts and planwarden ignores.
type ignored = *yaml.Node

// atlantisConfig follows server/core/config/raw in https://github.com/runatlantis/atlantis.
type atlantisConfig struct {
	Version      int                         `yaml:"version"`
	Projects     []atlantisProject           `yaml:"projects"`
	Workflows    map[string]atlantisWorkflow `yaml:"workflows"`
	Autodiscover struct {
		Mode        string   `yaml:"mode"`
		IgnorePaths []string `yaml:"ignore_paths"`
	} `yaml:"autodiscover"`

	AbortOnExecutionOrderFail ignored `yaml:"abort_on_execution_order_fail"`
	AllowedRegexpPrefixes     ignored `yaml:"allowed_regexp_prefixes"`
	Automerge                 ignored `yaml:"automerge"`
	DeleteSourceBranchOnMerge ignored `yaml:"delete_source_branch_on_merge"`
	EmojiReaction             ignored `yaml:"emoji_reaction"`
	ParallelApply             ignored `yaml:"parallel_apply"`
	ParallelPlan              ignored `yaml:"parallel_plan"`
	Policies                  ignored `yaml:"policies"`
	RepoLocks                 ignored `yaml:"repo_locks"`
	SilencePRComments         ignored `yaml:"silence_pr_comments"`
}

type atlantisProject struct {
	Name         string   `yaml:"name"`
	Dir          string   `yaml:"dir"`
	Workspace    string   `yaml:"workspace"`
	Workflow     string   `yaml:"workflow"`
	Branch       string   `yaml:"branch"`
	Distribution string   `yaml:"terraform_distribution"`
	Version      string   `yaml:"terraform_version"`
	DependsOn    []string `yaml:"depends_on"`
	OrderGroup   int      `yaml:"execution_order_group"`
	Autoplan     struct {
		Enabled      *bool    `yaml:"enabled"`
		WhenModified []string `yaml:"when_modified"`
	} `yaml:"autoplan"`

	ApplyRequirements         ignored `yaml:"apply_requirements"`
	CustomPolicyCheck         ignored `yaml:"custom_policy_check"`
	DeleteSourceBranchOnMerge ignored `yaml:"delete_source_branch_on_merge"`
	ImportRequirements        ignored `yaml:"import_requirements"`
	PlanRequirements          ignored `yaml:"plan_requirements"`
	PolicyCheck               ignored `yaml:"policy_check"`
	RepoLocking               ignored `yaml:"repo_locking"`
	RepoLocks                 ignored `yaml:"repo_locks"`
	SilencePRComments         ignored `yaml:"silence_pr_comments"`

	// key is the project's path in the file, such as "projects[0]".
	key string
}

// atlantisReader turns an atlantis.yaml into a Project.
type atlantisReader struct {
	decoder
	repo fs.FS
	// workflows are those that the file defines, by name.
	workflows map[string]workflow
}

func parseAtlantis(data []byte, repo fs.FS) (Project, error) {
	r := &atlantisReader{decoder: decoder{problems: newProblems(AtlantisFile)}, repo: repo}
	var file atlantisConfig
	r.value(parse(data, r.problems), reflect.ValueOf(&file).Elem(), "")
	if len(r.found) == 0 && file.Version != 2 && file.Version != 3 {
		r.add("version", "must be 2 or 3: write `version: 3`")
	}
	r.readWorkflows(file.Workflows)

	project := Project{FromAtlantis: true, Undiscovered: r.undiscovered(file)}
	folders := configurationFolders(repo)
	projects := r.expand(file.Projects, folders)
	r.name(projects)
	listed := map[string]bool{}
	for _, p := range projects {
		project.Roots = append(project.Roots, r.root(p))
		listed[p.Dir] = true
	}
	for _, dir := range folders {
		if file := r.workspaceVarFile(dir, ""); !listed[dir] && file != nil && !project.LeavesOut(dir) {
			project.Roots = append(project.Roots, Root{Path: dir, VarFiles: file, Implied: true})
		}
	}
	if err := r.err(); err != nil {
		return Project{}, err
	}
	return project, nil
}

// undiscovered returns globs for the folders in which Atlantis does not autodiscover projects.
func (r *atlantisReader) undiscovered(file atlantisConfig) []string {
	mode := cmp.Or(file.Autodiscover.Mode, "auto")
	r.oneOf("autodiscover.mode", mode, "auto", "enabled", "disabled")
	for i, glob := range file.Autodiscover.IgnorePaths {
		r.repoGlob(item("autodiscover.ignore_paths", i), ".", glob)
	}
	if mode == "disabled" || mode == "auto" && len(file.Projects) > 0 {
		return []string{"**"}
	}
	return file.Autodiscover.IgnorePaths
}

// configurationFolders lists the folders that contain OpenTofu, Terraform or Terragrunt files.
func configurationFolders(repo fs.FS) (dirs []string) {
	_ = fs.WalkDir(repo, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil {
			return nil //nolint:nilerr // An unreadable folder is skipped, as in discovery.
		}
		if entry.IsDir() && slices.Contains([]string{".git", ".terraform", ".terragrunt-cache"}, entry.Name()) {
			return fs.SkipDir
		}
		if !entry.IsDir() && (hclfile.IsConfiguration(name) || entry.Name() == terragruntFile) {
			dirs = append(dirs, path.Dir(name))
		}
		return nil
	})
	slices.Sort(dirs)
	return slices.Compact(dirs)
}

// expand checks each project's folder, and makes a project of each folder that a glob matches.
func (r *atlantisReader) expand(projects []atlantisProject, folders []string) (all []atlantisProject) {
	for i, p := range projects {
		p.key = item("projects", i)
		if p.Dir != "" {
			p.Dir = path.Clean("./" + p.Dir)
		}
		before := len(r.found)
		r.repoGlob(p.key+".dir", ".", p.Dir)
		switch {
		case len(r.found) > before || p.Dir == "":
		case !IsGlob(p.Dir):
			all = append(all, p)
		case p.Name != "":
			r.add(p.key+".name",
				"would name every project that the glob matches: remove it, or give one folder as the dir")
		default:
			glob := p.Dir
			for _, p.Dir = range folders {
				if matchesFolder(glob, p.Dir) {
					all = append(all, p)
				}
			}
		}
	}
	return all
}

// name gives DIR@WORKSPACE to each unnamed project that shares its folder, and checks all names.
func (r *atlantisReader) name(projects []atlantisProject) {
	inFolder := map[string]int{}
	for _, p := range projects {
		inFolder[p.Dir]++
	}
	owners := map[string]string{}
	for i := range projects {
		p := &projects[i]
		if inFolder[p.Dir] > 1 {
			p.Workspace = cmp.Or(p.Workspace, defaultWorkspace)
		}
		switch {
		case p.Name != "":
			p.Name = path.Clean(p.Name)
			if !atlantisName.MatchString(p.Name) {
				r.add(p.key+".name", "expected ASCII letters, digits and any of . _ - ~ /, not starting with - or /")
			}
		case inFolder[p.Dir] > 1:
			p.Name = p.Dir + "@" + p.Workspace
		}
		name := cmp.Or(p.Name, p.Dir)
		if owner, taken := owners[name]; taken {
			r.add(p.key, "is called %s, like %s: give each project its own `name`", name, owner)
		}
		owners[name] = p.key
	}
}

func (r *atlantisReader) root(p atlantisProject) Root {
	root := Root{
		Name: p.Name, Path: p.Dir, Workspace: p.Workspace, OrderGroup: p.OrderGroup,
		Autoplan: p.Autoplan.Enabled, WhenModified: r.whenModified(p),
	}
	if p.Workspace != "" && !plainIdentifier.MatchString(p.Workspace) {
		r.add(p.key+".workspace", plainNameRemedy)
	}
	for _, name := range p.DependsOn {
		root.DependsOn = append(root.DependsOn, path.Clean(name))
	}
	r.chooseEngine(&root, p)
	root.Declined = r.followWorkflow(&root, p)
	root.VarFiles = append(root.VarFiles, r.workspaceVarFile(p.Dir, p.Workspace)...)
	if !slices.Contains([]string{"", "/.*/", "/^.*$/", "/.+/"}, p.Branch) {
		root.Declined = "Its project in atlantis.yaml is for some target branches only, and " +
			"planwarden does not choose projects by branch. " +
			"Remove `branch`, and keep on each branch the projects that belong there."
	}
	return root
}

// whenModified returns a project's patterns, relative to the top of the repository, or nil if it keeps the default.
func (r *atlantisReader) whenModified(p atlantisProject) []string {
	patterns := slices.Clone(p.Autoplan.WhenModified)
	for i, pattern := range patterns {
		glob, negated := strings.CutPrefix(strings.TrimSpace(pattern), "!")
		// For Atlantis, ** spans folders within a name too, as in **.tf.
		patterns[i] = path.Join(p.Dir, starsInName.ReplaceAllString(glob, "**/*$1"))
		r.glob(item(p.key+".autoplan.when_modified", i), patterns[i])
		if negated {
			patterns[i] = "!" + patterns[i]
		}
	}
	return patterns
}

func (r *atlantisReader) chooseEngine(root *Root, p atlantisProject) {
	if p.Distribution != "" {
		r.oneOf(p.key+".terraform_distribution", p.Distribution, "terraform", "opentofu")
	}
	engine := map[string]string{"terraform": "terraform", "opentofu": "tofu"}[p.Distribution]
	if p.Version != "" {
		if _, err := version.NewVersion(p.Version); err != nil {
			r.add(p.key+".terraform_version", "expected one version, such as 1.9.1")
		}
		// Atlantis runs Terraform, unless its server is configured otherwise. Only the lock file reveals that.
		lock, _ := fs.ReadFile(r.repo, path.Join(p.Dir, ".terraform.lock.hcl"))
		if engine == "" && bytes.Contains(lock, []byte(`"registry.opentofu.org/`)) {
			engine = "tofu"
		}
		engine = cmp.Or(engine, "terraform")
	}
	if _, err := fs.Stat(r.repo, path.Join(p.Dir, terragruntFile)); err == nil {
		root.TerragruntEngine = engine
		return
	}
	root.Engine = engine
	root.Version = strings.TrimPrefix(p.Version, "v")
}

// workspaceVarFile returns env/WORKSPACE.tfvars, if the folder has it. Atlantis passes it after all others.
func (r *atlantisReader) workspaceVarFile(dir, workspace string) []string {
	name := "env/" + cmp.Or(workspace, defaultWorkspace) + ".tfvars"
	if _, err := fs.Lstat(r.repo, path.Join(dir, name)); err != nil {
		return nil
	}
	return []string{name}
}
