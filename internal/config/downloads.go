package config

import (
	"maps"
	"strings"

	"github.com/hashicorp/go-version"
)

// EngineDownloads says which releases may be downloaded. A program whose field is nil is never downloaded.
type EngineDownloads struct {
	Tofu       *Download `yaml:"tofu"`
	Terraform  *Download `yaml:"terraform"`
	Terragrunt *Download `yaml:"terragrunt"`
}

// Download allows some releases of one program.
type Download struct {
	// Versions is a constraint.
	Versions string `yaml:"versions"`
	// Mirror, unless empty, is the address to download from instead of the publisher's.
	Mirror string `yaml:"mirror"`
	// PublicKey, unless empty, is the OpenPGP key that is trusted in place of the publisher's, in armored form.
	PublicKey string `yaml:"public_key"`
}

// ByProgram returns the entries that are set, under "tofu", "terraform" and "terragrunt".
func (d EngineDownloads) ByProgram() map[string]*Download {
	all := map[string]*Download{"tofu": d.Tofu, "terraform": d.Terraform, "terragrunt": d.Terragrunt}
	maps.DeleteFunc(all, func(_ string, entry *Download) bool { return entry == nil })
	return all
}

func (l loader) downloads(all EngineDownloads) {
	for name, d := range all.ByProgram() {
		key := "engine_downloads." + name
		if _, err := version.NewConstraint(d.Versions); err != nil {
			l.add(key+".versions", `expected the range that may be downloaded, such as ">= 1.8, < 2"`)
		}
		if d.Mirror != "" {
			d.Mirror = l.site(key+".mirror", d.Mirror)
		}
		switch {
		case d.PublicKey == "":
		case name == "terragrunt":
			l.add(key+".public_key", "is not used: Terragrunt is checked by its checksum alone")
		case !strings.Contains(d.PublicKey, "BEGIN PGP PUBLIC KEY BLOCK"):
			l.add(key+".public_key", "expected the key itself, as `gpg --armor --export` prints it: use ${file:PATH}")
		}
	}
}
