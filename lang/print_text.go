package lang

import "strings"

const indentUnit = "    "

// textWriter writes indented lines, names and literals: the output that contains no subexpression.
type textWriter struct {
	strings.Builder
	indent int
}

func (w *textWriter) write(texts ...string) {
	for _, text := range texts {
		w.WriteString(text)
	}
}

func (w *textWriter) writeIf(cond bool, text string) {
	if cond {
		w.write(text)
	}
}

func (w *textWriter) writeNewline() { w.write("\n", strings.Repeat(indentUnit, w.indent)) }

// printBraces prints count lines between braces.
func (w *textWriter) printBraces(count int, printLine func(i int)) {
	w.write("{")
	w.indent++
	for i := range count {
		w.writeNewline()
		printLine(i)
	}
	w.indent--
	if count > 0 {
		w.writeNewline()
	}
	w.write("}")
}

func (w *textWriter) printLiteral(x *Literal) {
	switch x.Kind {
	case NullLiteral:
		w.write("NULL")
	case StringLiteral:
		w.write(quote(x.Text, '"'))
	case CharLiteral:
		w.write(quote(x.Text, '\''))
	default:
		w.write(x.Text)
	}
}

func (w *textWriter) printIdent(name string) {
	if !isPlainName(name) {
		w.write("_")
	}
	w.printName(name)
}

// printName prints a name in a position where a string literal is also valid.
func (w *textWriter) printName(name string) {
	if !isPlainName(name) {
		name = quote(name, '"')
	}
	w.write(name)
}

func (w *textWriter) printColumnNames(names []string) {
	if len(names) > 0 {
		w.write("(")
		printList(w, names, w.printName)
		w.write(")")
	}
}

func (w *textWriter) printMacro(x *Macro) {
	w.write("_$")
	if x.IsList {
		w.write("$")
	}
	w.write(x.Name)
}

// isPlainName reports whether name can be parsed back without quotes.
func isPlainName(name string) bool {
	t := newToken(NameToken, name)
	switch name {
	case "def", "defg", "if", "else", "for", "while", "catch", "return", "break", "continue":
		return false
	}
	return name != "" && !isDigit(name[0]) && nameLength(name) == len(name) && !t.isConstant()
}

func printList[T any](w *textWriter, list []T, printItem func(T)) {
	printJoined(w, ", ", list, printItem)
}

func printJoined[T any](w *textWriter, separator string, list []T, printItem func(T)) {
	for i, x := range list {
		if i > 0 {
			w.write(separator)
		}
		printItem(x)
	}
}
