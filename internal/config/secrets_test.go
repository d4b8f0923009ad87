package config

import (
	"slices"
	"strings"
	"testing"
)

func TestTheMembersOfAStructuredVariableAreHidden(t *testing.T) {
	for _, c := range []struct{ name, value, want string }{
		{"TF_VAR_db_passwords", `{"app":"Xk29fjq0Lm","old":"pw1"}`, "Xk29fjq0Lm pw1"},
		{"TF_VAR_db", ` { name = "web-prod-01", pin = 4711, more = [{ key = "Xk29fjq0Lm" }] }`, "4711 Xk29fjq0Lm"},
		{"TF_VAR_db", `{"url":"https://db.example.com","ca":"/etc/ca.pem","dsn":"pg://u:pw2@db"}`, "pg://u:pw2@db pw2"},
		{"TF_VAR_tokens", `["a\/b${c"]`, "a/b${c"},
		{"TF_VAR_tokens", `{`, ""},
	} {
		repo := Repo{ApplyEnv: map[string]string{c.name: c.value}}
		s := Server{Repos: []Repo{repo}}
		members := func(secrets []string) string {
			secrets = slices.DeleteFunc(union(secrets, nil), func(secret string) bool { return secret == c.value })
			return strings.Join(secrets, " ")
		}
		same(t, c.want, members(repo.VariableSecrets()))
		same(t, c.want, members(s.Secrets()))
		same(t, "", members(s.SharedSecrets()))
	}
}
