package interp

import (
	"fmt"
	"slices"
	"strings"

	"github.com/dosh-db/dosh/runtime/value"
)

// Function is a value that can be called: a *Builtin, a *Func or a *Partial.
type Function interface {
	value.Object
	FuncName() string
	Signature() []Param
}

// Param describes one parameter.
type Param struct {
	Name                        string
	Optional, Variadic, Mutable bool
}

type signature struct {
	params        []Param
	requiredCount int // the number of parameters up to the last required one
	variadic      bool
}

func newSignature(params []Param) *signature {
	s := &signature{params: params}
	for i, p := range params {
		if !p.Optional {
			s.requiredCount = i + 1
		}
		s.variadic = s.variadic || p.Variadic
	}
	return s
}

func parseSignature(text string) *signature {
	var params []Param
	for _, part := range splitParams(text) {
		name, _, hasDefault := strings.Cut(strings.Trim(part, "[] "), "=")
		plain, variadic := strings.CutSuffix(name, "...")
		params = append(params, Param{
			Name:     strings.TrimSpace(plain),
			Optional: hasDefault || strings.HasPrefix(part, "["),
			Variadic: variadic,
		})
	}
	return newSignature(params)
}

// splitParams splits text at the commas that are not inside a default.
func splitParams(text string) []string {
	var parts []string
	depth, start := 0, 0
	for i, r := range text + "," {
		switch {
		case r == '[':
			depth++
		case r == ']':
			depth--
		case r == ',' && depth == 0:
			if part := strings.TrimSpace(text[start:i]); part != "" {
				parts = append(parts, part)
			}
			start = i + 1
		}
	}
	return parts
}

// paramName returns the name of argument i in error messages.
func (s *signature) paramName(i int) string {
	if i < len(s.params) && !s.params[i].Variadic {
		return s.params[i].Name
	}
	return fmt.Sprintf("argument %d", i+1)
}

// checkArgs returns an error if there are too many args or a required one is missing.
func (s *signature) checkArgs(args []value.Value) error {
	if len(args) > len(s.params) && !s.variadic {
		return fmt.Errorf("takes at most %d arguments (%s), but got %d", len(s.params), joinParamNames(s.params), len(args))
	}
	for i, p := range s.params[:s.requiredCount] {
		if !p.Optional && (i >= len(args) || args[i].IsUnset()) {
			return fmt.Errorf("argument %s is missing; the parameters are %s", p.Name, joinParamNames(s.params))
		}
	}
	return nil
}

// FormatParams formats the parameters of fn for help.
func FormatParams(fn Function) string {
	if b, ok := fn.(*Builtin); ok {
		return b.Params
	}
	var parts []string
	for _, p := range fn.Signature() {
		if p.Optional {
			p.Name = "[" + p.Name + "]"
		}
		parts = append(parts, p.Name)
	}
	return strings.Join(parts, ", ")
}

func joinParamNames(params []Param) string {
	names := make([]string, len(params))
	for i, p := range params {
		names[i] = p.Name
	}
	return strings.Join(names, ", ")
}

// BindArguments returns the parameter index of each of argCount arguments. names holds their keywords, "" for a positional one,
// and may be nil.
func BindArguments(fn Function, names []string, argCount int) ([]int, error) {
	positions := make([]int, argCount)
	for i := range positions {
		positions[i] = i
		if i >= len(names) || names[i] == "" {
			if i > 0 && i <= len(names) && names[i-1] != "" {
				return nil, fmt.Errorf("argument %d needs a keyword, because it follows a keyword argument", i+1)
			}
			continue
		}
		index := findParam(fn.Signature(), names[i])
		if index < 0 {
			return nil, fmt.Errorf("there is no parameter %s; the parameters are %s", names[i], joinParamNames(fn.Signature()))
		}
		if slices.Contains(positions[:i], index) {
			return nil, fmt.Errorf("argument %s is given twice", names[i])
		}
		positions[i] = index
	}
	return positions, nil
}

func findParam(params []Param, name string) int {
	if index := slices.IndexFunc(params, func(p Param) bool { return p.Name == name }); index >= 0 {
		return index
	}
	return slices.IndexFunc(params, func(p Param) bool { return strings.EqualFold(p.Name, name) })
}

// arrangeArgs returns args moved to positions, with Unset in the gaps.
func arrangeArgs(args []value.Value, positions []int) []value.Value {
	if len(args) == 0 {
		return nil
	}
	out := slices.Repeat([]value.Value{value.Unset()}, slices.Max(positions)+1)
	for i, position := range positions {
		out[position] = args[i]
	}
	return out
}
