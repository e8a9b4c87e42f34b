package metric

import (
	"crypto/sha256"
	"fmt"
	"strconv"

	"github.com/dosh-db/dosh/lang"
	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/value"
)

// These constants are stored in format 1, in the names of state entries, and must not change.
const (
	// A name longer than maxNameLength, which inlining could make exponential, is replaced by
	// digestNameFormat of its text and the first digestLength bytes of its SHA-256.
	maxNameLength    = 400
	digestNameFormat = "%.60s...%x"
	digestLength     = 8
	// bufferNameFormat names the buffered rows by their columns, joined by bufferColumnSeparator.
	bufferNameFormat      = "rows(%s)"
	bufferColumnSeparator = ", "
	// duplicateSeparator precedes the number of a repeated name.
	duplicateSeparator = "_"
	// aggregateAliasPrefix starts the aliases that SplitAggregates assigns.
	aggregateAliasPrefix = "_agg"
)

// text returns the node's expression as script text.
func (n *node) text() string { return lang.Print(n.toCanonical(map[*node]lang.Expr{})) }

type verbatim string

func (v verbatim) String() string { return string(v) }

// toCanonical returns the node's full expression in canonical form. Its printed text is stored as the name of the
// node's state entry, and matched by a later version of the script.
func (n *node) toCanonical(memo map[*node]lang.Expr) lang.Expr {
	if e, known := memo[n]; known {
		return e
	}
	e := lang.Rewrite(n.expr, func(e lang.Expr) lang.Expr {
		if input := getEmbeddedNode(e); input != nil {
			return input.toCanonical(memo)
		}
		return nil
	})
	if text := lang.Print(e); len(text) > maxNameLength {
		sum := sha256.Sum256([]byte(text))
		e = &lang.Embedded{Value: verbatim(fmt.Sprintf(digestNameFormat, text, sum[:digestLength]))}
	}
	memo[n] = e
	return e
}

// formatConstant returns the text of a constant, which is stored in the names of state entries.
func formatConstant(x value.Value) verbatim {
	if x.IsScalar() && x.Type().IsFloating() && !x.IsNull() {
		return verbatim(strconv.FormatFloat(x.RawDouble(), 'g', -1, 64))
	}
	if x.IsScalar() && x.Type().IsText() {
		return verbatim(strconv.Quote(x.Text()))
	}
	if fn, ok := value.As[interp.Function](x); ok {
		if _, isPartial := fn.(*interp.Partial); !isPartial && fn.FuncName() != "" {
			return verbatim(fn.FuncName())
		}
	}
	return verbatim(x.String())
}
