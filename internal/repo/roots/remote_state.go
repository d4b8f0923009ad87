package roots

import (
	"fmt"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/planwarden/planwarden/internal/support/hclfile"
)

func isRemoteState(block *hclsyntax.Block) bool {
	return block.Type == "data" && hclfile.Label(block, 0) == "terraform_remote_state"
}

// remoteState is a state that a terraform_remote_state block may read.
type remoteState struct {
	address
	// name is the data source's name.
	name string
}

// remoteStates records the states that a file's terraform_remote_state blocks read.
func (t *tracer) remoteStates(s scope, f namedFile) {
	for _, block := range f.body.Blocks {
		if !isRemoteState(block) || !t.spend(8) {
			continue
		}
		given := s.bind(forEach(block.Body.Attributes, "each", nil)).body(block.Body)
		if given.field("count").is("0") {
			continue
		}
		workspaces := given.field("workspace").strings()
		if len(workspaces) == 0 {
			workspaces = []string{defaultWorkspace}
		}
		for _, kind := range given.field("backend").texts {
			for _, found := range s.addresses(kind, given.field("config"), workspaces) {
				read := remoteState{found, hclfile.Label(block, 1)}
				if t.spend(4) && !slices.Contains(t.root.remoteStates, read) {
					t.root.remoteStates = append(t.root.remoteStates, read)
				}
			}
		}
	}
}

// orderByRemoteState makes each root depend on the roots whose states it reads.
func (o Options) orderByRemoteState(g *graph) {
	byKind := map[string][]*Root{}
	for _, root := range g.roots {
		byKind[root.address.kind] = append(byKind[root.address.kind], root)
	}
	for _, reader := range g.roots {
		for _, read := range reader.remoteStates {
			owners, isSure := o.owners(read.address, reader, byKind[read.kind])
			if !isSure {
				reader.noteUnordered("terraform_remote_state %q matches the states of several roots: "+
					"add the correct root to depends_on", read.name)
				continue
			}
			for _, owner := range g.addUnlessCircular(reader, owners) {
				reader.noteUnordered("this root reads the state of %s, which is applied after it: "+
					"no dependency was added, to avoid a cycle", owner.Name)
			}
		}
	}
}

func (r *Root) noteUnordered(format string, args ...any) {
	if line := fmt.Sprintf(format, args...); len(r.Unresolved) < maxUnresolved && !slices.Contains(r.Unresolved, line) {
		r.Unresolved = append(r.Unresolved, line)
	}
}

// owners returns the candidates whose state is at the address that reader reads. isSure is false if several different
// states match, and reader does not already depend on one of their roots.
func (o Options) owners(read address, reader *Root, candidates []*Root) (owners []*Root, isSure bool) {
	for _, candidate := range candidates {
		if o.mayBe(read, candidate.address) {
			owners = append(owners, candidate)
		}
	}
	owners = prefer(owners, func(r *Root) bool { return r.address.key == read.key })
	owners = prefer(owners, func(r *Root) bool { return r.address.store == read.store })
	owners = prefer(owners, func(r *Root) bool { return r.address.server == read.server })
	if o.Environment != nil && !read.isComplete() {
		owners = prefer(owners, func(r *Root) bool { return o.Environment(*r) == o.Environment(*reader) })
	}
	if slices.Contains(owners, reader) {
		return nil, true // A root may read its own outputs from the last apply.
	}
	if slices.ContainsFunc(owners, func(r *Root) bool { return r.address != owners[0].address }) {
		isDeclared := func(r *Root) bool { return slices.Contains(reader.DependsOn, r.Name) }
		return nil, slices.ContainsFunc(owners, isDeclared)
	}
	return owners, true
}

// prefer returns the roots that pass a test, or all roots if no root passes.
func prefer(roots []*Root, test func(*Root) bool) []*Root {
	if !slices.ContainsFunc(roots, test) {
		return roots
	}
	return slices.DeleteFunc(roots, func(root *Root) bool { return !test(root) })
}

// mayBe reports whether the address that a data source reads may be the address of a root's own state.
func (o Options) mayBe(read, own address) bool {
	// A fully unknown key would match every root.
	if holes.ReplaceAllString(read.key, "") == "" || holes.ReplaceAllString(own.key, "") == "" {
		return false
	}
	if own.kind == inForge {
		return mayEqual(read.key, own.key) && mayEqual(read.server, own.server) && o.mayBeProject(read.store, own.store)
	}
	return mayEqual(read.key, own.key) && mayEqual(read.store, own.store) && mayEqual(read.server, own.server)
}

// mayBeProject compares GitLab projects, which have both a path and a number, or Gitea owners. own is "" if the root's
// state is set by the `state` setting.
func (o Options) mayBeProject(read, own string) bool {
	isNumber := func(project string) bool { return strings.Trim(project, "0123456789") == "" }
	if own == "" {
		own = strings.ToLower(o.Repository)
		if owner, _, _ := strings.Cut(own, "/"); read == owner {
			return true
		}
	}
	return mayEqual(read, own) || isNumber(read) != isNumber(own)
}

// mayEqual reports whether two parts of addresses may be equal once their holes are filled.
func mayEqual(a, b string) bool {
	switch {
	case a == b || a == "" || b == "":
		return true
	case hasHole(a) && fits(holes.Split(a, -1), b):
		return true
	}
	return hasHole(b) && fits(holes.Split(b, -1), a)
}
