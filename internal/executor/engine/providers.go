package engine

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"time"

	"github.com/hashicorp/hcl/v2"
	"golang.org/x/mod/sumdb/dirhash"

	"github.com/planwarden/planwarden/internal/support/hashing"
	"github.com/planwarden/planwarden/internal/support/hclfile"
)

const platform = runtime.GOOS + "_" + runtime.GOARCH

// providerCache shares providers between jobs without a lock.
//
// Engines rewrite a cached provider in place, even while another job runs it. So each job has its own cache, with links
// to the shared packages whose checksums are in its lock file. The engine has no reason to download those again. A
// shared package is named by its checksum, appears atomically, and never changes. A provider may be private, so a cache
// scope gets only the packages that it has once downloaded itself.
type providerCache struct {
	shared, private string
	// fetched is a folder with an empty file for each package that the scope has fetched, under the package's name.
	fetched string
	// index, if set, is a folder of links to shared packages, with the layout of a plugin cache. It serves the
	// providers that a lock file does not name.
	index string
}

// unusedLimit is how long an unused package is kept.
const unusedLimit = 30 * 24 * time.Hour

// packagePattern is HOST/NAMESPACE/TYPE/VERSION/PLATFORM.
const packagePattern = "*/*/*/*/" + platform

func (s *Session) providerCache() providerCache {
	cache := providerCache{shared: s.engines.opts.CacheDir, private: s.pluginDir()}
	cache.fetched = filepath.Join(cache.shared, "fetched", hashing.Sum(s.job.CacheScope)[:32])
	// The merge request controls a mirror in the checkout, and engines treat a terraform.d in the root as a mirror.
	if cache.shared != "" && s.job.CacheScope != "" && !s.sources.inCheckout && !exists(s.fromRoot("terraform.d")) {
		cache.index = filepath.Join(cache.shared, "names", hashing.Sum(s.job.CacheScope, s.cliConfigHash())[:32])
	}
	return cache
}

type lockFile []lockedProvider

type lockedProvider struct {
	Address, Version string
	Hashes           []string
}

// lockIn parses the lock file in a folder, as far as possible. It leaves errors in the file for the engine to report.
func (s *Session) lockIn(dir string) (lock lockFile) {
	body, err := hclfile.Parse(LockFile, s.read(filepath.Join(dir, LockFile)), hclfile.Quick)
	if err != nil {
		return nil
	}
	for _, block := range hclfile.Blocks(body, "provider") {
		if len(block.Labels) != 1 {
			continue
		}
		provider := lockedProvider{Address: block.Labels[0], Version: hclfile.Argument(block, "version")}
		if hashes := block.Body.Attributes["hashes"]; hashes != nil {
			list, _ := hcl.ExprList(hashes.Expr)
			for _, hash := range list {
				text, _ := hclfile.Literal(hash)
				provider.Hashes = append(provider.Hashes, text)
			}
		}
		lock = append(lock, provider)
	}
	return lock
}

// linkCached links shared packages into the job's cache: the packages that the lock file names, and every known version
// of the providers that it does not name.
func (c providerCache) linkCached(lock lockFile) error {
	if c.shared == "" {
		return nil
	}
	locked := map[string]bool{}
	for _, provider := range lock {
		locked[provider.Address] = true
		for _, hash := range provider.Hashes {
			pkg, err := c.packageDir(hash)
			if err == nil {
				err = c.link(filepath.Join(provider.Address, provider.Version, platform), pkg)
			}
			if err != nil {
				return err
			}
		}
	}
	if c.index == "" {
		return nil
	}
	names, err := fs.Glob(os.DirFS(c.index), packagePattern)
	for _, name := range names {
		provider := filepath.Dir(filepath.Dir(name))
		if pkg, unlinked := os.Readlink(filepath.Join(c.index, name)); unlinked == nil && !locked[provider] {
			err = errors.Join(err, c.link(name, pkg))
		}
	}
	return err
}

// usable lists the shared packages that the scope has fetched. Some may have been evicted since.
func (c providerCache) usable() (packages []string, err error) {
	if c.shared == "" {
		return nil, nil
	}
	dir, err := c.packagesDir()
	marks, _ := os.ReadDir(c.fetched) // The folder is created with the first package.
	for _, mark := range marks {
		packages = append(packages, filepath.Join(dir, mark.Name()))
	}
	return packages, err
}

func (c providerCache) fetchedMark(pkg string) string {
	return filepath.Join(c.fetched, filepath.Base(pkg))
}

// link puts a shared package into the job's cache, if it exists and the scope has fetched it.
func (c providerCache) link(name, pkg string) error {
	usable := exists(pkg) && exists(c.fetchedMark(pkg))
	if !filepath.IsLocal(name) || !usable || exists(filepath.Join(c.private, name)) {
		return nil
	}
	private, err := os.OpenRoot(c.private)
	if err != nil {
		return err
	}
	defer func() { _ = private.Close() }()
	if err := private.MkdirAll(filepath.Dir(name), 0o700); err != nil {
		return err
	}
	return private.Symlink(pkg, name)
}

// collect moves the packages that the engine downloaded to the shared cache, and leaves links in their place.
func (c providerCache) collect(lock lockFile) error {
	if c.shared == "" {
		return nil
	}
	for _, provider := range lock {
		for _, hash := range provider.Hashes {
			if pkg, err := c.packageDir(hash); err == nil {
				_ = os.Chtimes(pkg, time.Time{}, time.Now()) // Most hashes are for other platforms.
			}
		}
	}
	private, err := os.OpenRoot(c.private)
	if err != nil {
		return err
	}
	names, err := fs.Glob(private.FS(), packagePattern)
	for _, name := range names {
		if info, missing := private.Lstat(name); missing == nil && info.IsDir() {
			err = errors.Join(err, c.share(private, name))
		}
	}
	return errors.Join(err, private.Close())
}

// share moves one package to the shared cache, unless the package holds anything other than regular files.
func (c providerCache) share(private *os.Root, name string) error {
	fetched, err := private.OpenRoot(name)
	if err != nil {
		return err
	}
	defer func() { _ = fetched.Close() }()
	files, plain := plainFiles(fetched)
	if !plain {
		return nil
	}
	hash, err := dirhash.Hash1(files, func(name string) (io.ReadCloser, error) { return openRegular(fetched, name) })
	if err != nil {
		return err
	}
	pkg, err := c.packageDir(hash)
	if err == nil && !exists(pkg) {
		err = publish(fetched, files, pkg)
	}
	if err != nil {
		return err
	}
	if err := errors.Join(os.MkdirAll(c.fetched, 0o700), os.WriteFile(c.fetchedMark(pkg), nil, 0o600)); err != nil {
		return err
	}
	if c.index != "" {
		entry := filepath.Join(c.index, name)
		err := errors.Join(os.MkdirAll(filepath.Dir(entry), 0o700), os.Symlink(pkg, entry))
		if err != nil && !exists(entry) {
			return err
		}
	}
	return errors.Join(private.RemoveAll(name), c.link(name, pkg))
}

// verify runs after init. It evicts each linked package that no longer has the checksum that names it, and then returns
// an error. Hashing is slow, so after a successful init it trusts the lock file, which the engine has checked.
func (c providerCache) verify(lock lockFile, succeeded bool) (err error) {
	if c.shared == "" {
		return nil
	}
	locked := map[string][]string{}
	for _, provider := range lock {
		locked[filepath.Join(provider.Address, provider.Version, platform)] = provider.Hashes
	}
	packages, err := c.packagesDir()
	if err != nil {
		return err
	}
	names, err := fs.Glob(os.DirFS(c.private), packagePattern)
	for _, name := range names {
		pkg, unlinked := os.Readlink(filepath.Join(c.private, name))
		if unlinked != nil || filepath.Dir(pkg) != packages || !exists(pkg) {
			continue
		}
		isItsName := func(hash string) bool { return packageName(hash) == filepath.Base(pkg) }
		if hashes, used := locked[name]; succeeded && (!used || slices.ContainsFunc(hashes, isItsName)) {
			continue
		}
		if hash, unread := dirhash.HashDir(pkg, "", dirhash.Hash1); unread != nil || !isItsName(hash) {
			damaged := fmt.Errorf("the cached provider %s was damaged. Plan again to download a new copy",
				filepath.Dir(name))
			err = errors.Join(err, damaged, evict(pkg))
		}
	}
	return err
}

func (c providerCache) packagesDir() (string, error) {
	return filepath.Abs(filepath.Join(c.shared, "providers"))
}

func (c providerCache) packageDir(hash string) (string, error) {
	packages, err := c.packagesDir()
	return filepath.Join(packages, packageName(hash)), err
}

func packageName(hash string) string {
	name := sha256.Sum256([]byte(hash))
	return hex.EncodeToString(name[:16])
}
