package protocol

import (
	"crypto/sha256"
	"encoding"
	"encoding/json"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"reflect"
	"slices"
	"strings"
	"testing"
)

// shapes has the hash of what each Number puts on the wire. The line of a Number that was released never changes.
var shapes = map[int]string{
	1: "9e452d72791e5ef6",
}

func (m Method[Args, Value]) shape() string {
	return fmt.Sprint(string(m), "(", shapeOf(reflect.TypeFor[Args]()), ")", shapeOf(reflect.TypeFor[Value]()))
}

var methods = []string{
	Plan.shape(), PlanForDrift.shape(), Tidy.shape(), Stage.shape(), Unmet.shape(), GuestsToBackUp.shape(),
	BackUp.shape(), StopBackups.shape(), Snapshot.shape(), Start.shape(), Await.shape(), Progress.shape(), Stop.shape(),
	Outcome.shape(), Check.shape(), OpenState.shape(), RepairState.shape(), Examine.shape(), Restore.shape(),
	Clear.shape(), Leave.shape(), SealedPlan.shape(), SaveBackups.shape(), ReportRestore.shape(), Prefetch.shape(),
}

// shapeOf spells out a type as JSON has it. Neither Go's names nor the order of fields count.
func shapeOf(t reflect.Type, within ...reflect.Type) string {
	switch {
	case slices.Contains(within, t):
		return "itself"
	case t.Kind() == reflect.Pointer:
		return shapeOf(t.Elem(), within...)
	case t.Implements(reflect.TypeFor[json.Marshaler]()), t.Implements(reflect.TypeFor[encoding.TextMarshaler]()):
		return "encoded"
	case t.Kind() == reflect.Slice, t.Kind() == reflect.Array, t.Kind() == reflect.Map:
		return t.Kind().String() + " of " + shapeOf(t.Elem(), within...)
	case t.Kind() != reflect.Struct:
		return t.Kind().String()
	}
	var fields []string
	for field := range t.Fields() {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		if name == "" && !field.Anonymous {
			name = field.Name
		}
		if field.IsExported() && name != "-" {
			fields = append(fields, name+": "+shapeOf(field.Type, append(within, t)...))
		}
	}
	slices.Sort(fields)
	return "{" + strings.Join(fields, ", ") + "}"
}

func TestTheNumberChangesWithTheTypes(t *testing.T) {
	all := slices.Sorted(slices.Values(methods))
	for _, message := range []any{Hello{}, Welcome{}, Problem{}, Call{}, Result{}, Source{}} {
		all = append(all, shapeOf(reflect.TypeOf(message)))
	}
	// The hub bounds values by their types, and could not tell what is in such a field.
	if text := strings.Join(all, "\n"); strings.Contains(text, " interface") || strings.Contains(text, " array of") {
		t.Error("a type that server and agent exchange has an interface or an array: use a concrete type, or a slice")
	}
	sum := sha256.Sum256([]byte(strings.Join(all, "\n")))
	if got := fmt.Sprintf("%x", sum[:8]); got != shapes[Number] {
		t.Errorf(
			"a type that server and agent exchange has changed, so one of them could misread the other: raise Number, "+
				"and give it the shape %q. If protocol %d was never released, replace its shape instead",
			got,
			Number,
		)
	}
}

func TestEveryMethodHasItsShapeTaken(t *testing.T) {
	file, err := parser.ParseFile(token.NewFileSet(), "methods.go", nil, 0)
	if err != nil {
		t.Fatal(err)
	}
	declared := 0
	for node := range ast.Preorder(file) {
		if _, isConstant := node.(*ast.ValueSpec); isConstant {
			declared++
		}
	}
	if declared != len(methods) {
		t.Errorf("methods.go has %d methods, and this test lists %d", declared, len(methods))
	}
}
