package rules

import (
	"fmt"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/goccy/go-yaml"

	"github.com/planwarden/planwarden/internal/testbed/corpus"
)

// scene is a plan and what its review must say. In all of its texts, ' stands for "
// and VE_ for bpg's long prefix.
type scene struct {
	resources []string
	// top holds more members of the plan.
	top, policy string
	files, base map[string]string
	in          Input
	// want has one entry for each finding, in order: "SEVERITY RULE ADDRESS", and
	// then, after each " | ", a part of its message, fix, snippet or FILE:LINE.
	want []string
	// never is in no finding.
	never string
}

var expand = strings.NewReplacer("'", `"`, "VE_", "proxmox_virtual_environment_").Replace

func tree(files map[string]string) fstest.MapFS {
	fsys := fstest.MapFS{}
	for name, text := range files {
		fsys[name] = &fstest.MapFile{Data: []byte(expand(text))}
	}
	return fsys
}

func policyOf(t *testing.T, text string) (p Policy) {
	t.Helper()
	if err := yaml.UnmarshalWithOptions([]byte(expand(text)), &p, yaml.Strict()); err != nil {
		t.Fatal(err)
	}
	if err := p.Validate(); err != nil {
		t.Fatal(err)
	}
	return p
}

func (s scene) findings(t *testing.T) []Finding {
	t.Helper()
	if s.files != nil {
		s.in.Source = tree(s.files)
	}
	if s.base != nil {
		s.in.Base = tree(s.base)
	}
	if !strings.Contains(s.top, "'configuration'") {
		s.top = strings.TrimSuffix("'configuration':{'root_module':{}},"+s.top, ",")
	}
	s.in.Policy = policyOf(t, s.policy)
	return check(t, expand(corpus.PlanWith(s.top, s.resources...)), s.in)
}

func play(t *testing.T, scenes map[string]scene) {
	t.Helper()
	for name, s := range scenes {
		t.Run(name, func(t *testing.T) {
			var got []string
			for _, f := range s.findings(t) {
				got = append(got, fmt.Sprintf("%s %s %s\n%s %s\n%s\n%s:%d",
					f.Severity, f.Rule, f.Address, f.Message, f.Fix, f.Snippet, f.File, f.Line))
			}
			if all := strings.Join(got, "\n\n"); len(got) != len(s.want) ||
				s.never != "" && strings.Contains(all, s.never) {
				t.Fatalf("want %q and never %q, got:\n%s", s.want, s.never, all)
			}
			for i, want := range s.want {
				for _, part := range strings.Split(expand(want), " | ") {
					if !strings.Contains(got[i], part) {
						t.Errorf("want %q in:\n%s", part, got[i])
					}
				}
			}
		})
	}
}

// change returns an entry of resource_changes. more holds other members of the change, or the reason.
func change(address, actions, before, after string, more ...string) string {
	calls, name := splitAddress(address)
	resourceType, resourceName, _ := strings.Cut(name, ".")
	module, reason, provider := "", "", bpg
	if len(calls) > 0 {
		module = address[:strings.Index(address, "."+resourceType)]
	}
	if strings.HasPrefix(resourceType, "proxmox_lxc") || resourceType == telmateVM ||
		resourceType == "proxmox_cloud_init_disk" {
		provider = telmate
	}
	members := []string{"'before':" + before, "'after':" + after}
	for _, m := range more {
		if strings.HasPrefix(m, "'") {
			members = append(members, m)
		} else {
			reason = m
		}
	}
	escape := strings.NewReplacer("'", `\'`).Replace
	return fmt.Sprintf("{'mode':'managed','address':'%s','module_address':'%s','type':'%s','name':'%s',"+
		"'provider_name':'registry.opentofu.org/%s',"+
		"'action_reason':'%s','change':{'actions':['%s'],%s}}",
		escape(address), escape(module), resourceType, resourceName, provider, reason,
		strings.ReplaceAll(actions, ",", "','"), strings.Join(members, ","))
}

func create(address, after string, more ...string) string {
	return change(address, "create", "null", after, more...)
}

func keep(address, values string) string { return change(address, "no-op", values, values) }

func remove(address, before string) string {
	return change(address, "delete", before, "null", "delete_because_no_resource_config")
}

// edit changes old to replacement in values.
func edit(address, actions, values, old, replacement string, more ...string) string {
	return change(address, actions, values, strings.Replace(values, old, replacement, 1), more...)
}

// vm returns the values of a running bpg VM with one disk.
func vm(name string, vmid int, more ...string) string {
	return fmt.Sprintf("{'id':'%d','vm_id':%[1]d,'name':'%s','node_name':'pve01','started':true,"+
		"'disk':[{'interface':'scsi0','size':40,'datastore_id':'ceph'}]%s}", vmid, name,
		strings.Join(append([]string{""}, more...), ","))
}

func withAddress(ip string) string {
	return "'initialization':[{'ip_config':[{'ipv4':[{'address':'" + ip + "/24'}]}]}]"
}

func drifted(entries ...string) string {
	return "'resource_drift':[" + strings.Join(entries, ",") + "]"
}

// configured returns a configuration with one pinned bpg provider.
func configured(providerExpressions, rootModule string) string {
	return "'configuration':{'provider_config':{'proxmox':{'name':'proxmox'," +
		"'full_name':'registry.opentofu.org/bpg/proxmox'," +
		"'version_constraint':'0.111.1','expressions':{" + providerExpressions + "}}},'root_module':{" +
		rootModule + "}}"
}

const remote = "terraform {\n backend 'http' {}\n}\n"
