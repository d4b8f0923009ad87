package config

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func TestStoreKeys(t *testing.T) {
	dir := t.TempDir()
	file := filepath.Join(dir, "planwarden.yaml")
	for yaml, want := range map[string]string{
		"redis_url: redis://:hunter2@s1?master_name=m&addr=s2:26379":                 "",
		"redis_url: redis://:other@s1?master_name=m&username=u&password=hunter2":     "",
		"redis_url: rediss://:hunter2@r?client_cert=" + file + "&client_key=" + file: "",
		"redis_url: redis://:hunter2@s1?master_name=m&password=":                     "needs a password",
		"redis_url: redis://localhost?master_name=m&addr=s2:26379":                   "needs a password",
		"redis_url: redis://127.0.0.1:6379/0":                                        "needs a password",
		"redis_url: redis://user@localhost":                                          "needs a password",
		"redis_url: unix:///run/redis.sock":                                          "needs a password",
		"redis_url: unix://:hunter2@/run/redis.sock":                                 "",
		"redis_url: rediss://r?client_cert=" + file + "&client_key=" + file:          "",
		"redis_url: redis://s1?master_name=m&password=hunter2":                       "in any sentinel",
		"redis_url: redis://r?password=hunter2":                                      "no master_name",
		"redis_url: redis://:hunter2@s1?master_name=m&addr=s2":                       "not HOST:PORT",
		"redis_url: redis://:hunter2@s1?master_name=m&username=u":                    "without the option password",
		"redis_url: redis://s1?master_name=m&password=hunter2%zz":                    "percent-encode",
		"redis_url: rediss://:hunter2@r?skip_verify=true":                            "ca_file",
		"redis_url: rediss://:hunter2@r?client_cert=" + file: "" +
			"both client_cert and client_key",
		"redis_url: redis://:hunter2@r?client_cert=" + file + "&client_key=" + file: "rediss://",
		"redis_url: rediss://:hunter2@r?client_cert=" + file + "&client_key=hunter2.x": "" +
			"client_key that is not the absolute path",
		`old_secret_keys: ["", ` + strings.Repeat("o", 32) + "]": "",
		"old_secret_keys: [hunter2]": "" +
			"old_secret_keys: has a key of fewer than 32",
	} {
		yaml += "\nsecret_key: " + strings.Repeat("k", 32) +
			"\nforges: {gitlab: {url: \"https://git.example.com\", token: t}}\nrepos: [{match: a/b}]\n"
		if err := os.WriteFile(file, []byte(yaml), 0o600); err != nil {
			t.Fatal(err)
		}
		_, err := Load(file)
		if (err == nil) != (want == "") ||
			err != nil && (!strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2")) {
			t.Errorf("%s: got %v, want %q", yaml, err, want)
		}
	}
}

func TestStoreSecrets(t *testing.T) {
	s := Server{
		RedisURL: "redis://:sen%40tinel@s1?master_name=m&password=red%26is", SecretKey: "new",
		OldSecretKeys: []string{"old"},
	}
	if got, want := s.Secrets(),
		[]string{"new", "old", "red%26is", "red&is", "sen%40tinel", "sen@tinel"}; !slices.Equal(got, want) {
		t.Errorf("Secrets = %q, want %q", got, want)
	}
}
