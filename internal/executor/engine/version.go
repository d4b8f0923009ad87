package engine

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/planwarden/planwarden/internal/config"
)

// binaryID identifies a binary. It changes when the binary is upgraded in place.
type binaryID struct {
	path           string
	size, modified int64
}

// Version returns the engine's display name and version: "OpenTofu 1.11.5", or "OpenTofu 1.11.5 under Terragrunt
// 1.0.6". A version is left out if the program does not print it.
func (s *Session) Version(ctx context.Context) string {
	title := func(p config.Engine) string { return strings.TrimSpace(titles[p.Name] + " " + s.release(ctx, p)) }
	if s.isUnit() {
		return title(s.program) + " under " + title(s.wrapper)
	}
	return title(s.program)
}

// release returns a program's version number, or "". Some builds of Terragrunt print "latest" as their version. The
// number is then taken from the file's name.
func (s *Session) release(ctx context.Context, p config.Engine) string {
	info, err := os.Stat(p.Path)
	if err != nil || p.Version != "" {
		return p.Version
	}
	id := binaryID{p.Path, info.Size(), info.ModTime().UnixNano()}
	s.engines.versionsMu.Lock()
	defer s.engines.versionsMu.Unlock()
	if number, asked := s.engines.versions[id]; asked {
		return number
	}
	ctx, cancel := context.WithTimeout(ctx, time.Minute) // Every other job waits meanwhile.
	defer cancel()
	var out tail
	c := call{step: "version", dir: s.tmpDir(), args: []string{p.Path, "--version"}, env: s.environ(nil), stdout: &out}
	if s.execute(ctx, c) != nil {
		return ""
	}
	var printed, named string
	if match := printedVersion.FindSubmatch(out.bytes()); match != nil {
		printed = string(match[1])
	}
	if match := versionedName.FindStringSubmatch(filepath.Base(p.Path)); match != nil {
		named = match[2]
	}
	s.engines.versions[id] = cmp.Or(printed, named)
	return s.engines.versions[id]
}

// atLeastMinor reports whether the engine's version is 1.minor or later.
func (s *Session) atLeastMinor(ctx context.Context, minor int) bool {
	var gotMajor, gotMinor int
	_, err := fmt.Sscanf(s.release(ctx, s.program), "%d.%d", &gotMajor, &gotMinor)
	return err == nil && (gotMajor > 1 || gotMajor == 1 && gotMinor >= minor)
}
