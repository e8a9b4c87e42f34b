package repl

import (
	"context"
	"path/filepath"
	"slices"
	"strings"

	"github.com/dosh-db/dosh/lang"
	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/value"
	"github.com/dosh-db/dosh/stream"
)

// Complete returns the prefix of the word that ends at the byte offset cursor, and the sorted candidates that complete
// it. It does not execute entry.
func (s *Session) Complete(ctx context.Context, entry string, cursor int) (prefix string, candidates []string) {
	c := completion{Session: s, th: s.state.NewThread(ctx), entry: CodeTokens(entry), before: CodeTokens(entry[:cursor])}
	var last lang.Token
	if n := len(c.before); n > 0 && c.before[n-1].End == cursor {
		last = c.before[n-1]
	}
	switch all := lang.Tokenize(entry[:cursor]); {
	case len(all) > 0 && all[len(all)-1].Kind == lang.CommentToken:
	case last.Kind == lang.InvalidToken && strings.ContainsAny(last.Text[:1], `"'`):
		var dir string
		dir, prefix = filepath.Split(last.Text[1:])
		if candidates = c.listFiles(dir, prefix); dir == "" {
			candidates = slices.Concat(candidates, c.listColumns(), c.listGraphs(), c.listTables(s.state.Catalog))
		}
	case strings.HasPrefix(last.Text, "`"):
		prefix, candidates = last.Text[1:], c.listColumns()
	case last.Text != "" && (last.Kind == lang.NameToken || last.Kind == lang.KeywordToken):
		c.before = c.before[:len(c.before)-1]
		prefix, candidates = last.Text, c.listCandidates(last.Text)
	case last.Kind != lang.NumberToken && last.Kind != lang.StringToken:
		candidates = c.listCandidates("")
	}
	candidates = slices.DeleteFunc(candidates, func(word string) bool { return !strings.HasPrefix(word, prefix) })
	slices.Sort(candidates)
	return prefix, slices.Compact(candidates)
}

// completion is one call of Complete. The field before holds the tokens that precede the word being completed.
type completion struct {
	*Session
	th            *interp.Thread
	entry, before []lang.Token
}

// tokenText returns the text of tokens[i], or "" if i is out of range.
func tokenText(tokens []lang.Token, i int) string {
	if i < 0 || i >= len(tokens) {
		return ""
	}
	return tokens[i].Text
}

// listCandidates returns the names that are valid at the cursor. It omits the long list of functions while prefix is empty.
func (c completion) listCandidates(prefix string) []string {
	lastIndex := len(c.before) - 1
	if tokenText(c.before, lastIndex-1) == "use" && tokenText(c.before, lastIndex) == "catalog" {
		catalogs, _ := c.runtime.Streams.Catalog.ListCatalogs() // an error yields no candidates
		return catalogs
	}
	var candidates []string
	if tokenText(c.before, lastIndex) == "." {
		var excludesFunctions bool
		candidates, excludesFunctions = c.listMembers(lastIndex - 1)
		if excludesFunctions || prefix == "" || slices.ContainsFunc(candidates, func(word string) bool { return strings.HasPrefix(word, prefix) }) {
			return candidates
		}
		return append(candidates, c.listFunctions("")...)
	}
	candidates = slices.Concat(c.listParameters(), c.listColumns(), c.state.VariableNames(), c.state.Host.SharedNames())
	if prefix == "" {
		return candidates
	}
	catalogs, _ := c.runtime.Streams.Catalog.ListCatalogs() // as above
	return slices.Concat(candidates, catalogs, c.listFunctions(""), lang.Keywords(), []string{string(stream.TableSchema)})
}

// listFunctions returns the methods of class, or the free functions if class is "".
func (c completion) listFunctions(class string) []string {
	var names []string
	for _, name := range c.state.Host.Registry.Names() {
		if owner, method, isMethod := strings.Cut(name, "::"); isMethod && owner == class {
			names = append(names, method)
		} else if !isMethod && class == "" {
			names = append(names, name)
		}
	}
	if class == "" {
		names = append(names, c.state.FunctionNames()...)
	}
	return names
}

// listMembers returns the names that may follow a dot after token i, and whether they exclude function names.
func (c completion) listMembers(i int) (candidates []string, excludesFunctions bool) {
	if class := c.inferClass(i); class != "" {
		return c.listFunctions(class), true
	}
	name := tokenText(c.before, i)
	if name == string(stream.TableSchema) {
		return c.listTables(c.resolveCatalog(c.before, i)), true
	}
	if x, ok := c.lookupVariable(name); ok && x.Dict() != nil && x.Dict().KeyType().IsText() {
		return slices.Clone(x.Dict().Keys().Strings()), false
	} else if !ok && name != "" && c.runtime.Streams.Catalog.HasCatalog(name) {
		return []string{string(stream.TableSchema)}, true
	}
	if candidates = c.listColumnsAt(c.before, i); candidates == nil {
		candidates = c.listColumns() // name may be a table alias
	}
	return candidates, false
}

func (c completion) lookupVariable(name string) (value.Value, bool) {
	if x, ok := c.state.Variable(name); ok {
		return x, true
	}
	return c.state.Host.Shared(name)
}

// inferClass returns the class of the expression that ends with token i, if it is a graph or a stream.
func (c completion) inferClass(i int) string {
	x, _ := c.lookupVariable(tokenText(c.before, i))
	switch {
	case i < 0 && c.continuation.target != "":
		x, _ = c.lookupVariable(c.continuation.target)
	case i < 0:
		x = c.continuation.lastValue
	case c.before[i].Text == ")":
		callee := findOpenBracket(c.before[:i]) - 1
		name := tokenText(c.before, callee)
		if name == "createStreamGraph" || name == "getStreamGraph" {
			return "StreamGraph"
		}
		if tokenText(c.before, callee-1) != "." {
			return ""
		}
		class := c.inferClass(callee - 2)
		if class != "" && strings.Contains(strings.ToLower(name), "source") {
			return "DStream"
		}
		return class
	}
	if receiver, ok := value.As[interp.Receiver](x); ok {
		return receiver.Class()
	}
	return ""
}

// findOpenBracket returns the index of the innermost unclosed bracket, or -1.
func findOpenBracket(tokens []lang.Token) int {
	depth := 0
	for i, t := range slices.Backward(tokens) {
		if depth -= depthDelta(t); depth < 0 {
			return i
		}
	}
	return -1
}

// depthDelta returns 1 for an opening bracket, -1 for a closing one and 0 otherwise.
func depthDelta(t lang.Token) int {
	switch t.Text {
	case "(", "[", "{":
		return 1
	case ")", "]", "}":
		return -1
	}
	return 0
}

// InBrackets reports whether text ends inside brackets.
func InBrackets(text string) bool { return findOpenBracket(CodeTokens(text)) >= 0 }

// listParameters returns "name=" for each parameter of the call, if an argument starts at the cursor.
func (c completion) listParameters() []string {
	open := findOpenBracket(c.before)
	if previous := tokenText(c.before, len(c.before)-1); tokenText(c.before, open) != "(" || previous != "(" && previous != "," {
		return nil
	}
	name, skipped := tokenText(c.before, open-1), 0
	if tokenText(c.before, open-2) == "." {
		skipped = 1
		if method := c.inferClass(open-3) + "::" + name; c.state.Host.Registry.Lookup(method) != nil {
			name = method
		}
	}
	fn, ok := c.th.LookupFunction(name)
	if !ok {
		return nil
	}
	var candidates []string
	for i, p := range fn.Signature() {
		if i >= skipped && !p.Variadic {
			candidates = append(candidates, p.Name+"=")
		}
	}
	return candidates
}

// listColumns returns the column names of every table that the entry references.
func (c completion) listColumns() []string {
	var names []string
	for i, t := range c.entry {
		if t.Kind == lang.NameToken {
			names = append(names, c.listColumnsAt(c.entry, i)...)
		}
	}
	return names
}

func (c completion) listColumnsAt(tokens []lang.Token, i int) []string {
	x, _ := c.lookupVariable(tokenText(tokens, i))
	if tokenText(tokens, i-2) == string(stream.TableSchema) {
		if t, err := c.runtime.Streams.Tables.ResolveTable(c.resolveCatalog(tokens, i-2), tokenText(tokens, i)); err == nil {
			x = value.NewObject(t)
		}
	}
	if t := x.Table(); t != nil {
		return slices.Clone(t.Names())
	}
	if t, ok := value.As[interface{ Schema() value.Schema }](x); ok {
		return slices.Clone(t.Schema().Names)
	}
	return nil
}

// resolveCatalog returns the catalog that qualifies the schema name tokens[i], or the current catalog.
func (c completion) resolveCatalog(tokens []lang.Token, i int) string {
	if tokenText(tokens, i-1) == "." {
		return tokenText(tokens, i-2)
	}
	return c.state.Catalog
}

func (c completion) listTables(catalog string) []string {
	return c.listShortNames(catalog, stream.TableSchema, "getOrcaStreamTableMeta")
}

func (c completion) listGraphs() []string {
	return c.listShortNames(c.state.Catalog, stream.GraphSchema, "getStreamGraphMeta")
}

// listShortNames calls the builtin metaFunction, and returns the short names of its results that are in catalog and schema.
func (c completion) listShortNames(catalog string, schema stream.Schema, metaFunction string) []string {
	listed, err := c.th.CallNamed(metaFunction)
	if err != nil {
		return nil
	}
	if catalog == "" {
		catalog = stream.DefaultCatalog
	}
	var names []string
	for _, fullName := range listed.Table().Column("fqn").Strings() {
		if name, ok := strings.CutPrefix(fullName, catalog+"."+string(schema)+"."); ok {
			names = append(names, name)
		}
	}
	return names
}

func (c completion) listFiles(dir, prefix string) []string {
	path, err := c.th.Session.Host.ResolvePath(filepath.Clean(dir))
	if err != nil {
		return nil
	}
	entries, _ := path.ReadDir() // an unreadable directory yields no candidates
	var names []string
	for _, entry := range entries {
		if name := entry.Name(); name[0] == '.' && prefix == "" {
			continue
		} else if entry.IsDir() {
			names = append(names, name+"/")
		} else {
			names = append(names, name)
		}
	}
	return names
}
