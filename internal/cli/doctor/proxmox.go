package doctor

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/planwarden/planwarden/internal/config"
	"github.com/planwarden/planwarden/internal/proxmox"
)

// proxmoxChecks tries each login that an engine would get, once for each way in which it is used.
func (d doctor) proxmoxChecks() (checks []check) {
	type usage struct {
		login proxmox.Login
		use   proxmox.Use
	}
	seen := map[usage]bool{}
	implied := d.impliedEndpoints()
	for _, repo := range withRoots(d.repos()) {
		planning := loginsIn(repo.Env)
		applying := loginsIn(applyEnv(repo))
		for _, login := range slices.Concat(planning, applying) {
			use := proxmox.Use{Plans: slices.Contains(planning, login), Applies: slices.Contains(applying, login)}
			u := usage{login, use}
			subject := of("Proxmox in apply_env", repo)
			if u.use.Plans {
				subject = of("Proxmox in env", repo)
			}
			if !seen[u] {
				seen[u] = true
				login.URL = cmp.Or(login.URL, d.ProxmoxURL, implied[login])
				checks = append(checks, d.timed(func(ctx context.Context) []Result {
					return d.trusting(repo.CACerts).checkProxmox(ctx, subject, login, u.use)
				}))
			}
		}
	}
	if len(checks) == 0 && d.worksHere() {
		return []check{func(context.Context) []Result {
			return []Result{Subject("Proxmox").Skip("no token was found under env or apply_env",
				"The providers read PROXMOX_VE_API_TOKEN (bpg), or PM_API_TOKEN_ID and PM_API_TOKEN_SECRET (Telmate).")}
		}}
	}
	return checks
}

// impliedEndpoints maps logins to their entry's proxmox.url, unless they could be meant for another cluster.
func (d doctor) impliedEndpoints() map[proxmox.Login]string {
	endpoints := map[proxmox.Login]string{}
	for _, repo := range d.repos() {
		section := d.soleCluster(repo)
		planning, applying := loginsIn(repo.Env), loginsIn(applyEnv(repo))
		// Several logins at once suggest a provider for each of several clusters.
		if section == nil || len(planning) > 1 || len(applying) > 1 || proxmox.Endpoint(applyEnv(repo)) != "" {
			continue
		}
		for _, login := range slices.Concat(planning, applying) {
			endpoints[login] = section.URLs[0]
		}
	}
	return endpoints
}

// soleCluster returns the `proxmox` section that was written for all the roots of an entry, or nil. The top-level
// section counts only for the server's sole entry, because any other inherits it whichever cluster it manages.
func (d doctor) soleCluster(repo config.Repo) *config.Proxmox {
	switch {
	case slices.ContainsFunc(repo.Roots, func(entry config.RootSettings) bool { return entry.Proxmox != nil }):
		return nil
	case repo.Proxmox != nil && repo.Proxmox != d.Config.Proxmox:
		return repo.Proxmox
	case len(d.Config.Repos) == 1 && repo.File == "":
		return d.Config.Proxmox
	}
	return nil
}

func loginsIn(env map[string]string) []proxmox.Login {
	return append(proxmox.Logins(env), proxmox.VariableLogins(env)...)
}

func applyEnv(repo config.Repo) map[string]string {
	env := map[string]string{}
	maps.Copy(env, repo.Env)
	maps.Copy(env, repo.ApplyEnv)
	return env
}

func (d doctor) checkProxmox(ctx context.Context, subject Subject, login proxmox.Login, use proxmox.Use) []Result {
	endpoint := "PROXMOX_VE_ENDPOINT"
	token := cmp.Or(login.Variable, "PROXMOX_VE_API_TOKEN")
	if login.Provider == proxmox.Telmate {
		endpoint, token = "PM_API_URL", "PM_API_TOKEN_ID and PM_API_TOKEN_SECRET"
	}
	if login.Token == "" {
		remedy := "Make an API token that is limited to a pool, and set " + token + "."
		return []Result{subject.Warn(login.Name()+" logs in by password, so its privileges are not checked", remedy)}
	}
	if login.URL == "" {
		remedy := "Set " + endpoint + " under env, or add --proxmox-url."
		return []Result{subject.Skip(login.Name()+" has no endpoint", remedy)}
	}
	found, err := d.askProxmox(ctx, login)
	if errors.Is(err, proxmox.ErrRefused) {
		remedy := "Check " + token + ", and that neither the token nor its user is expired or disabled."
		return []Result{subject.Fail(login.Name()+" is refused", remedy)}
	} else if err != nil {
		remedy := Remedy(err, "Check "+endpoint+" and "+token+".")
		return []Result{subject.Fail(login.Name()+" cannot be checked", remedy).Because(err)}
	}
	found.Use = use
	results := judged(subject, login, found.Version, found.Judge())
	if login.Insecure {
		const remedy = "Set ca_file to the cluster's certificate authority (CA), and turn verification on."
		results = append(results, subject.Warn("TLS verification is turned off", remedy))
	}
	return results
}

// judged turns a token's concerns into results. The most serious concern must be first.
func judged(subject Subject, login proxmox.Login, version proxmox.Version, concerns []proxmox.Concern) []Result {
	var results []Result
	if len(concerns) == 0 || concerns[0].Severity == proxmox.Notable {
		results = append(results, subject.OK("%s has the privileges that it needs on PVE %s", login.Name(), version))
	}
	for _, concern := range concerns {
		switch text := login.Name() + " " + concern.Text; concern.Severity {
		case proxmox.Fatal:
			results = append(results, subject.Fail(text, concern.Remedy))
		case proxmox.Warning:
			results = append(results, subject.Warn(text, concern.Remedy))
		case proxmox.Notable:
			results = append(results, subject.OK("note: %s", text))
		}
	}
	return results
}

func (d doctor) askProxmox(ctx context.Context, login proxmox.Login) (proxmox.EngineToken, error) {
	token := proxmox.EngineToken{Login: login}
	client, err := proxmox.New(login, d.Client)
	if err != nil {
		return token, err
	}
	token.Version, token.Permissions, err = askPrivileges(ctx, client)
	if err != nil {
		return token, err
	}
	token.SnippetStorages, err = client.SnippetStorages(ctx)
	return token, err
}

func askPrivileges(ctx context.Context, client *proxmox.Client) (proxmox.Version, proxmox.Permissions, error) {
	version, err := client.Version(ctx)
	if err != nil {
		return "", nil, err
	}
	permissions, err := client.Permissions(ctx)
	return version, permissions, err
}
