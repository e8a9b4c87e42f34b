package console

import "testing"

func TestIsContinuedBy(t *testing.T) {
	for _, test := range []struct {
		entry, next string
		expected    bool
	}{
		{"delete from t", "// note\n\twhere a > 1", true},
		{"update t set a = 1", "WHERE b", true},
		{"select * from t", "order by a", true},
		{"select * from t", "left join u on t.a = u.a", true},
		{"g.source(a)", " .map(f)", true},
		{"if (a) {}", "else {", true},
		{"select * from t", "order = 1", false},
		{"x = 1", "left(s, 2)", false},
		{"x = 1", `\graphs`, false},
		{"x = 1", "?mavg", false},
		{"x = 1", "", false},
	} {
		if isContinuedBy(test.entry, test.next) != test.expected {
			t.Errorf("%q then %q: expected %v", test.entry, test.next, test.expected)
		}
	}
}

func TestIsQuery(t *testing.T) {
	for entry, expected := range map[string]bool{
		"select * from t": true, "u = exec a from t": true,
		"t = select * from t": false, "n += exec sum(a) from t": false, "delete from t": false, "f(); select * from t": false, "": false,
	} {
		if isQuery(entry) != expected {
			t.Errorf("%q: expected %v", entry, expected)
		}
	}
}

func TestMeasureText(t *testing.T) {
	for text, expected := range map[string][2]int{"abc": {0, 3}, "abcde": {1, 0}, "abcd上": {1, 2}, "上，a": {1, 0}, "a\tb": {1, 1}} {
		if row, column := measureText(text, 5); [2]int{row, column} != expected {
			t.Errorf("%q ends at %d, %d, expected %v", text, row, column, expected)
		}
	}
}
