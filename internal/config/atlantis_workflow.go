package config

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/planwarden/planwarden/internal/support/wording"
)

type atlantisWorkflow struct {
	Plan  atlantisStage `yaml:"plan"`
	Apply atlantisStage `yaml:"apply"`

	Import      ignored `yaml:"import"`
	PolicyCheck ignored `yaml:"policy_check"`
	StateRm     ignored `yaml:"state_rm"`
}

type atlantisStage struct {
	// Steps are each a word, or a map with one key.
	Steps []*yaml.Node `yaml:"steps"`
}

// workflow has the steps of the plan and apply stages. planwarden ignores the other stages.
type workflow struct{ plan, apply []step }

type step struct {
	kind string
	args []string
	// command is the shell command of a run, env or multienv step.
	command string
}

var stepKinds = []string{
	"init", "plan", "show", "apply", "policy_check", "import", "state_rm", "run", "env", "multienv",
}

func (r *atlantisReader) readWorkflows(defined map[string]atlantisWorkflow) {
	r.workflows = map[string]workflow{defaultWorkflow: {plan: []step{{kind: "plan"}}, apply: []step{{kind: "apply"}}}}
	for _, name := range slices.Sorted(maps.Keys(defined)) {
		key := child("workflows", keyName(name))
		r.workflows[name] = workflow{
			plan:  r.readStage(key, "plan", defined[name].Plan),
			apply: r.readStage(key, "apply", defined[name].Apply),
		}
	}
}

const defaultWorkflow = "default"

func (r *atlantisReader) readStage(key, kind string, stage atlantisStage) (steps []step) {
	if stage.Steps == nil {
		return []step{{kind: kind}}
	}
	for i, node := range stage.Steps {
		if node != nil {
			steps = append(steps, r.readStep(item(key+"."+kind+".steps", i), node))
		}
	}
	return steps
}

func (r *atlantisReader) readStep(key string, node *yaml.Node) step {
	if node.Kind == yaml.ScalarNode {
		r.oneOf(key, node.Value, stepKinds...)
		return step{kind: node.Value}
	}
	entries := r.entries(node, key)
	if len(entries) != 1 {
		r.add(key, "expected one step, such as `plan` or `run: COMMAND`: indent its settings below it")
		return step{}
	}
	s := step{kind: entries[0].name.Value}
	value := r.visit(entries[0].value)
	r.oneOf(key, s.kind, stepKinds...)
	if value != nil && value.Kind == yaml.ScalarNode && (s.kind == "run" || s.kind == "multienv") {
		s.command = value.Value
		return s
	}
	var settings struct {
		ExtraArgs []string `yaml:"extra_args"`
		Command   string   `yaml:"command"`
		Name      ignored  `yaml:"name"`
		Value     ignored  `yaml:"value"`
		Output    ignored  `yaml:"output"`
		Shell     ignored  `yaml:"shell"`
		ShellArgs ignored  `yaml:"shellArgs"`
	}
	r.value(value, reflect.ValueOf(&settings).Elem(), child(key, keyName(s.kind)))
	s.args = settings.ExtraArgs
	s.command = settings.Command
	return s
}

// followWorkflow gives a root the settings of its project's workflow. It returns why it cannot, or "".
func (r *atlantisReader) followWorkflow(root *Root, p atlantisProject) (declined string) {
	if p.Workflow == "" {
		return ""
	}
	w, defined := r.workflows[p.Workflow]
	subject := "Its workflow `" + keyName(p.Workflow) + "`"
	if !defined {
		return subject + " is not in atlantis.yaml, so it must be in the Atlantis server's file, " +
			"which planwarden cannot see. Copy it into atlantis.yaml, or remove `workflow` from the project."
	}
	reasons := []string{w.commands(), w.gaps()}
	for _, s := range slices.Concat(w.plan, w.apply) {
		reasons = append(reasons, takeArguments(root, s, p))
	}
	if reason := cmp.Or(reasons...); reason != "" {
		return subject + " in atlantis.yaml " + reason
	}
	return ""
}

// clearsInit matches the command that Atlantis's manual puts before an init. A new checkout has no such folder anyway.
var clearsInit = regexp.MustCompile(`^\s*rm\s+-(rf|fr)\s+(\./)?\.terraform/?\s*$`)

// runsEngine matches a command that does what a built-in step does.
var runsEngine = regexp.MustCompile(
	`\b(terraform|tofu|terragrunt)\S*\s+(run\s+(--\s+)?)?(init|plan|apply|show|workspace)\b`)

// commands explains how to replace the workflow's shell commands. It returns "" if the workflow has none.
func (w workflow) commands() string {
	var hooks []string
	hasEngine := false
	// note collects a stage's commands. Those ahead of the step named own need the hook before, and the rest need the
	// hook after.
	note := func(steps []step, own, before, after string) {
		hook := before
		for _, s := range steps {
			switch {
			case s.kind == own:
				hook = after
			case s.kind != "run" || clearsInit.MatchString(s.command):
			case runsEngine.MatchString(s.command):
				hasEngine = true
				if strings.Contains(s.command, " "+own) {
					hook = after
				}
			default:
				hooks = append(hooks, fmt.Sprintf("`%s` for `%s`", hook, startOf(s.command)))
			}
		}
	}
	note(w.plan, "plan", BeforePlan, BeforeApply)
	note(w.apply, "apply", BeforeApply, AfterApply)
	var remedy string
	if hasEngine {
		remedy = " planwarden runs Terraform, OpenTofu and Terragrunt itself, " +
			"so remove the steps that run them, or the " +
			"project's `workflow`. For anything else that those steps do, use a `" +
			BeforePlan + "` or `" + BeforeApply + "` hook."
	}
	if len(hooks) > 0 {
		const mostNamed = 4
		remedy += " Ask the operator to define hooks: " + strings.Join(wording.AtMost(hooks, mostNamed), ", ") + ". " +
			"Then list the root with its `hooks` in " + ProjectFile + "."
	}
	if remedy == "" {
		return ""
	}
	return "runs commands, and planwarden does not run commands from a repository." + remedy
}

// startOf returns a command's first two words, up to any character that could start a secret.
func startOf(command string) string {
	words := strings.Fields(command)
	for i, word := range words {
		words[i] = keyName(word)
		if words[i] != word {
			return strings.Join(words[:i+1], " ")
		}
		if i == 1 && len(words) > 2 {
			return strings.Join(words[:2], " ") + " …"
		}
	}
	return strings.Join(words, " ")
}

// gaps explains any other part of the workflow that planwarden does not support, or returns "".
func (w workflow) gaps() string {
	has := func(steps []step, kinds ...string) bool {
		return slices.ContainsFunc(steps, func(s step) bool { return slices.Contains(kinds, s.kind) })
	}
	switch {
	case has(slices.Concat(w.plan, w.apply), "env", "multienv"):
		return "sets environment variables, which planwarden takes only from its operator. " +
			"Move them to the root's `env` in the server's configuration, and remove those steps."
	case !has(w.plan, "plan") || !has(w.apply, "apply") || has(w.plan, "apply"):
		return "does not simply plan and then apply, as planwarden would. " +
			"Give it one `plan` step and one `apply` step, each in its own stage, or remove the project."
	}
	return ""
}

// harmlessFlags control output, locking and the .terraform folder. planwarden manages all of those itself.
var harmlessFlags = []string{
	"auto-approve", "compact-warnings", "concise", "input", "lock", "lock-timeout", "no-color",
	"reconfigure", "upgrade",
}

// valueFlags may have their value in the next argument.
var valueFlags = []string{"var", "var-file", "backend-config", "parallelism", "lock-timeout"}

// takeArguments gives a root the settings in a step's extra_args. It returns why it cannot, or "".
func takeArguments(root *Root, s step, p atlantisProject) (declined string) {
	if !slices.Contains([]string{"init", "plan", "apply"}, s.kind) {
		return ""
	}
	args, unknown := expandArguments(s.args, p)
	if unknown != "" {
		return "uses the variable `" + keyName(unknown) + "` in `extra_args`, which planwarden does not have. " +
			"Write its value there, or for a secret use `env` in the server's configuration."
	}
	for len(args) > 0 {
		flag, value, hasValue := strings.Cut(strings.TrimLeft(args[0], "-"), "=")
		args = args[1:]
		if slices.Contains(valueFlags, flag) && !hasValue && len(args) > 0 {
			value, args = args[0], args[1:]
		}
		if reason := takeFlag(root, s.kind, flag, unquote(value)); reason != "" {
			return "passes `-" + keyName(flag) + "` to `" + s.kind + "`" + reason
		}
	}
	return ""
}

func takeFlag(root *Root, kind, flag, value string) (declined string) {
	isFile := flag == "var-file" || flag == "backend-config" && !strings.Contains(value, "=")
	switch {
	case slices.Contains(harmlessFlags, flag), flag == "refresh" && value != "false":
	case (flag == "var" || flag == "var-file") && kind != "plan":
		// The plan's variables go to the other commands too.
	case isFile && (value == "" || path.IsAbs(value) || !filepath.IsLocal(path.Join(root.Path, value))):
		return " with a file that is not in the repository. Give a path from the project's folder. " +
			"The operator can place a file there with `files`."
	case flag == "var-file":
		root.VarFiles = append(root.VarFiles, path.Clean(value))
	case flag == "var" && strings.Contains(value, "="):
		name, given, _ := strings.Cut(value, "=")
		root.Vars = append(root.Vars, Var{Name: name, Value: unquote(given), After: len(root.VarFiles)})
	case flag == "backend-config" && kind == "init":
		if key, given, isSetting := strings.Cut(value, "="); isSetting {
			value = key + "=" + unquote(given)
		}
		root.BackendConfig = append(root.BackendConfig, value)
	case flag == "parallelism":
		limit, err := strconv.Atoi(value)
		if err != nil || limit < 1 {
			return " with an invalid value. Give a number of 1 or more."
		}
		root.Parallelism = min(limit, cmp.Or(root.Parallelism, limit))
	default:
		return " in a way that planwarden has no setting for. Remove it from `extra_args`."
	}
	return ""
}

// flagAndValue matches a flag and its value in one argument. That works in Atlantis, where a shell splits them.
var flagAndValue = regexp.MustCompile(`^(--?[a-z-]+)\s+(.*)$`)

// expandArguments fills in the variables that Atlantis sets for a project. It also returns the name of the first
// unknown variable, or "".
func expandArguments(given []string, p atlantisProject) (args []string, unknown string) {
	known := map[string]string{"WORKSPACE": cmp.Or(p.Workspace, defaultWorkspace), "REPO_REL_DIR": p.Dir, "DIR": "."}
	if !strings.Contains(p.Name, "@") { // Only the names that planwarden generates contain an @.
		known["PROJECT_NAME"] = p.Name
	}
	for _, arg := range given {
		arg = os.Expand(strings.TrimSpace(arg), func(name string) string {
			value, isKnown := known[name]
			if !isKnown {
				unknown = cmp.Or(unknown, name)
			}
			return value
		})
		if match := flagAndValue.FindStringSubmatch(arg); match != nil {
			args = append(args, match[1], match[2])
		} else {
			args = append(args, arg)
		}
	}
	return args, unknown
}

// unquote removes the quotes that Atlantis's shell would remove.
func unquote(value string) string {
	for _, quote := range []string{`"`, `'`} {
		inner, opens := strings.CutPrefix(value, quote)
		if inner, closes := strings.CutSuffix(inner, quote); opens && closes && !strings.Contains(inner, quote) {
			return inner
		}
	}
	return value
}
