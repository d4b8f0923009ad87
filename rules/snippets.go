package rules

import (
	"bytes"
	"crypto/sha256"
	"io"
	"io/fs"
	"path"
	"slices"

	"github.com/planwarden/planwarden/internal/plan"
	"github.com/planwarden/planwarden/internal/plan/cluster"
)

var fileRules = []Rule{
	{
		ID: "pve-snippet-unlisted", Severity: Warn, check: eachChange(snippetUnlisted),
		Summary: "A snippet seems deleted, but may only be hidden from the plan's token",
		Explanation: "Proxmox lists snippets only for a token with `Datastore.Allocate` on their storage. Without " +
			"it, bpg/proxmox plans to upload the file again, and to replace each VM that uses it.",
	},
	{
		ID: "pve-file-edit-unseen", Severity: Warn, check: fileEditUnseen,
		Summary: "The branch edits a file that the provider will not upload again",
		Explanation: "bpg/proxmox compares the path of a `source_file`, not its content, so the cluster keeps the " +
			"old file. The rule needs the target branch.",
	},
}

// unlistedSnippet returns r's former volume, and whether r is a snippet that the provider did not find.
func (rv *review) unlistedSnippet(r *plan.Resource) (cluster.Volume, bool) {
	if kind(r) != "file" || r.Action != plan.Create || !rv.vanished(r) {
		return cluster.Volume{}, false
	}
	was := rv.drifted[r.Address].Before
	return cluster.Volume{Node: was.Get("node_name").Text(), ID: was.Get("id").Text()}, contentOf(was) == "snippets"
}

func (rv *review) grantSnippets(snippet cluster.Volume) string {
	return paragraph(
		"Grant `Datastore.Allocate` on", code(rv.Plan.Redact("/storage/"+snippet.Storage())),
		"to the token that is used for plans, and plan again.",
		"That privilege also allows deleting, so keep snippets on a separate storage.",
	)
}

func snippetUnlisted(rv *review, r *plan.Resource) Finding {
	snippet, unlisted := rv.unlistedSnippet(r)
	if !unlisted {
		return Finding{}
	}
	f := about(r, "was not found, and the plan uploads it again. It may still be there:",
		"Proxmox hides snippets from a token that lacks `Datastore.Allocate` on their storage.")
	return f.fix(rv.grantSnippets(snippet))
}

// unlistedSnippetsOf returns the snippets that a replaced guest uses, and that the provider did not find.
func (x *Inspection) unlistedSnippetsOf(guest *plan.Resource) (snippets []cluster.Volume) {
	if guest.Action != plan.Replace {
		return nil
	}
	var used []string
	for _, kind := range []string{"user", "vendor", "network", "meta"} {
		if name := kind + "_data_file_id"; guest.After.Get("initialization", name).Unknown() {
			used = append(used, guest.Before.Get("initialization", name).Text())
		}
	}
	if len(used) == 0 {
		return nil
	}
	for _, r := range x.changed {
		if snippet, unlisted := x.unlistedSnippet(r); unlisted && slices.Contains(used, snippet.ID) {
			snippets = append(snippets, snippet)
		}
	}
	return snippets
}

func (x *Inspection) snippetHidden(r *plan.Resource) Finding {
	for _, snippet := range x.unlistedSnippetsOf(r) {
		there, listed := x.snapshot.Volumes[snippet]
		mayList, asked := x.snapshot.ProviderLists[snippet.Storage()]
		switch {
		case there:
			f := about(r, "is replaced for no reason: its snippet", x.quote(snippet.ID), "is still there,",
				"but the token that plans lacks `Datastore.Allocate`, and cannot see it.")
			return f.fix(x.grantSnippets(snippet))
		case !listed && asked && !mayList:
			return about(r, "would be replaced in every plan: the token that plans lacks `Datastore.Allocate`,",
				"and cannot see its snippet", x.quote(snippet.ID)+".").fix(x.grantSnippets(snippet))
		case !listed && !asked:
			x.skip("whether the snippet " + x.quote(snippet.ID) + " exists")
		}
	}
	return Finding{}
}

func fileEditUnseen(rv *review) (findings []Finding) {
	if rv.Source == nil || rv.Base == nil {
		return nil
	}
	for r := range rv.resources() {
		local := r.After.Get("source_file", "path").Text()
		if kind(r) != "file" || creates(r) || local == "" || path.IsAbs(local) {
			continue
		}
		name := path.Join(rv.Root, local)
		before, after := contentSum(rv.Base, name), contentSum(rv.Source, name)
		if before == nil || after == nil || bytes.Equal(before, after) {
			continue
		}
		findings = append(findings, about(r, "is not uploaded again, although", code(rv.Plan.Redact(name)), "changes:",
			"the provider does not see edits to a `source_file`.").on("source_file").
			fix("Use `source_raw` with `data = file(…)`, or for a binary file set `checksum = filesha256(…)`.",
				"The file is then replaced with each edit, and so is each VM that refers to its `id`."))
	}
	return findings
}

// contentSum returns nil for a file that cannot be read.
func contentSum(fsys fs.FS, name string) []byte {
	if info, err := fs.Stat(fsys, name); err != nil || !info.Mode().IsRegular() {
		return nil
	}
	file, err := fsys.Open(name)
	if err != nil {
		return nil
	}
	defer func() { _ = file.Close() }()
	hash := sha256.New()
	if _, err := io.Copy(hash, file); err != nil {
		return nil
	}
	return hash.Sum(nil)
}
