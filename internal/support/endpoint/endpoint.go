// Package endpoint normalizes the address of a backend's server, and removes its credentials.
package endpoint

import (
	"cmp"
	"maps"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strings"
)

var credential = regexp.MustCompile(
	`(?i)token|secret|passw|credential|signature|^sig$|^auth|^user|(api|access)[-_]?key`)

// Location returns a normalized URL, without its scheme, credentials or default port. It returns "" for an invalid URL.
func Location(address string) string {
	if !strings.Contains(address, "://") {
		address = "//" + address
	}
	u, err := url.Parse(address)
	if err != nil {
		return ""
	}
	query := u.Query()
	maps.DeleteFunc(query, func(name string, _ []string) bool { return credential.MatchString(name) })
	host := strings.ToLower(u.Hostname())
	if !slices.Contains([]string{"", "80", "443"}, u.Port()) {
		host += ":" + u.Port()
	}
	return host + path.Clean("/"+u.Path) + "?" + query.Encode()
}

var connectionSetting = regexp.MustCompile(`(\w+)\s*=\s*('(?:\\.|[^'])*'|\S*)`)

// Database reduces either form of a PostgreSQL connection string to host, port and name.
// env holds the PG* environment variables, which supply the parts that the string leaves out.
func Database(conn string, env map[string]string) string {
	settings := url.Values{}
	if u, err := url.Parse(conn); err == nil && strings.HasPrefix(u.Scheme, "postgres") {
		settings = u.Query()
		settings.Add("host", u.Hostname())
		settings.Add("port", u.Port())
		settings.Add("dbname", strings.TrimPrefix(u.Path, "/"))
	} else {
		for _, match := range connectionSetting.FindAllStringSubmatch(conn, -1) {
			settings.Set(match[1], strings.Trim(match[2], "'"))
		}
	}
	return strings.ToLower(cmp.Or(settings.Get("host"), env["PGHOST"], "localhost")) + ":" +
		cmp.Or(settings.Get("port"), env["PGPORT"], "5432") + "/" + cmp.Or(settings.Get("dbname"), env["PGDATABASE"])
}
