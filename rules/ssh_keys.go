package rules

import (
	"slices"

	"github.com/planwarden/planwarden/internal/plan"
	"github.com/planwarden/planwarden/internal/plan/redact"
)

// publicKeySettings are where guests take SSH public keys: a list in bpg/proxmox, and a text in Telmate/proxmox.
var publicKeySettings = []string{"initialization.user_account.keys", "sshkeys", "ssh_public_keys"}

// privateKeySetting returns the guest's setting for public keys that holds a private key, or "".
func privateKeySetting(guest plan.Value) string {
	for _, setting := range publicKeySettings {
		keys := guest.Get(attributeNames(setting)...)
		if slices.ContainsFunc(append(texts(keys), keys.Text()), redact.HasPrivateKey) {
			return setting
		}
	}
	return ""
}

func privateKeysInGuests(rv *review) (findings []Finding) {
	for _, r := range rv.guests {
		setting := privateKeySetting(r.After)
		if setting == "" || !creates(r) && r.Action != plan.Update {
			continue
		}
		names := attributeNames(setting)
		f := about(r, "has a private key in", code(setting)+", which is for public keys.").on(setting)
		if creates(r) || !r.Before.Get(names...).Equal(r.After.Get(names...)) {
			f.Message += " The apply would store it in the guest's configuration and in the state."
			f = f.as(Block).fix("Use the public key instead, which is usually the `.pub` file.",
				"If the private key was committed or applied, replace the key pair.")
		} else {
			// The key is exposed already, so blocking other changes would protect nothing.
			f.Message += " It is already stored in the state."
			f = f.fix("Replace the key pair.", "Use the new public key, which is usually the `.pub` file.")
		}
		findings = append(findings, f)
	}
	return findings
}
