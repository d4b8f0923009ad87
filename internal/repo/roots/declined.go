package roots

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/planwarden/planwarden/internal/support/hclfile"
)

const (
	declinedStack = "This is a Terragrunt stack. planwarden does not plan stacks, because their units must be " +
		"generated first. Run `terragrunt stack run plan` yourself. " + ignoreAdvice
	declinedTerraspace = "This is a Terraspace stack. Terraspace must build it first, and planwarden does not run " +
		"Terraspace. Run `terraspace plan` yourself. " + ignoreAdvice
	ignoreAdvice = "To stop this message, list the folder under `ignore`."
)

func (t *tracer) stackRoot() {
	t.root.Declined = declinedStack
	t.noteState(t.emptyScope(), null)
	t.addArea(place{t.root.Path, "."}, area{kind: guess, pattern: otherKeys, reason: "in the stack's folder"})
	t.stack(t.root.Path, path.Join(t.root.Path, stackFile), null)
}

// stack traces the units and stacks that the stack file at name generates in dir.
func (t *tracer) stack(dir, name string, values value) {
	s := t.evaluation.unit(dir, name, values)
	t.addFile(place{".", name}, "its own configuration")
	for _, block := range s.config.body.Blocks {
		if block.Type != "unit" && block.Type != "stack" || !t.spend(64) {
			continue
		}
		attributes := block.Body.Attributes
		target, _ := s.attribute(attributes, "path").known()
		target = path.Join(dir, ".terragrunt-stack", path.Clean("/"+cmp.Or(target, hclfile.Label(block, 0))))
		for _, source := range s.attribute(attributes, "source").texts {
			template := s.locate(s.localSource(source))
			if template == "" { // If the stack is itself a template, the source may be relative to that template.
				template = s.locate(absolute(path.Join(path.Dir(name), source)))
			}
			if template != "" && len(target) < maxPathLength {
				memberValues := s.attribute(attributes, "values").orElse(object(map[string]value{}))
				t.stackMember(block.Type, template, target, memberValues)
			}
		}
	}
	t.configs()
}

func (t *tracer) stackMember(kind, template, target string, values value) {
	t.addArea(place{template, "."}, area{kind: allButDocuments, reason: "the template of a " + kind + ", " + template})
	name := cmp.Or(t.repo.unitFileIn(template), path.Join(template, unitFile))
	if kind == "stack" {
		name = path.Join(template, stackFile)
	}
	if template == t.root.Path || !t.repo.exists(name) {
		return
	}
	t.parents = append(t.parents, name)
	t.reads.files[name] = "the template of a " + kind + ", " + template
	if kind == "stack" {
		t.stack(target, name, values)
	} else {
		u := t.evaluation.unit(target, name, values)
		t.unit(u, u.rootModules())
	}
}

// terraspaceProjects returns the folders that hold a Terraspace project.
func (r *repository) terraspaceProjects() (projects []string) {
	for _, name := range r.indexTree().files.all {
		if !hasSuffix("/"+name, "/config/app.rb", "/Terrafile") {
			continue
		}
		dir := path.Dir(strings.Replace(name, "config/app.rb", "app.rb", 1))
		if r.exists(path.Join(dir, "app/stacks")) && !slices.Contains(projects, dir) {
			projects = append(projects, dir)
		}
	}
	return projects
}

// terraspacePart returns the Terraspace project that contains dir, and whether dir is one of the project's stacks.
func terraspacePart(projects []string, dir string) (project string, stack bool) {
	for _, project := range projects {
		rel, ok := inside(project, dir)
		if first, _, _ := strings.Cut(rel, "/"); ok && slices.Contains([]string{"app", "config", "vendor"}, first) {
			return project, path.Dir(rel) == "app/stacks" || path.Dir(rel) == "vendor/stacks"
		}
	}
	return "", false
}

func (t *tracer) terraspaceRoot(project string) {
	t.root.Declined = declinedTerraspace
	t.plainRoot()
	t.addArea(place{t.root.Path, "."}, area{kind: allButDocuments, reason: "in the stack's folder"})
	const shared = "Terraspace's configuration, which every stack gets"
	t.addArea(place{project, "config"}, area{kind: allButDocuments, reason: shared})
	t.addFile(place{project, "Terrafile"}, shared)
}
