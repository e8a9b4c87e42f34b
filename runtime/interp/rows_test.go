package interp_test

import (
	"strings"
	"testing"

	"github.com/dosh-db/dosh/internal/testutil"
	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/value"
)

func runRows(t *testing.T, body string, types []value.Type) (out *value.Table, total value.Value, failedRow int, err error) {
	t.Helper()
	th := newThread(t.Context())
	rows := runScript(t, th, "table(`a`b`c as name, 1 2 3 as x)").Table()
	fn := asFunction(t, runScript(t, th, "def f(mutable total, msg) {\n"+body+"\n}\nf"))
	runner, err := interp.NewRowRunner(th, fn, rows.Schema(), []string{"name", "total"})
	testutil.RequireNoError(t, err)
	state := []value.Value{value.NewInt(10)}
	out, failedRow, err = runner.Run(th, state, rows, types)
	return out, state[0], failedRow, err
}

func TestRowFunctionResultForms(t *testing.T) {
	for _, body := range []string{
		`total += msg["x"]; return {"total": total, "name": msg.name}`,
		"total += msg.x; return dict(`name`total, (msg[`name], total))",
		`key = "x"; total += msg[key]; r = {"name": msg["name"], "extra": 0, "total": total}; return r`,
		`total += msg.values()[1]; return table([total] as total, [msg.name] as name)`,
	} {
		out, total, _, err := runRows(t, body, make([]value.Type, 2))
		if err != nil {
			t.Fatalf("%s: %v", body, err)
		}
		if actual := out.Columns()[0].Value().String() + out.Columns()[1].Value().String() + total.String(); actual != `["a","b","c"][11,13,16]16` {
			t.Errorf("%s: actual %s", body, actual)
		}
	}
}

func TestRowVariablesDoNotOutliveTheirRow(t *testing.T) {
	_, _, failedRow, err := runRows(t, `if (msg.x == 1) { seen = 1 }; return {"name": "", "total": seen}`, make([]value.Type, 2))
	if failedRow != 1 || err == nil || !strings.Contains(err.Error(), "seen") {
		t.Errorf("row %d: %v", failedRow, err)
	}
}

func TestRowOutputWidensAndIsNeverTruncated(t *testing.T) {
	out, _, _, err := runRows(t, `return {"name": "", "total": 3 \ msg.x}`, []value.Type{value.Symbol, value.Int})
	if err != nil || out.Columns()[1].Type() != value.Double || out.Columns()[1].Value().String() != "[3,1.5,1]" {
		t.Errorf("actual %v, %v", out, err)
	}
	_, _, failedRow, err := runRows(t, `return {"name": "", "total": msg.x < 3 ? 1 : "text"}`, []value.Type{value.Symbol, value.Int})
	if failedRow != 2 || err == nil || !strings.Contains(err.Error(), "total is INT") {
		t.Errorf("row %d: %v", failedRow, err)
	}
}
