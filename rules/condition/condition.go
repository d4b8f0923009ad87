// Package condition runs the CEL expressions of custom rules over one change of a plan.
package condition

import (
	"errors"
	"fmt"
	"strings"
	"sync"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/ext"
	"cel.dev/cel-go/interpreter"

	"github.com/planwarden/planwarden/internal/plan"
)

const (
	// MaxLength is the most characters that an expression may have.
	MaxLength = 4096
	// MaxCost bounds the work for one change, in CEL's units: about one for each operation.
	MaxCost = 100_000
)

// ErrUnknown says that the answer depends on a value that is known only after the apply.
var ErrUnknown = errors.New("a value is known only after the apply")

// Condition is a compiled expression.
type Condition struct{ program cel.Program }

var environment = sync.OnceValues(func() (*cel.Env, error) {
	options := []cel.EnvOption{
		cel.ParserExpressionSizeLimit(MaxLength), cel.CrossTypeNumericComparisons(true), cel.OptionalTypes(),
		cel.ExtendedValidations(), ext.Strings(), ext.Sets(),
	}
	for name, v := range variables {
		options = append(options, cel.Variable(name, v.kind))
	}
	return cel.NewEnv(options...)
})

// Compile checks an expression's syntax, names and types.
func Compile(expression string) (*Condition, error) {
	env, err := environment()
	if err != nil {
		return nil, fmt.Errorf("set up CEL: %w", err)
	}
	ast, issues := env.Compile(expression)
	if issues.Err() != nil {
		first := issues.Errors()[0]
		hint := ""
		if strings.HasPrefix(first.Message, "undeclared reference") {
			hint = "; the variables are " + strings.Join(names(), ", ")
		}
		message := strings.TrimSuffix(first.Message, " (in container '')")
		column, line := max(0, first.Location.Column())+1, max(1, first.Location.Line())
		return nil, fmt.Errorf("%s, at character %d of line %d%s", message, column, line, hint)
	}
	if result := ast.OutputType(); !result.IsExactType(cel.BoolType) && !result.IsExactType(cel.DynType) {
		return nil, fmt.Errorf("gives %s, not true or false; compare it with something", result)
	}
	program, err := env.Program(ast, cel.CostLimit(MaxCost), cel.EvalOptions(cel.OptOptimize))
	if err != nil {
		return nil, err
	}
	return &Condition{program}, nil
}

// Holds reports whether the condition is true for a change in a root module. A condition that reads a missing
// attribute is false. Errors quote no value from the plan.
func (c *Condition) Holds(root, folder string, r *plan.Resource) (bool, error) {
	result, _, err := c.program.Eval(&change{root: root, folder: folder, Resource: r})
	switch _, cancelled := errors.AsType[interpreter.EvalCancelledError](err); {
	case cancelled:
		return false, fmt.Errorf("it takes more than %d steps", MaxCost)
	case err != nil && isMissingAttribute(err):
		return false, nil
	case err != nil && strings.HasPrefix(err.Error(), "no such overload"):
		return false, errors.New("it uses a value as another type than it has")
	case err != nil:
		return false, errors.New("a conversion, a pattern or a calculation in it is not valid for these values")
	case types.IsUnknown(result):
		return false, ErrUnknown
	}
	holds, ok := result.Value().(bool)
	if !ok {
		return false, fmt.Errorf("it gives %s, not true or false", result.Type().TypeName())
	}
	return holds, nil
}

func isMissingAttribute(err error) bool {
	return strings.HasPrefix(err.Error(), "no such key") || strings.HasPrefix(err.Error(), "index out of ")
}
