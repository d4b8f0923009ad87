package download

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/hashicorp/go-version"
)

const terragruntReleases = "https://github.com/gruntwork-io/terragrunt/releases/download"

// terragrunt checks a release against the checksums that are published beside it.
type terragrunt struct{ site }

func (terragrunt) list(context.Context) ([]*version.Version, error) {
	return nil, unavailable("Terragrunt can be downloaded only by its exact version, as in .terragrunt-version")
}

func (t terragrunt) fetch(ctx context.Context, release *version.Version, dir string) error {
	folder := cmp.Or(t.mirror, terragruntReleases) + "/v" + release.String() + "/"
	name := "terragrunt_" + runtime.GOOS + "_" + runtime.GOARCH
	var sums strings.Builder
	if err := t.get(ctx, folder+"SHA256SUMS", &sums); err != nil {
		return err
	}
	file, err := os.Create(filepath.Join(dir, "terragrunt"))
	if err != nil {
		return err
	}
	hash := sha256.New()
	if err := errors.Join(t.get(ctx, folder+name, io.MultiWriter(file, hash)), file.Close()); err != nil {
		return err
	}
	if !strings.EqualFold(checksumOf(name, sums.String()), hex.EncodeToString(hash.Sum(nil))) {
		return fmt.Errorf("%s does not match its checksum in SHA256SUMS", folder+name)
	}
	return nil
}

// checksumOf returns the checksum of a file from the output of sha256sum, or "" if the file is not listed.
func checksumOf(name, sums string) string {
	for line := range strings.Lines(sums) {
		if words := strings.Fields(line); len(words) == 2 && strings.TrimPrefix(words[1], "*") == name {
			return words[0]
		}
	}
	return ""
}
