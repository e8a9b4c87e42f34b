package display

import (
	"fmt"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/mattn/go-runewidth"
	"pgregory.net/rapid"

	_ "github.com/dosh-db/dosh/lang/testseed"
	"github.com/dosh-db/dosh/runtime/value"
)

func newRangeVector(n int) *value.Vector { return value.Of(value.Int, value.RowRange(0, n)) }

func newStringVector(items ...string) *value.Vector { return value.OfStrings(value.String, items) }

func TestFormatValue(t *testing.T) {
	wide := value.TableOf(strings.Fields("first second third fourth fifth last"), []*value.Vector{newRangeVector(1), newRangeVector(1), newRangeVector(1), newRangeVector(1), newRangeVector(1), newRangeVector(1)})
	cyclic := value.NewDict(value.String, value.Any)
	cyclic.Put("self", cyclic.Value())
	for _, test := range []struct {
		x        value.Value
		expected string
	}{
		{value.TableOf([]string{"名", "n"}, []*value.Vector{newStringVector("上海", "a"), newRangeVector(2)}).Value(), "名   n\n---- -\n上海 0\na    1"},
		{value.TableOf([]string{"n"}, []*value.Vector{newRangeVector(1000)}).Value(), "n\n---\n0\n1\n…\n998\n999\n1,000 rows (996 omitted), 1 column"},
		{wide.Value(), "first second … last\n----- ------ - ----\n0     0      … 0\n1 row, 6 columns (3 omitted)"},
		{value.TableOf([]string{"s"}, []*value.Vector{newStringVector("a\nb\x1b\xff\u009b")}).Value(), "s\n------------------\na\\nb\\x1b\\xff\\u009b"},
		{value.NewMatrix(newRangeVector(4), 2, 2).Value(), "#0 #1\n-- --\n0  2\n1  3"},
		{newRangeVector(3).Value(), "[0,1,2]"},
		{cyclic.Value(), "self-><dictionary o…\n1 key"},
	} {
		if actual := (Viewport{Width: 20, Height: 10}).FormatValue(test.x); actual != test.expected {
			t.Errorf("actual\n%s\nexpected\n%s", actual, test.expected)
		}
	}
}

func TestFormatValueSkipsHiddenElements(t *testing.T) {
	big := newRangeVector(1 << 20)
	table := value.TableOf([]string{"n"}, []*value.Vector{big}).Value()
	for _, x := range []value.Value{big.Value(), table, value.Tuple(table, big.Value()).Value(), value.NewMatrix(big, 1024, 1024).Value()} {
		if n := testing.AllocsPerRun(1, func() { Viewport{Width: 80, Height: 24}.FormatValue(x) }); n > 10000 {
			t.Errorf("%s took %v allocations", value.Describe(x), n)
		}
	}
}

func TestTablesFitTheViewportAndAreEscaped(t *testing.T) {
	text := rapid.StringOfN(rapid.RuneFrom([]rune("ab 上é\x1b\n\t\r\u0085\u202e")), 0, 60, -1)
	rapid.Check(t, func(t *rapid.T) {
		viewport := Viewport{Width: rapid.IntRange(30, 120).Draw(t, "width"), Height: rapid.IntRange(10, 30).Draw(t, "height")}
		rows := rapid.IntRange(0, 40).Draw(t, "rows")
		var names []string
		var columns []*value.Vector
		for i := range rapid.IntRange(1, 12).Draw(t, "columns") {
			names = append(names, fmt.Sprint(text.Draw(t, "name"), i))
			columns = append(columns, newStringVector(rapid.SliceOfN(text, rows, rows).Draw(t, "cells")...))
		}
		lines := strings.Split(viewport.FormatValue(value.TableOf(names, columns).Value()), "\n")
		if len(lines) >= viewport.Height {
			t.Fatalf("%d lines", len(lines))
		}
		for _, line := range lines {
			if runewidth.StringWidth(line) > viewport.Width && !strings.Contains(line, "omitted") || strings.ContainsFunc(line, IsControl) || !utf8.ValidString(line) {
				t.Fatalf("line %q is too wide, or contains control characters or invalid UTF-8", line)
			}
		}
	})
}

func TestBufferFlushesAfterDelay(t *testing.T) {
	written := make(chan string, 2)
	buffer := NewBuffer(WriterFunc(func(data []byte) { written <- string(data) }))
	for _, line := range []string{"one\n", "two\n"} {
		fmt.Fprint(buffer, line)
		if actual := <-written; actual != line {
			t.Errorf("unexpected write %q", actual)
		}
	}
}
