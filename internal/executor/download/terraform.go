package download

import (
	"context"
	"errors"
	"fmt"
	"io/fs"

	"github.com/hashicorp/go-version"
	"github.com/hashicorp/hc-install/product"
	"github.com/hashicorp/hc-install/releases"
)

// terraform downloads with hc-install, which verifies the signature of a release's checksums. A mirror must have the
// layout of HashiCorp's site.
type terraform struct{ site }

func (t terraform) list(ctx context.Context) (found []*version.Version, err error) {
	defer recoverIndex(&err)
	all := releases.Versions{Product: product.Terraform, ApiBaseURL: t.mirror, HTTPClient: t.client}
	sources, err := all.List(ctx)
	for _, source := range sources {
		if release, ok := source.(*releases.ExactVersion); ok {
			found = append(found, release.Version)
		}
	}
	return found, err
}

func (t terraform) fetch(ctx context.Context, release *version.Version, dir string) (err error) {
	defer recoverIndex(&err)
	exact := releases.ExactVersion{
		Product: product.Terraform, Version: release, InstallDir: dir, Timeout: timeLimit,
		ApiBaseURL: t.mirror, ArmoredPublicKey: t.key, HTTPClient: t.client,
	}
	_, err = exact.Install(ctx)
	if errors.Is(err, fs.ErrNotExist) {
		// hc-install unpacks nothing from such an archive, but loses that error while it cleans up.
		return errors.New("the archive is incomplete, or does not match its checksum")
	}
	return err
}

// recoverIndex turns a panic into an error. hc-install panics on an index.json that lacks a field.
func recoverIndex(err *error) {
	if cause := recover(); cause != nil {
		*err = fmt.Errorf("its index.json is incomplete (%v)", cause)
	}
}
