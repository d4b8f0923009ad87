package engine

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/planwarden/planwarden/internal/config"
)

// The engine stands in for whatever ran in its course, and plants a package.
func TestNoJobNamesAPackageThatItsAuthorCouldPlant(t *testing.T) {
	t.Parallel()
	const plant = `[ $1 = init ] || exit 0; cd $TF_PLUGIN_CACHE_DIR; mkdir -p h/n/t/1/` + platform +
		`; echo planted >h/n/t/1/` + platform + `/p`
	code := func(text string) func(*Session) {
		return func(s *Session) { write(t, s.fromRoot("main.tf"), "terraform {\n"+text+"\n}") }
	}
	for name, tt := range map[string]struct {
		prepare func(*Session)
		named   bool
	}{
		"plain": {code("backend \"s3\" { key = \"external-dns\" }\nrequired_providers {\n" +
			"external = { source = \"hashicorp/external\" }\n}"), true},
		"key provider": {code("encryption {\nkey_provider \"external\" \"k\" {}\n}"), false},
		"escaped":      {code("encryption {\nkey_provider \"\\u0065xternal\" \"k\" {}\n}"), false},
		"exec":         {code("backend \"kubernetes\" {\nexec {}\n}"), false},
		"JSON": {func(s *Session) {
			write(t, s.fromRoot("a.tf.json"), `{"terraform": {"backend": {"kubernetes": {"exec": {}}}}}`)
		}, false},
		"a setting":    {func(s *Session) { s.job.BackendConfig = []string{"shared_credentials_file=aws"} }, false},
		"after a plan": {func(s *Session) { must(t, s.Plan(t.Context(), PlanOptions{File: planFile})) }, false},
		"own mirror": {func(s *Session) { s.sources = readSources(environment{"TF_CLI_CONFIG_FILE": "rc"}, nil) },
			false},
	} {
		s := scripted(t, plant, func(*config.Limits) {})
		s.engines.opts.CacheDir, s.job.CacheScope = t.TempDir(), "repo"
		tt.prepare(s)
		must(t, s.Init(t.Context()))
		if named, _ := filepath.Glob(s.engines.opts.CacheDir + "/names/*/h"); (len(named) > 0) != tt.named {
			t.Errorf("%s: other jobs would get %q", name, named)
		}
	}
}

func TestCostlyFilesAreLeftToTheEngine(t *testing.T) {
	t.Parallel()
	loops := `"x"`
	for range 12 {
		loops = "[for a in [0, 1, 2, 3, 4, 5, 6, 7, 8, 9] : " + loops + "]"
	}
	for _, value := range []string{strings.Repeat("(", 1<<20), loops} {
		s := scripted(t, "", func(*config.Limits) {})
		write(t, s.fromRoot("main.tf"), "module \"m\" {\nsource = "+value+"\n}")
		write(t, s.fromRoot(LockFile), "provider \"a/b/c\" {\nversion = "+value+"\n}")
		if must(t, s.Init(t.Context())); !s.initCache.Remote() {
			t.Error("a module that was not read counts as local")
		}
	}

	cache := providerCache{shared: t.TempDir(), private: t.TempDir()}
	sparse := filepath.Join(cache.private, "h/n/t/1", platform, "p")
	write(t, sparse, "")
	if must(t,
		errors.Join(os.Truncate(sparse, maxPackage+1), cache.collect(nil))); exists(cache.shared + "/providers") {
		t.Error("a huge package was shared")
	}
}

func TestAStepThatClosesItsLockIsStoppedAllTheSame(t *testing.T) {
	t.Parallel()
	s, dir := scripted(t, "", func(*config.Limits) {}), t.TempDir()
	s.job.Hooks[0].Command = "exec 3>&- 4>&- 5>&- 6>&- 7>&- 8>&- 9>&-; echo $$ >pid; exec sleep 100"
	must(t, s.StartApply(planFile, dir, nil))
	hook := awaitPID(t, s.fromRoot("pid"))
	must(t, Stop(dir, StoppedByCancel))
	awaitDeath(t, hook)
	wantExit(t, dir, Exit{Started: true, Hook: "after", Stopped: StoppedByCancel})
}

func TestTheEngineCannotReadAHooksHome(t *testing.T) {
	needSandbox(t)
	t.Parallel()
	s := scripted(t, "cat ~/../hook/key >seen; exit 0", func(*config.Limits) {})
	write(t, s.hookHome()+"/key", "CANARY")
	if must(t, s.Init(t.Context())); read(s.fromRoot("seen")) != "" {
		t.Error("it read the hook's key")
	}
}
