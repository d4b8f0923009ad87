package roots

import (
	"cmp"
	"net/url"
	"path"
	"regexp"
	"strings"

	"github.com/planwarden/planwarden/internal/support/endpoint"
)

const (
	defaultWorkspace = "default"
	localBackend     = "local"
	// inForge is the kind of a state that GitLab or Gitea stores, whether it is set by `state` or by an http backend.
	inForge = "forge"
)

// address says where a state is stored, without credentials or connection settings. Its parts may have holes.
type address struct {
	// kind is the backend's type.
	kind string
	// key identifies the state within its store, and includes the workspace. It is "" if the code does not set it.
	key string
	// store is the bucket, container or project, and server is its host. Each is "" if the code does not set it.
	store, server string
}

func isKnown(part string) bool { return part != "" && !hasHole(part) }

// isComplete reports whether all parts are known, so that no environment variable can select another state.
func (a address) isComplete() bool { return isKnown(a.key) && isKnown(a.store) && isKnown(a.server) }

// backendSettings looks up a backend setting by its nested names. It returns "" for a setting that is not set.
type backendSettings func(names ...string) string

// implied fills a part of an address that the backend type does not have.
const implied = "-"

// addressOf returns the address of a state, by the naming rules of its backend. dir is the engine's working directory.
func addressOf(kind string, get backendSettings, workspace, dir string) address {
	// suffix appends the workspace to a key, unless it is the default workspace.
	suffix := func(key, separator string) string {
		if key == "" || workspace == defaultWorkspace {
			return key
		}
		return key + separator + workspace
	}
	switch kind {
	case "", localBackend:
		file := cmp.Or(get("path"), "terraform.tfstate")
		if workspace != defaultWorkspace {
			file = path.Join(cmp.Or(get("workspace_dir"), "terraform.tfstate.d"), workspace, "terraform.tfstate")
		}
		if !path.IsAbs(file) {
			file = path.Join(absolute(dir), file)
		}
		return address{localBackend, path.Clean(file), implied, implied}
	case "http":
		return httpAddress(get("address"))
	case "s3":
		key := get("key")
		if key != "" && workspace != defaultWorkspace {
			key = path.Join(cmp.Or(get("workspace_key_prefix"), "env:"), workspace, key)
		}
		return address{kind, key, get("bucket"), location(cmp.Or(get("endpoints", "s3"), get("endpoint")))}
	case "gcs":
		return address{kind, path.Join("/", get("prefix"), workspace), get("bucket"), implied}
	case "azurerm":
		return address{kind, suffix(get("key"), "env:"), get("container_name"), get("storage_account_name")}
	case "consul":
		server := location(get("address"))
		return address{kind, suffix(get("path"), "-env:"), cmp.Or(get("datacenter"), implied), server}
	case "pg":
		server := get("conn_str")
		if isKnown(server) {
			server = endpoint.Database(server, nil)
		}
		schema := cmp.Or(get("schema_name"), "terraform_remote_state")
		return address{kind, path.Join(schema, cmp.Or(get("table_name"), "states"), workspace), implied, server}
	case "kubernetes":
		server := cmp.Or(location(get("host")), get("config_context"), get("config_path"))
		return address{kind, suffix(get("secret_suffix"), "/"), cmp.Or(get("namespace"), "default"), server}
	case "remote", "cloud":
		name := cmp.Or(get("workspaces", "name"), get("workspaces", "prefix")+workspace)
		return address{"remote", name, get("organization"), location(get("hostname"))}
	case "cos", "oci", "oss":
		key := path.Join("/", get("prefix"), workspace, cmp.Or(get("key"), "terraform.tfstate"))
		return address{kind, key, get("bucket"), cmp.Or(get("namespace"), implied)}
	}
	return address{kind: kind}
}

var (
	// forgeState matches the address of a state in GitLab, with its project, or in Gitea, with its owner.
	forgeState = regexp.MustCompile(
		`^(.*?)/(?:api/v4/projects/|api/packages/|projects/)?([^/]*)/terraform/state/([^/?]+)/?$`)
	scheme = regexp.MustCompile(`^https?://([^/@]*@)?`)
)

func httpAddress(given string) address {
	if strings.Contains(given, "/api/packages/") {
		given = strings.ToLower(given) // Gitea ignores case.
	}
	match := forgeState.FindStringSubmatch(given)
	if match == nil {
		return address{"http", location(given), implied, implied}
	}
	return address{inForge, unescape(match[3]), strings.ToLower(unescape(match[2])), location(match[1])}
}

func unescape(part string) string {
	plain, err := url.PathUnescape(part)
	if err != nil {
		return part
	}
	return plain
}

// location returns a URL in a normalized form. If the URL has holes, only its scheme and user can be removed.
func location(given string) string {
	if !isKnown(given) {
		return scheme.ReplaceAllString(given, "")
	}
	return strings.TrimSuffix(strings.TrimSuffix(cmp.Or(endpoint.Location(given), given), "?"), "/")
}

// addresses returns every address that a backend's settings may evaluate to.
func (s scope) addresses(kind string, settings value, workspaces []string) (all []address) {
	// In file paths, terraform.workspace is unknown unless the settings name a workspace. For a state, it is "default".
	unset := strings.NewReplacer(
		unknownFrom("terraform.workspace").open, defaultWorkspace, unknownFrom("tofu.workspace").open, defaultWorkspace)
	// choices holds the index of the alternative for each setting, in the order in which the settings are read.
	var visit func(workspace string, choices []int)
	visit = func(workspace string, choices []int) {
		read, undecided := 0, 0
		found := addressOf(kind, func(names ...string) string {
			alternatives := setting(settings, names).strings()
			switch {
			case len(alternatives) == 0:
				return ""
			case len(alternatives) == 1:
				return unset.Replace(alternatives[0])
			case read < len(choices):
				read++
				return unset.Replace(alternatives[choices[read-1]])
			}
			undecided = cmp.Or(undecided, len(alternatives))
			return ""
		}, unset.Replace(workspace), s.root.Path)
		if undecided == 0 {
			all = append(all, found)
		}
		for i := 0; i < undecided && len(all) < maxAlternatives; i++ {
			visit(workspace, append(choices[:len(choices):len(choices)], i))
		}
	}
	for _, workspace := range workspaces {
		visit(workspace, nil)
	}
	return all
}

// setting looks up nested keys. A nested block may be written as a list with one item.
func setting(settings value, names []string) value {
	for _, name := range names {
		if len(settings.items) == 1 {
			settings = settings.items[0]
		}
		settings = settings.field(name)
	}
	return settings
}
