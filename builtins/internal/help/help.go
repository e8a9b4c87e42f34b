// Package help declares help, which describes functions from their declarations.
package help

import (
	"fmt"
	"slices"
	"strings"

	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/types"
	"github.com/dosh-db/dosh/runtime/value"
)

// Builtins returns the declaration of help.
func Builtins() []interp.Builtin {
	return []interp.Builtin{{
		Name: "help", Params: "[topic]", Traits: interp.Effect | interp.TakesHandles, Fn: help,
		Doc:     "Prints the usage of function topic, the methods of a graph or stream, or the functions that mention the words in topic.",
		Returns: types.NullResult,
	}}
}

const overview = `help(mavg)       how to call a function
help("submit")   the same by name, which also finds methods
help("DStream")  the methods of a stream; help("StreamGraph") for a graph
help("moving")   the functions whose name or description has the words`

// maxSearchResults limits the output of a search for a common word.
const maxSearchResults = 40

func help(c *interp.Call) (value.Value, error) {
	topic := c.Arg(0)
	if !c.Has(0) {
		c.Print(overview)
		return value.Null(), nil
	}
	if topic.IsScalar() && topic.Type().IsText() {
		return value.Null(), printTopic(c, strings.TrimSpace(topic.Text()))
	}
	c.Print(describeValue(c, topic))
	return value.Null(), nil
}

func describeValue(c *interp.Call, x value.Value) string {
	if b, ok := value.As[*interp.Builtin](x); ok {
		return formatUsage(b)
	}
	if receiver, ok := value.As[interp.Receiver](x); ok {
		return formatIndex(findMethods(c, receiver.Class()))
	}
	if fn, ok := value.As[*interp.Func](x); ok && fn.Def != nil && fn.Def.IsKnown() {
		return fn.Def.Source.Text[fn.Def.Start:fn.Def.End]
	}
	if fn, ok := value.As[interp.Function](x); ok {
		return fn.FuncName() + "(" + interp.FormatParams(fn) + ")"
	}
	if t, ok := value.As[interface{ Schema() value.Schema }](x); ok {
		return "columns " + t.Schema().String()
	}
	if t := x.Table(); t != nil {
		return fmt.Sprintf("a table of %d rows, with columns %s", t.Len(), t.Schema())
	}
	if x.IsScalar() {
		return value.Describe(x)
	}
	return fmt.Sprintf("%s of size %d", value.Describe(x), x.Len())
}

func printTopic(c *interp.Call, name string) error {
	var sections []string
	if fn, ok := c.LookupFunction(name); ok {
		sections = append(sections, describeValue(c, value.NewObject(fn)))
	}
	for _, method := range filterBuiltins(c, func(b *interp.Builtin) bool { return b.Name != name && b.FuncName() == name }) {
		sections = append(sections, formatUsage(method))
	}
	if x, ok := c.Session.Variable(name); ok {
		sections = append(sections, describeValue(c, x))
	}
	if methods := findMethods(c, name); len(methods) > 0 {
		sections = append(sections, formatIndex(methods))
	}
	if len(sections) == 0 {
		found := searchBuiltins(c, name)
		if len(found) == 0 {
			return c.NewUnknownFunctionError(name)
		}
		if sections = []string{formatIndex(found[:min(len(found), maxSearchResults)])}; len(found) > maxSearchResults {
			sections = append(sections, fmt.Sprintf("and %d more", len(found)-maxSearchResults))
		}
	}
	c.Print(strings.Join(sections, "\n\n"))
	return nil
}

// filterBuiltins returns the builtins that satisfy predicate, sorted by name.
func filterBuiltins(c *interp.Call, predicate func(*interp.Builtin) bool) []*interp.Builtin {
	registry := c.Session.Host.Registry
	var found []*interp.Builtin
	for _, name := range registry.Names() {
		if b := registry.Lookup(name); b.Name == name && predicate(b) {
			found = append(found, b)
		}
	}
	return found
}

func findMethods(c *interp.Call, class string) []*interp.Builtin {
	return filterBuiltins(c, func(b *interp.Builtin) bool { return strings.HasPrefix(b.Name, class+"::") })
}

// searchBuiltins returns the builtins that mention every word of text; matches in the name come first.
func searchBuiltins(c *interp.Call, text string) []*interp.Builtin {
	words := strings.Fields(strings.ToLower(text))
	mentionsAllWords := func(text string) bool {
		text = strings.ToLower(text)
		return !slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(text, word) })
	}
	return append(filterBuiltins(c, func(b *interp.Builtin) bool { return mentionsAllWords(b.Name) }),
		filterBuiltins(c, func(b *interp.Builtin) bool { return !mentionsAllWords(b.Name) && mentionsAllWords(b.Name+" "+b.Doc) })...)
}

func formatIndex(builtins []*interp.Builtin) string {
	width := 0
	for _, b := range builtins {
		width = max(width, len(b.FuncName()))
	}
	lines := make([]string, len(builtins))
	for i, b := range builtins {
		lines[i] = fmt.Sprintf("%-*s  %s", width, b.FuncName(), b.Doc)
	}
	return strings.Join(lines, "\n")
}

func formatUsage(b *interp.Builtin) string {
	signature := b.Name + "(" + b.Params + ")"
	if b.Name != b.FuncName() {
		receiver, params, _ := strings.Cut(b.Params, ", ")
		signature = receiver + "." + b.FuncName() + "(" + params + ")"
	}
	lines := []string{signature, b.Doc}
	if len(b.Aliases) > 0 {
		lines = append(lines, "Also called "+strings.Join(b.Aliases, ", ")+".")
	}
	if b.Aggregate != nil || b.Series != nil {
		lines = append(lines, "Stream engines compute it incrementally.")
	}
	for i, line := range lines {
		lines[i] = wrapLine(line)
	}
	return strings.Join(lines, indentedNewline)
}

const indentedNewline = "\n    "

// wrapLine breaks a line between words, for a terminal of 80 columns.
func wrapLine(line string) string {
	const width = 75
	var out strings.Builder
	lineLength := 0
	for word := range strings.FieldsSeq(line) {
		if lineLength > 0 && lineLength+1+len(word) > width {
			out.WriteString(indentedNewline)
			lineLength = 0
		} else if lineLength > 0 {
			out.WriteByte(' ')
			lineLength++
		}
		out.WriteString(word)
		lineLength += len(word)
	}
	return out.String()
}
