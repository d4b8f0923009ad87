package download

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"runtime"

	"github.com/hashicorp/go-version"
	"github.com/opentofu/tofudl"
	"github.com/opentofu/tofudl/branding"
)

// tofu downloads with tofudl, which verifies the signature of a release's checksums. A mirror
// must have tofudl's layout.
type tofu struct{ site }

// list reads the index itself, because tofudl panics on a version that it cannot parse.
func (t tofu) list(ctx context.Context) (releases []*version.Version, err error) {
	address := branding.DefaultDownloadAPIURL
	if t.mirror != "" {
		address = t.mirror + "/api.json"
	}
	var text bytes.Buffer
	if err := t.get(ctx, address, &text); err != nil {
		return nil, err
	}
	var index tofudl.APIResponse
	if err := json.Unmarshal(text.Bytes(), &index); err != nil {
		return nil, fmt.Errorf("%s is not a list of releases: %w", address, err)
	}
	for _, entry := range index.Versions {
		if release, err := version.NewVersion(string(entry.ID)); err == nil {
			releases = append(releases, release)
		}
	}
	return releases, nil
}

func (t tofu) fetch(ctx context.Context, release *version.Version, dir string) error {
	options := []tofudl.ConfigOpt{tofudl.ConfigHTTPClient(t.client), tofudl.ConfigGPGKey(t.key)}
	if t.mirror != "" {
		options = append(options, tofudl.ConfigDownloadMirrorURLTemplate(t.mirror+"/v{{ .Version }}/{{ .Artifact }}"))
	}
	downloader, err := tofudl.New(options...)
	if err != nil {
		return err
	}
	// The files' names are fixed, so a mirror needs no list for an exact version.
	prefix := branding.ArtifactPrefix + release.String() + "_"
	files := tofudl.VersionWithArtifacts{ID: tofudl.Version(release.String()), Files: []string{
		prefix + "SHA256SUMS", prefix + "SHA256SUMS.gpgsig", prefix + runtime.GOOS + "_" + runtime.GOARCH + ".tar.gz",
	}}
	binary, err := downloader.DownloadVersion(ctx, files, tofudl.PlatformAuto, tofudl.ArchitectureAuto)
	if err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(dir, "tofu"), binary, 0o600)
}
