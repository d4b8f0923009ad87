package rules

import (
	"cmp"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"github.com/planwarden/planwarden/internal/plan"
	"github.com/planwarden/planwarden/internal/plan/source"
)

var stateRules = []Rule{
	{
		ID: "state-local", Severity: Block, check: stateLocal,
		Summary: "The root module keeps its state in a local file",
		Explanation: "planwarden cannot see that file, so the plan creates everything again, and the new state would " +
			"be lost. Move the state to a remote backend, for example with `planwarden setup --state-file`. The " +
			"service never lowers this finding. `planwarden review` only warns.",
	},
	{
		ID: "state-changed", Severity: Confirm, Lowest: Confirm, check: stateChanged,
		Summary: "The root module uses a different backend or workspace",
		Explanation: "With an empty state, the plan creates everything a second time. With another root's state, it " +
			"destroys that root's resources.",
	},
	{
		ID: "state-shared", Severity: Warn, check: stateShared,
		Summary: "Two root modules use the same state",
		Explanation: "Each one plans to destroy the other's resources. This often happens when a folder is copied " +
			"with its `backend` block. Only backends that name their state in the code are compared.",
	},
	{
		ID: "state-unlocked", Severity: Warn, check: stateUnlocked,
		Summary: "The backend does not lock the state",
		Explanation: "An apply from someone's own machine can overwrite the state. Backend settings that are passed " +
			"to `init` or set in the environment are not checked.",
	},
	{
		ID: "state-on-cluster", Severity: Warn, check: stateOnCluster,
		Summary: "The state is stored on the cluster that it describes",
		Explanation: "If the cluster fails, you lose the state that you need to rebuild it. The backend's host is " +
			"compared with the provider's endpoint, the root's guests and `rules.proxmox.ip_ranges`.",
	},
}

func stateLocal(rv *review) []Finding {
	f := Finding{
		Fix: "Move the state to a remote backend, in one of these ways:",
		Steps: []string{
			"On GitLab or Gitea, give `terraform.tfstate` to planwarden's operator. " +
				"`planwarden setup --root ROOT --state-file FILE` copies it to the Git host, " +
				"checks it with a plan, and says what to commit.",
			"Or add a `backend` block, such as `s3`, and run `tofu init -migrate-state` (or `terraform init " +
				"-migrate-state`) where the file is. Commit the block, but not the state file.",
		},
	}.at(rv.backend().Place)
	switch {
	case rv.LocalState:
		f.floor = Block
		f.Message = "This root keeps its state in a local file, so it is never applied here: " +
			"planwarden cannot see your state, and would lose the new state when it deletes its checkout."
	case !rv.InService && rv.backend().Type == "local":
		f.Severity = Warn
		f.Message = "This root keeps its state in a local file. A plan without that file creates everything again."
	default:
		return nil
	}
	return []Finding{f}
}

func stateChanged(rv *review) []Finding {
	if rv.StateChange == "" {
		return nil
	}
	how := strings.TrimSuffix(rv.Plan.Redact(rv.StateChange), ".")
	return []Finding{Finding{
		Message: "This root now uses another state: " + how + ". The resources in the old state are not in this plan.",
		Fix:     "If the state was meant to move, run `tofu init -migrate-state` first and plan again.",
		Stake:   how,
	}.at(rv.backend().Place)}
}

func stateShared(rv *review) []Finding {
	others := rv.SameState
	caveat := ""
	if !rv.InService && others == nil {
		others = rv.code.SameState()
		caveat = ", unless their workspaces differ"
	}
	// Equal settings prove nothing when the state's name is given elsewhere.
	if len(others) == 0 || rv.backend().State() == "" {
		return nil
	}
	return []Finding{Finding{
		Message: code(rv.Name) + " uses the same state as " + some(others, code) + caveat + ". " +
			"Each root would destroy what the other manages.",
		Fix:   "Give each root its own state: change the address or key in its `backend` block.",
		Stake: strings.Join(others, "\n"),
	}.at(rv.backend().Place)}
}

func stateUnlocked(rv *review) []Finding {
	backend := rv.backend()
	unset := func(keys ...string) bool {
		return !slices.ContainsFunc(keys, func(key string) bool {
			text := backend.Settings.Text(key)
			return text != "" && text != "false"
		})
	}
	message := "The " + code(backend.Type) + " backend does not lock the state, so two applies at once can corrupt it."
	f := Finding{Message: message}.at(backend.Place)
	switch {
	case backend.Type == "s3" && !unset("bucket") && !unset("key") &&
		unset("use_lockfile", "dynamodb_table", "lock_table"):
		f = f.fix("Set `use_lockfile`, which needs OpenTofu 1.10 or Terraform 1.10.").paste("use_lockfile = true")
	case backend.Type == "http" && !unset("address") && unset("lock_address"):
		f = f.fix("Set `lock_address` and `unlock_address`,",
			"unless `TF_HTTP_LOCK_ADDRESS` and `TF_HTTP_UNLOCK_ADDRESS` are set in the environment.")
	case backend.Type == "consul" && backend.Settings.Text("lock") == "false":
		f = f.fix("Remove `lock = false`.")
	case backend.Type == "oss" && !unset("bucket") && unset("tablestore_table"):
		f = f.fix("Set `tablestore_endpoint` and `tablestore_table`.")
	default:
		return nil
	}
	return []Finding{f}
}

func stateOnCluster(rv *review) []Finding {
	settings := rv.backend().Settings
	host := hostOf(cmp.Or(settings.Text("address"), settings.Text("endpoints", "s3"), settings.Text("endpoint"),
		settings.Text("conn_str"), settings.Text("hostname")))
	ip, _ := netip.ParseAddr(host) // a name leaves it invalid, and so equal to no address
	if host == "" || host == "localhost" || ip.IsLoopback() {
		return nil
	}
	reserved, _ := parseEach(rv.reserved, parseIPRange) // Validate reports the mistakes
	var what string
	switch i := slices.IndexFunc(rv.guests, func(r *plan.Resource) bool { return answersAs(r, host, ip) }); {
	case i >= 0:
		what = "which is " + label(rv.guests[i]) + ", a guest that this root manages."
	case slices.ContainsFunc(rv.providers(), func(p *provider) bool { return p.host == host }):
		what = "which is the Proxmox host that this root manages."
	case ip.IsValid() && slices.ContainsFunc(reserved, func(r ipRange) bool { return r.has(ip) }):
		what = "an address that is reserved for the cluster's guests."
	default:
		return nil
	}
	return []Finding{Finding{
		Message: "The state is stored at " + code(rv.Plan.Redact(host)) + ", " + what +
			" If the cluster fails, the state is lost too.",
		Fix: "Move the state to a backend outside the cluster, with `tofu init -migrate-state`.",
	}.at(rv.backend().Place)}
}

// commonLabels are first labels of host names that public services use as often as guests do.
var commonLabels = []string{"s3", "storage", "app", "api", "www"}

// privateDomains are the top-level domains that are common in private networks.
var privateDomains = []string{"lan", "local", "internal", "home"}

// answersAs reports whether a guest has this IP address or, if ip is not valid, this host name.
func answersAs(r *plan.Resource, host string, ip netip.Addr) bool {
	for _, config := range [...]plan.GuestConfig{r.GuestBefore(), r.GuestAfter()} {
		if !ip.IsValid() {
			first, domain, _ := strings.Cut(host, ".")
			name := strings.ToLower(config.Name().Text())
			private := strings.Contains(domain, ".") || slices.Contains(privateDomains, domain)
			if name == host || name == first && private && !slices.Contains(commonLabels, first) {
				return true
			}
		} else if slices.ContainsFunc(addressesOf(config), func(a plan.Address) bool { return a.IP == ip }) {
			return true
		}
	}
	return false
}

// hostOf returns the host of a URL or of HOST:PORT in lower case, and "" when it is not known.
func hostOf(address string) string {
	_, rest, hasScheme := strings.Cut(address, "://")
	if !hasScheme {
		rest = address
	}
	authority, _, _ := strings.Cut(rest, "/")
	authority = authority[strings.LastIndexByte(authority, '@')+1:]
	u, err := url.Parse("//" + authority)
	if err != nil || !source.Known(authority) {
		return ""
	}
	return strings.ToLower(u.Hostname())
}
