package rules

import (
	"testing"
)

func backend(kind, settings string) string {
	return "terraform {\n backend '" + kind + "' {\n" + settings + "\n}\n}\n"
}

func TestState(t *testing.T) {
	const s3, resource = "bucket = 'b'\nkey = 'web'\n", "resource 'a' 'b' {}\n"
	locked := backend("s3", s3+"use_lockfile = true")
	one := func(text string) map[string]string { return map[string]string{"main.tf": text} }
	at := func(url string) map[string]string {
		return one(backend("http", "address = '"+url+"'\nlock_address = 'x'"))
	}
	unit := func(parent string) map[string]string {
		return map[string]string{
			"env/a/main.tf": resource, "env/a/terragrunt.hcl": "include 'root' {\n" +
				" path = find_in_parent_folders('root.hcl')\n}", "root.hcl": parent,
		}
	}
	inUnit, minio := Input{Root: "env/a"}, []string{keep("VE_vm.a", vm("minio", 1, withAddress("10.0.0.9")))}
	play(t, map[string]scene{
		"no backend":               {files: one(resource), want: []string{"warn state-local"}},
		"the engine knows better":  {files: one(resource), in: Input{InService: true}},
		"no configuration to read": {files: map[string]string{"README.md": ""}},
		"a file that is broken":    {files: one("terraform {")},
		"a backend in JSON": {
			files: map[string]string{"a.tf.json": "{'terraform':{'backend':{'s3':{\n'bucket':'b','key':'k'}}}}"},
			want:  []string{"warn state-unlocked | a.tf.json:1"},
		},
		"an override": {
			files: map[string]string{"a.tf": remote, "z_override.tf": backend("local", "")},
			want:  []string{"state-local | z_override.tf:2"},
		},
		"a child's backend": {
			files: map[string]string{"main.tf": "module 'm' {\n source = './m'\n}", "m/main.tf": remote},
			want:  []string{"state-local"},
		},
		"locked":                 {files: one(locked)},
		"settings given to init": {files: one(backend("s3", "region = 'x'"))},
		"http without a lock": {
			files: one(backend("http", "address = 'https://a/b'")), want: []string{"state-unlocked | lock_address"},
		},
		"Terragrunt's remote_state": {
			files: unit("remote_state {\n backend = 's3'\n config = {\n bucket = 'b'\n" +
				" key = '${path_relative_to_include()}/a'\n}\n}"), in: inUnit,
			want: []string{"warn state-unlocked | root.hcl:1"},
		},
		"a generated backend": {
			files: unit("generate 'b' {\n contents = <<EOF\n" + backend("s3", "bucket = '${local.b}'\nkey = 'k'") +
				"EOF\n}"), in: inUnit, want: []string{"state-unlocked"},
		},
		"a template may generate one": {files: unit("generate 'b' {\n contents = file('b.tftpl')\n}"), in: inUnit},
		"Terragrunt sets none":        {files: unit("inputs = {}"), in: inUnit, want: []string{"state-local"}},
		"a copied folder": {
			files: map[string]string{
				"a/main.tf": locked, "b/main.tf": backend("s3", s3),
				"c/main.tf": backend("s3", "bucket = 'c'\nkey = 'web'"), ".terraform/x/main.tf": locked,
			},
			in: Input{Root: "a"}, want: []string{"warn state-shared | `a` uses the same state as `b`,"},
		},
		"the service names the copy": {
			files: one(locked), in: Input{InService: true, SameState: []string{"b"}},
			want: []string{"warn state-shared | `b`"},
		},
		"an address given elsewhere": {files: one(remote), in: Input{InService: true, SameState: []string{"b"}}},
		"on a guest, by address": {
			files: at("https://u@10.0.0.9:9000/s"), resources: minio,
			want: []string{"warn state-on-cluster | minio (VM 1"},
		},
		"on a guest, by name": {
			files: at("https://minio.lab.example/s"), resources: minio, want: []string{"state-on-cluster"},
		},
		"on a service of that name": {files: at("https://minio.com/s"), resources: minio},
		"on the node": {
			files: at("https://pve:9000"), top: configured("'endpoint':{'constant_value':'https://PVE:8006/'}", ""),
			want: []string{"state-on-cluster | Proxmox host"},
		},
		"in the range of the guests": {
			files: at("http://10.0.0.5"), policy: "proxmox: {ip_ranges: [10.0.0.0/24]}",
			want: []string{"state-on-cluster | reserved"},
		},
	})
}

func TestPins(t *testing.T) {
	for constraint, want := range map[string]bool{
		"0.111.1": true, "= 3.0.2-rc09": true, "~> 0.111.0": true, "~> 2.9": true, ">= 0.100, < 0.112": true,
		"": false, ">= 0.100.0": false, "~> 0.111": false, ">= 0.60, < 1.0.0": false, "!= 0.5.0": false,
	} {
		if pins(constraint) != want {
			t.Errorf("pins(%q) is %v", constraint, !want)
		}
	}
}

func TestProviders(t *testing.T) {
	const open = "'configuration':{'provider_config':{'p':{'name':'proxmox'," +
		"'full_name':'registry.opentofu.org/bpg/proxmox'}},'root_module':{}}"
	requires := func(version string) string {
		return "terraform {\n required_providers {\n proxmox = { source = 'bpg/proxmox', version = '" +
			version + "' }\n}\n}\n"
	}
	fromVariable := func(setting, name, value string) string {
		return "'variables':{'" + name + "':{'value':" + value + "}}," +
			configured("'"+setting+"':{'references':['var."+name+"']}", "")
	}
	provider := func(body string) map[string]string {
		return map[string]string{
			"a.tf": remote + "locals {\n pve = { user = '${var.who}@pam' }\n}\nprovider 'proxmox' {\n" + body + "\n}",
		}
	}
	play(t, map[string]scene{
		"open": {top: open, want: []string{"warn provider-unpinned"}},
		"pinned by a module": {
			top: open, files: map[string]string{
				"a.tf": remote + "module 'm' {\n source = './m'\n}", "m/a.tf": requires("0.1.0"),
			},
		},
		"pinned by the lock": {
			top: open, files: map[string]string{
				"a.tf":                remote,
				".terraform.lock.hcl": "provider 'registry.opentofu.org/bpg/proxmox' {\n version = '0.1.0'\n}",
			},
		},
		"another constraint": {
			files: map[string]string{"a.tf": remote + requires("0.2.0")},
			base:  map[string]string{"a.tf": requires("0.1.0")}, want: []string{"provider-upgrade | a.tf:6"},
		},
		"another spelling": {
			files: map[string]string{"a.tf": remote + requires("= 0.1.0")},
			base:  map[string]string{"a.tf": requires("0.1.0")},
		},
		"a new root": {
			files: map[string]string{"a.tf": remote + requires("0.1.0")}, base: map[string]string{},
			want: []string{"info new-code"},
		},
		"root's token": {
			top: fromVariable("api_token", "t", "'root@pam!ci=CANARY-1234'"), want: []string{"warn pve-root-auth"},
			never: "CANARY",
		},
		"another realm": {top: fromVariable("username", "u", "'root@pve'")},
		"root through locals": {
			top: fromVariable("username", "who", "'root'"), files: provider("username = local.pve.user"),
			want: []string{"pve-root-auth | a.tf:8"},
		},
		"checks skipped": {
			top: fromVariable("insecure", "skip_tls", "true"), want: []string{"warn pve-insecure-tls"},
		},
		"perhaps negated": {top: fromVariable("insecure", "verify", "true")},
		"negated": {
			top: fromVariable("insecure", "verify", "false"), files: provider("insecure = !var.verify"),
			want: []string{"pve-insecure-tls"},
		},
		"only in the lab": {
			top:   fromVariable("insecure", "env", "'prod'"),
			files: provider("insecure = var.env == 'lab' ? true : false"),
		},
	})
}

func TestSecretsInCode(t *testing.T) {
	scenes := map[string]scene{}
	const usesPassword = "resource 'a' 'b' {\n cipassword = var.pw\n}\n"
	for name, c := range map[string]struct {
		files map[string]string
		place string
	}{
		"through a local": {map[string]string{
			"a.tf": "locals {\n p = 'CANARY'\n}\nresource 'a' 'b' {\n password = sensitive(local.p)\n}",
		}, "a.tf:2"},
		"through a module": {map[string]string{
			"a.tf": "module 'm' {\n source = './m'\n pw = 'CANARY'\n}", "m/a.tf": usesPassword,
		}, "a.tf:3"},
		"in a tfvars file": {map[string]string{"a.tf": usesPassword, "prod.tfvars.json": "{\n'pw':'CANARY'}"},
			"prod.tfvars.json:2"},
		"in a map of guests": {map[string]string{"a.auto.tfvars": "vms = {\n a = {\n password = 'CANARY'\n}\n}"},
			"a.auto.tfvars:3"},
		"a sensitive default": {map[string]string{
			"a.tf": "variable 'x' {\n sensitive = true\n default = 'CANARY'\n}",
		}, "a.tf:3"},
		"in a folder of tfvars": {map[string]string{"a.tf": usesPassword, "env/prod.tfvars": "pw = 'CANARY'"},
			"env/prod.tfvars:1"},
		"others' tfvars": {map[string]string{
			"a.tf": usesPassword, "examples/a.tfvars": "pw = 'CANARY'", "b/a.tf": "", "b/a.tfvars": "pw = 'CANARY'",
		}, ""},
		"under a short name": {map[string]string{"a.tf": "locals {\n vms = { a = { root_pw = 'CANARY' } }\n}"},
			"a.tf:2"},
		"as a fallback": {map[string]string{
			"a.tf": "resource 'a' 'b' {\n password = coalesce(var.p, 'CANARY')\n}",
		}, "a.tf:2"},
		"in chpasswd": {map[string]string{
			"a.tf": "locals {\n d = <<E\nchpasswd:\n  list: |\n    root:CANARY\nE\n}",
		}, "a.tf:2"},
		"paths and flags": {map[string]string{
			"a.tf": "locals {\n private_key = 'keys/id_ed25519'\n vault_secret = 'kv/data/pve'\n" +
				" generate_password = 'yes'\n proxy_pass = 'app'\n}",
		}, ""},
		"in cloud-init": {map[string]string{
			"a.tf": "locals {\n d = <<E\n#cloud-config\npassword: CANARY\nE\n}",
		}, "a.tf:2"},
		"in Terragrunt's inputs": {map[string]string{
			"terragrunt.hcl": "inputs = merge({\n pm_password = 'CANARY'\n})",
		}, "terragrunt.hcl:2"},
		"a file that git ignores": {map[string]string{
			"a.tf": usesPassword, "terraform.tfvars": "pw = 'CANARY'", ".gitignore": "*.tfvars\n",
		}, ""},
		"interpolated": {map[string]string{
			"a.tf": "locals {\n d = <<E\n#\npassword: ${var.p}\nlock_passwd: false\nE\n" +
				" api_token = '${var.id}=${var.s}'\n}",
		}, ""},
		"a description": {map[string]string{
			"a.tf": "variable 'token' {\n description = 'as user@pve!name=0000-1111-2222'\n default = ''\n}",
		}, ""},
		"no secrets": {
			map[string]string{"a.tf": "variable 'api_url' {\n sensitive = true\n default = 'https://a'\n}\n" +
				"provider 'a' {\n private_key = '~/.ssh/id'\n pm_api_token_id = 'a@pve!b'\n password = null\n" +
				" secret = 'name'\n token = file('t')\n}"}, ""},
	} {
		c.files["backend.tf"] = remote
		s := scene{files: c.files, never: "CANARY"}
		if c.place != "" {
			s.want = []string{"warn secret-in-code | \n" + c.place}
		}
		scenes[name] = s
	}
	scenes["committed although ignored"] = scene{
		files: map[string]string{"a.tfvars": "password = 'CANARY'", ".gitignore": "*.tfvars"},
		in:    Input{InService: true}, want: []string{"secret-in-code"},
	}
	scenes["without the source"] = scene{
		top: configured("'password':{'constant_value':'CANARY'}", ""), want: []string{"secret-in-code | the provider"},
		never: "CANARY",
	}
	play(t, scenes)
}
