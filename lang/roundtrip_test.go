package lang

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
)

// dumpTree serializes a tree without its positions and call styles, independently of the printer.
func dumpTree(tree any) string {
	var b strings.Builder
	writeTree(&b, reflect.ValueOf(tree))
	return b.String()
}

func writeTree(b *strings.Builder, v reflect.Value) {
	switch v.Kind() {
	case reflect.Pointer, reflect.Interface:
		if v.IsNil() {
			b.WriteString("nil")
			return
		}
		writeTree(b, v.Elem())
	case reflect.Slice:
		b.WriteString("[")
		for i := range v.Len() {
			writeTree(b, v.Index(i))
			b.WriteString(" ")
		}
		b.WriteString("]")
	case reflect.Struct:
		b.WriteString(v.Type().Name() + "{")
		for i := range v.NumField() {
			if name := v.Type().Field(i).Name; !slices.Contains([]string{"Pos", "Start", "End", "Style"}, name) {
				writeTree(b, v.Field(i))
				b.WriteString(" ")
			}
		}
		b.WriteString("}")
	default:
		fmt.Fprintf(b, "%#v", v.Interface())
	}
}

func getComments(text string) []string {
	var found []string
	for _, t := range Tokenize(text) {
		if t.Kind == CommentToken {
			found = append(found, t.Text)
		}
	}
	return found
}

// checkSameTree checks that text, which came from Print or Format, has the tree of the script.
func checkSameTree(script *Script, description, text string) error {
	reparsed, err := Parse(&Source{Name: description, Text: text})
	if err != nil {
		return fmt.Errorf("%w, in:\n%s", err, text)
	}
	if dumpTree(reparsed.Stmts) != dumpTree(script.Stmts) {
		return fmt.Errorf("%s changed the tree:\n%s\nparses as:\n%s", description, text, printScript(reparsed))
	}
	return nil
}

func checkRoundTrip(script *Script) error {
	return errors.Join(checkSameTree(script, "Print", printScript(script)), checkFormat(script))
}

func checkFormat(script *Script) error {
	formatted, err := Format(script.Source)
	if err != nil {
		return err
	}
	if err := checkSameTree(script, "Format", formatted); err != nil {
		return err
	}
	if reformatted, _ := Format(&Source{Text: formatted}); reformatted != formatted {
		return fmt.Errorf("Format is not idempotent:\n%s\nbecame:\n%s", formatted, reformatted)
	}
	if !slices.Equal(getComments(script.Source.Text), getComments(formatted)) {
		return fmt.Errorf("Format changed the comments:\n%s", formatted)
	}
	return nil
}
