package setup

import (
	"cmp"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"

	"github.com/planwarden/planwarden/internal/cli/doctor"
	"github.com/planwarden/planwarden/internal/config"
	"github.com/planwarden/planwarden/internal/forge/forgestate"
	"github.com/planwarden/planwarden/internal/plan/source"
	"github.com/planwarden/planwarden/internal/proxmox"
	"github.com/planwarden/planwarden/internal/repo/roots"
	"github.com/planwarden/planwarden/internal/support/hclfile"
	"github.com/planwarden/planwarden/internal/support/wording"
)

// needs finds what a root would lack if it were planned under an entry of repos. It only reads the source. Whatever it
// cannot work out is left to the trial plan.
type needs struct {
	tree   fs.FS
	root   roots.Root
	repo   config.Repo
	module *source.Module
}

// need is one thing that is lacking. Roots that lack the same thing have equal needs.
type need struct{ what, remedy string }

func lacking(tree fs.FS, root roots.Root, repo config.Repo) []need {
	repo = repo.ForRoot(config.Ownership{Root: config.RootID{Folder: root.Path, Name: root.Name}})
	module := source.Load(tree, root.Path, cmp.Or(root.Wrapped, root.Engine), nil)
	n := needs{tree: tree, root: root, repo: repo, module: module}
	if root.Declined != "" {
		return []need{{what: "cannot be planned: " + root.Declined}}
	}
	return slices.Concat(n.variables(), n.fixedVariables(), n.overrides(), n.files(), n.credentials(), n.state())
}

// underEnv returns a remedy that adds variables to the repository's entry.
func underEnv(lead string, names ...string) string {
	remedy := lead + " the repository's entry:\n  env:"
	for _, name := range names {
		remedy += fmt.Sprintf("\n    %s: ${%[1]s}", name)
	}
	return remedy
}

func underFiles(lead, name string) string {
	return fmt.Sprintf("%s the repository's entry:\n  files:\n    %q: PATH_ON_THIS_HOST", lead, name)
}

// read returns a file as the engine would find it in the checkout.
func (n needs) read(name string) ([]byte, error) {
	if from, given := n.repo.Files[name]; given {
		return os.ReadFile(from)
	}
	return fs.ReadFile(n.tree, name)
}

func (n needs) variables() []need {
	// A unit's inputs and generated files set variables too.
	if n.root.Engine == "terragrunt" {
		return nil
	}
	set := hcl.Attributes{}
	for _, file := range n.variableFiles() {
		data, _ := n.read(file) // The method files reports a missing file.
		maps.Copy(set, assigned(file, data))
	}
	for _, v := range n.root.Settings.Vars {
		set[v.Name] = &hcl.Attribute{Name: v.Name}
	}
	optional := n.withDefault()
	var names, variables []string
	for _, name := range slices.Sorted(maps.Keys(roots.Ephemeral(n.tree, n.root))) {
		_, inEnv := n.repo.Env["TF_VAR_"+name]
		if !inEnv && set[name] == nil && !optional[name] {
			names, variables = append(names, name), append(variables, "TF_VAR_"+name)
		}
	}
	if len(names) == 0 {
		return nil
	}
	remedy := underEnv("Add to", variables...) +
		"\nUnreviewed code can read env, so a token here must be the read-only one." +
		"\nA token that can write goes under apply_env, and its variable needs `ephemeral = true`."
	if usual := path.Join(n.root.Path, "terraform.tfvars"); n.module.Ignored(usual) && n.repo.Files[usual] == "" {
		remedy += "\n" + underFiles("Or, since git ignores terraform.tfvars, add your copy to", usual) +
			"\nLeave tokens out of that file, because its values would override apply_env."
	}
	return []need{{"no value for " + strings.Join(names, ", "), remedy}}
}

// fixedVariables finds the variables that make every /apply of the root fail.
func (n needs) fixedVariables() []need {
	names := n.repo.ChangedForApply(roots.Fixed(n.tree, n.root))
	if len(names) == 0 {
		return nil
	}
	what := "apply_env changes " + strings.Join(names, ", ") + ", but a saved plan cannot take new values, " +
		"so no plan can be applied"
	return []need{{what, doctor.EphemeralRemedy}}
}

// overrides finds the var files and -var arguments whose values an apply would use instead of those in apply_env.
func (n needs) overrides() (found []need) {
	declared := roots.Ephemeral(n.tree, n.root)
	for _, name := range n.repo.ApplyVariables() {
		if _, ok := declared[name]; !ok {
			continue
		}
		add := func(source string) {
			what := source + " sets " + name + ", which overrides apply_env, so no plan can be applied"
			found = append(found, need{what, underEnv("Remove it there. Add the value for plans to", "TF_VAR_"+name)})
		}
		for _, file := range n.variableFiles() {
			data, _ := n.read(file) // The method files reports a missing file.
			if assigned(file, data)[name] != nil {
				add(file)
			}
		}
		if slices.ContainsFunc(n.root.Settings.Vars, func(v config.Var) bool { return v.Name == name }) {
			add("a -var argument in atlantis.yaml")
		}
	}
	return found
}

func (n needs) variableFiles() []string {
	names := slices.AppendSeq(hclfile.List(n.tree, n.root.Path), maps.Keys(n.repo.Files))
	slices.Sort(names)
	names = slices.DeleteFunc(names, func(name string) bool { return path.Dir(name) != n.root.Path })
	names = hclfile.AutoLoaded(names)
	for _, name := range n.root.Settings.VarFiles {
		names = append(names, path.Join(n.root.Path, name))
	}
	return names
}

func (n needs) files() (found []need) {
	names := slices.Concat(n.root.Settings.VarFiles, n.filesRead())
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		if path.IsAbs(name) {
			if _, err := os.Stat(name); err != nil {
				const remedy = "Put it there, or read it from the repository."
				found = append(found, need{"reads " + name + ", which is not on this host", remedy})
			}
			continue
		}
		where := "the engine's own home"
		if !strings.HasPrefix(name, "~/") {
			name, where = path.Join(n.root.Path, name), "git"
		}
		if _, err := n.read(name); err != nil {
			what := fmt.Sprintf("reads %s, which is not in %s", name, where)
			found = append(found, need{what, underFiles("Add to", name)})
		}
	}
	return found
}

// providerLogins says how each Proxmox provider gets its endpoint and its secret:
// from arguments in the provider block, or from environment variables.
var providerLogins = []struct {
	provider                   proxmox.Provider
	endpoint, endpointVariable string
	secrets, variables         []string
}{
	{
		provider: proxmox.BPG, endpoint: "endpoint", endpointVariable: "PROXMOX_VE_ENDPOINT",
		secrets:   []string{"api_token", "password", "auth_ticket"},
		variables: []string{"PROXMOX_VE_API_TOKEN"},
	},
	{
		provider: proxmox.Telmate, endpoint: "pm_api_url", endpointVariable: "PM_API_URL",
		secrets:   []string{"pm_api_token_secret", "pm_password"},
		variables: []string{"PM_API_TOKEN_ID", "PM_API_TOKEN_SECRET"},
	},
}

func (n needs) credentials() (found []need) {
	logins := proxmox.Logins(n.repo.Env)
	required := n.module.Required()
	for _, p := range providerLogins {
		// A unit's provider block is often generated.
		if _, used := required[string(p.provider)]; !used || n.root.Engine == "terragrunt" {
			continue
		}
		inCode := func(name string) bool { return n.module.Top().Get("provider", "proxmox", name).Exists() }
		i := slices.IndexFunc(logins, func(login proxmox.Login) bool { return login.Provider == p.provider })
		var missing []string
		if !inCode(p.endpoint) && n.repo.Env[p.endpointVariable] == "" && (i < 0 || logins[i].URL == "") {
			missing = append(missing, p.endpointVariable)
		}
		if i < 0 && !slices.ContainsFunc(p.secrets, inCode) {
			missing = append(missing, p.variables...)
		}
		if len(missing) > 0 {
			remedy := underEnv("Add the token for plans to", missing...) +
				"\nA token that can write goes under apply_env."
			if p.provider == proxmox.BPG {
				remedy += "\nThe token for plans needs VM.Config.Disk in addition to the Audit privileges, " +
					"or bpg cannot read a VM's disks."
			}
			remedy += "\nThe roles are in docs/proxmox.md."
			what := fmt.Sprintf("the provider %s lacks %s", p.provider, strings.Join(missing, ", "))
			found = append(found, need{what, remedy})
		}
	}
	return found
}

func (n needs) state() []need {
	backend, settings := n.module.Backend(), n.root.Settings
	unset := func(setting string, variables ...string) bool {
		return !backend.Settings.Get(setting).Exists() && len(settings.BackendConfig) == 0 &&
			!slices.ContainsFunc(variables, func(name string) bool { return n.repo.Env[name] != "" })
	}
	switch {
	case settings.State != "" && n.repo.StateToken == "":
		return []need{{
			"its state is in " + forgestate.Brand(settings.State) + ", and there is no state_token",
			"Make " + forgestate.Token{}.Advice(settings.State) + ". Add it to the repository's entry:\n" +
				"  state_token: ${STATE_TOKEN}",
		}}
	case settings.State != "":
	case backend.Type == "local":
		return []need{{
			"keeps its state in a local file, so plans show everything as new and are never applied",
			"On GitLab or Gitea, `planwarden setup --root ROOT --state-file FILE` copies it to the Git host.\n" +
				"Or declare a remote backend, and run `tofu init -migrate-state` where the state file is.",
		}}
	case backend.Type == "http" && unset("address", "TF_HTTP_ADDRESS"):
		return []need{{
			"its http backend has no address",
			"For a state on the Git host, give the root `state` and `state_name` in .planwarden.yaml. " +
				"Otherwise give it `backend_config` there.",
		}}
	case backend.Type == "http" && strings.Contains(backend.Settings.Text("address"), "/terraform/state/") &&
		unset("password", "TF_HTTP_PASSWORD"):
		return []need{{"its http backend has no login", underEnv("Add to", "TF_HTTP_USERNAME", "TF_HTTP_PASSWORD")}}
	case backend.Type == "s3" && n.repo.Files["~/.aws/credentials"] == "" &&
		unset("access_key", "AWS_ACCESS_KEY_ID", "AWS_PROFILE", "AWS_WEB_IDENTITY_TOKEN_FILE"):
		remedy := underEnv("Unless the host has an IAM role, add to", "AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY")
		return []need{{"its s3 backend has no keys", remedy}}
	}
	return nil
}

// listNeeds reports each need once, with the roots that have it.
func listNeeds(paths []string, byRoot map[string][]need) (results []doctor.Result) {
	var order []need
	owners := map[need][]string{}
	for _, path := range paths {
		for _, n := range byRoot[path] {
			if owners[n] == nil {
				order = append(order, n)
			}
			owners[n] = append(owners[n], rootName(path))
		}
	}
	for _, n := range order {
		results = append(results, doctor.Subject(fewOf(owners[n])).Warn(n.what, n.remedy))
	}
	return results
}

func rootName(path string) string {
	if path == "." {
		return "the top folder"
	}
	return path
}

func fewOf(names []string) string {
	const few = 8
	return strings.Join(names[:min(len(names), few)], ", ") + wording.AndMore(len(names)-few)
}
