package delimited

import (
	"fmt"
	"strings"
	"testing"

	"github.com/dosh-db/dosh/runtime/formats/cells"
	"github.com/dosh-db/dosh/runtime/value"
)

func TestTitlesAndFootersDoNotAffectTheDelimiter(t *testing.T) {
	for _, rows := range []string{
		"date,open,close\n2024/06/03,7.5,7.75\n2024/06/04,7.75,8.25\n",
		"name,qty\nBank of Oslo,1\n",
		"name,city\nAl,Rome\nBo,Oslo\n",
	} {
		expected := mustParse(t, rows, Options{})
		for _, delimiter := range []string{",", "\t", ";", "|"} {
			for _, title := range []string{"123456 Example daily bars\n", "Daily bars; all venues | June\n\n", strings.Repeat("Account: 12345\n", 9)} {
				for _, footer := range []string{"Exported by a charting program", strings.Repeat("Source: one venue, delayed; not advice, ever | page 1\n", 6)} {
					text := title + strings.ReplaceAll(rows, ",", delimiter) + footer
					if actual := mustParse(t, text, Options{DetectFooter: true}); !value.Equal(actual.Value(), expected.Value()) {
						t.Errorf("%q loads as %s", text, actual.Value())
					}
				}
			}
		}
	}
}

func TestTitleAsWideAsTheHeaderIsSkipped(t *testing.T) {
	expected := mustParse(t, codeFirst, Options{})
	for _, title := range []string{"Daily report, all venues\n", "As of June 3, 2024\nAccount 7\n"} {
		if actual := mustParse(t, title+codeFirst, Options{}); !value.Equal(actual.Value(), expected.Value()) {
			t.Errorf("%q loads as %s", title, actual.Value())
		}
	}
}

func TestTitleAboveASingleColumn(t *testing.T) {
	for top, expected := range map[string]string{
		"Daily report\n\nprice\n":             "price",
		"# Source: venue\n# Rows: 2\nprice\n": "price",
		"close price\nunknown\n":              "close_price",
	} {
		if table := mustParse(t, top+"1.5\n2.5\n", Options{}); table.Names()[0] != expected {
			t.Errorf("%q loads as %s", top, table.Value())
		}
	}
}

func TestSingleColumnsMayContainOtherDelimiters(t *testing.T) {
	for _, text := range []string{
		"tags\nred|big\nblue|small\nred|small\n",
		"tag list\nred|big\nblue|small\nred|small\n",
		"note\nfoo\nbar\nbaz;1\n",
		"comment\nIt works; thanks a lot\nToo slow; please fix it\nFine; no more to say\n",
		"price\n\"1,234.5\"\n\"2,000.25\"\n3\n",
	} {
		if table := mustParse(t, text, Options{DetectFooter: true}); table.Len() != 3 || len(table.Names()) != 1 {
			t.Errorf("%q loads as %s", text, table.Value())
		}
	}
}

func TestSchemaNamesNeverSwapColumns(t *testing.T) {
	for names, expected := range map[string]string{
		"bid ask t":    "1 2 3",
		"ASK time bid": "2 3 1",
		"x y z":        "1 2 3",
		"ask bid t":    "line 1, column 1 (bid): ambiguous column order: the header (bid, ask, time) has only some of the schema's names (ask, bid, t)",
		"x y Ask":      "line 1, column 2 (ask): ambiguous column order",
	} {
		var o Options
		for name := range strings.FieldsSeq(names) {
			o.Fields = append(o.Fields, cells.Field{Name: name, Type: value.Int})
		}
		table, err := Parse(t.Context(), []byte("bid,ask,time\n1,2,3\n"), o)
		actual := fmt.Sprint(err)
		if err == nil {
			actual = fmt.Sprint(table.Columns()[0].At(0), table.Columns()[1].At(0), table.Columns()[2].At(0))
		}
		if !strings.HasPrefix(actual, expected) {
			t.Errorf("%s: expected %s, actual %s", names, expected, actual)
		}
	}
}
