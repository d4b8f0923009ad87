package rules

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"

	tfjson "github.com/hashicorp/terraform-json"

	"github.com/planwarden/planwarden/internal/plan/redact"
	"github.com/planwarden/planwarden/internal/plan/source"
)

// SecretInCode is the ID of the rule whose findings point at a secret.
const SecretInCode = "secret-in-code"

var secretRules = []Rule{{
	ID: SecretInCode, Severity: Warn, check: secrets,
	Summary: "A password, token or private key is written in the code",
	Explanation: "Everyone who can read the repository can see it, and git keeps it after you delete it. The rule " +
		"checks arguments, variables, locals, `.tfvars` files and cloud-init text. It skips files that git ignores, " +
		"and never shows the secret. A private key that a plan adds to a guest's SSH public keys is reported " +
		"as `block`.",
}}

var (
	// namesOfSecrets matches keys that hold a secret's name or ID, or a public value, although they look secret.
	namesOfSecrets = regexp.MustCompile(
		`(?i)^secret$|(existing|pull|tls)_?secret$|access_key$|(proxy|gpu|pci|usb|first|second)_pass$`)
	// publicName matches the names of variables whose value is not a secret, even if they are marked as sensitive.
	publicName = regexp.MustCompile(
		`(?i)(^|_)(id|ids|url|uri|endpoint|host|hostname|user|username|name|email|ip|address|path|file|node|domain|` +
			`storage|datastore|pool|bridge|gateway|cidr|port|server|realm)$|pub|ssh_?keys?$|user$`)
	// placeholder matches values that take the place of a secret: a path, a template variable, a flag, a row of stars.
	placeholder = regexp.MustCompile(
		`^(~?/|\.\.?/|\$\{?[A-Za-z_]+\}?$|\{\{|<.*>$|(true|false|yes|no|null|none|[*xX!-]+)$|ssh-|` +
			`(op|vault|ref\+\w+)://|arn:)|` +
			`^[a-z][a-z\d_.-]*(/[a-z\d_.-]+)+$|\.(pem|key|json|txt)$|\bid_(rsa|ecdsa|ed25519)$`)
	// secretShape finds a secret within text: a Proxmox token, a private key, or a password in a URL or in cloud-init.
	secretShape = regexp.MustCompile(
		`@[\w.-]+![\w.-]+=[\w-]{8,}|PRIVATE KEY-----\s+[\w+/]{20}|://[^\s/:@]+:[\w.~!*%+-]+@|` +
			`\n[ -]*(password|plain_text_passwd): +["']?[\pL\w!@%^&+-]|` +
			`chpasswd:\s+(expire: \w+\s+)?list:[\s|-]+[\w.-]+:[\pL\w!@%^&+-]`)
)

func secretName(name string) bool {
	return redact.SecretName(name) && !namesOfSecrets.MatchString(name) ||
		name == "pw" || strings.HasSuffix(name, "_pw")
}

var codeWord = regexp.MustCompile(`\w+`)

// MayHoldSecret reports whether some code names a secret, or has the shape of one.
func MayHoldSecret(code string) bool {
	return slices.ContainsFunc(codeWord.FindAllString(code, -1), secretName) ||
		secretShape.MatchString(code) || redact.New().String(code) != code
}

func literalSecret(text string) bool {
	return strings.TrimSpace(text) != "" && source.Known(text) && !placeholder.MatchString(text)
}

func secretFinding(name, where string) Finding {
	return Finding{
		Message: code(name) + " has a secret written " + where + ".",
		Fix: "Change the secret, because git keeps it in the history. " +
			"Pass the new secret in the environment: as the provider's own variable, " +
			"or as `TF_VAR_` for a sensitive variable.",
		Stake: name + " " + where,
	}
}

func secrets(rv *review) []Finding { return append(secretInCode(rv), privateKeysInGuests(rv)...) }

func secretInCode(rv *review) []Finding {
	if rv.code == nil {
		return rv.secretsInPlan()
	}
	s := secretSearch{rv: rv, seen: map[source.Place]bool{}}
	for _, module := range rv.code.All() {
		for _, block := range module.Top().Members() {
			s.block(block)
		}
	}
	terragrunt, _ := rv.code.Terragrunt()
	for _, file := range slices.Concat(rv.code.VariableFiles(), terragrunt) {
		s.within(file)
	}
	return s.findings
}

type secretSearch struct {
	rv       *review
	seen     map[source.Place]bool
	findings []Finding
}

func (s *secretSearch) block(block source.Value) {
	switch block.Name() {
	case "variable":
		for _, variable := range block.Members() {
			s.variable(variable)
		}
	case "terraform":
		s.within(block.Get("backend"))
		s.within(block.Get("cloud"))
		s.within(block.Get("encryption"))
	case "output", "check":
	default:
		s.within(block)
	}
}

// variable searches a variable's values. It skips the description, which often shows what a token looks like.
func (s *secretSearch) variable(variable source.Value) {
	name := variable.Name()
	values := variable.All("default")
	for _, value := range values {
		s.value(value)
	}
	if !secretName(name) && (variable.Text("sensitive") != "true" || publicName.MatchString(name)) {
		return
	}
	for _, file := range s.rv.code.VariableFiles() {
		values = append(values, file.All(name)...)
	}
	for _, value := range values {
		if literalSecret(value.Written()) {
			s.report(name, value)
		}
	}
}

func (s *secretSearch) within(parent source.Value) {
	for _, member := range parent.Members() {
		s.value(member)
	}
}

func (s *secretSearch) value(v source.Value) {
	if secretName(v.Name()) {
		for _, origin := range v.Origins() {
			if literalSecret(origin.Written()) {
				s.report(v.Name(), origin)
			}
		}
	}
	if secretShape.MatchString(v.Written()) {
		s.report(v.Name(), v)
	}
	s.within(v)
}

var sampleFile = regexp.MustCompile(`(?i)(^|[/._-])(example|sample)[._-][^/]*tfvars`)

func (s *secretSearch) report(name string, v source.Value) {
	place := v.Place()
	if s.seen[place] || sampleFile.MatchString(place.File) || !s.rv.InService && s.rv.code.Ignored(place.File) {
		return
	}
	s.seen[place] = true
	s.findings = append(s.findings, secretFinding(s.rv.Plan.Redact(name), "in "+code(place.File)).at(place))
}

// secretsInPlan searches the plan's copy of the configuration, for a review without the source. That copy has the
// constants, but no locals or files.
func (rv *review) secretsInPlan() (findings []Finding) {
	var search func(expressions map[string]*tfjson.Expression, where string)
	search = func(expressions map[string]*tfjson.Expression, where string) {
		for _, name := range slices.Sorted(maps.Keys(expressions)) {
			e := expressions[name]
			if e == nil || e.ExpressionData == nil {
				continue
			}
			text, _ := e.ConstantValue.(string)
			if secretName(name) && literalSecret(text) || secretShape.MatchString(text) {
				findings = append(findings, secretFinding(name, where))
			}
			for _, block := range e.NestedBlocks {
				search(block, where)
			}
		}
	}
	for _, p := range rv.providers() {
		search(p.Expressions, "in the provider "+code(p.key))
	}
	for _, address := range slices.Sorted(maps.Keys(rv.declared())) {
		search(rv.declared()[address].Expressions, "in "+code(address))
	}
	root := rv.configModule(nil)
	for _, name := range slices.Sorted(maps.Keys(root.ModuleCalls)) {
		search(cmp.Or(root.ModuleCalls[name], &tfjson.ModuleCall{}).Expressions, "in "+code("module."+name))
	}
	defaults := map[string]*tfjson.Expression{}
	for name, variable := range root.Variables {
		value := cmp.Or(variable, &tfjson.ConfigVariable{}).Default
		defaults[name] = &tfjson.Expression{ExpressionData: &tfjson.ExpressionData{ConstantValue: value}}
	}
	search(defaults, "as its default")
	return findings
}
