package text

import (
	"math"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"pgregory.net/rapid"

	_ "github.com/dosh-db/dosh/lang/testseed"
	"github.com/dosh-db/dosh/runtime/value"
	"github.com/dosh-db/dosh/runtime/value/stdjson"
)

func TestLikeAgreesWithRegexp(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := rapid.StringOfN(rapid.RuneFrom([]rune("ab中")), 0, 6, -1).Draw(t, "s")
		pattern := rapid.StringOfN(rapid.RuneFrom([]rune("ab中%%?")), 0, 5, -1).Draw(t, "pattern")
		re := regexp.MustCompile("^" + strings.NewReplacer("%", ".*", "?", ".").Replace(pattern) + "$")
		if actual := like(s, pattern); actual != re.MatchString(s) {
			t.Fatalf("like(%q, %q) is %v", s, pattern, actual)
		}
	})
}

func TestNumberPatternsRoundToTheirLastDigit(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		f := rapid.Float64Range(-1e9, 1e9).Draw(t, "f")
		for pattern, tolerance := range map[string]float64{"#,##0.00": 0.005, "#": 0.5, ".###": 0.0005, "0.000E0": math.Abs(f) * 0.0005} {
			patterns, err := parseNumberPatterns(pattern)
			if err != nil {
				t.Fatal(err)
			}
			text := patterns.format(value.NewDouble(f))
			parsed, err := strconv.ParseFloat(strings.ReplaceAll(text, ",", ""), 64)
			if err != nil || math.Abs(parsed-f) > tolerance*1.001+math.SmallestNonzeroFloat64 {
				t.Fatalf("%v by %s is %s", f, pattern, text)
			}
		}
	})
}

func FuzzNumberPattern(f *testing.F) {
	f.Add("#,##0.0#E00;(0%)", -1234.5)
	f.Add("$.##", 0.005)
	f.Fuzz(func(t *testing.T, pattern string, x float64) {
		patterns, err := parseNumberPatterns(pattern)
		if err != nil || x == value.NullDouble || math.IsNaN(x) || math.IsInf(x, 0) {
			return
		}
		if text := patterns.format(value.NewDouble(x)); !strings.ContainsFunc(text, isDigit) {
			t.Errorf("%v by %q is %q", x, pattern, text)
		}
	})
}

func FuzzTemplate(f *testing.F) {
	f.Add("%(k)-08.2F %% %*.*f %#x")
	f.Add("%A %A %i")
	f.Fuzz(func(t *testing.T, template string) {
		half := value.NewDouble(0.5)
		record := value.Record([]string{"k"}, []value.Value{half}).Value()
		sized := value.Tuple(value.NewInt(6), value.NewInt(2), half).Value()
		text, err := fillTemplate(template, []value.Value{record, sized, value.NewInt(-7)})
		if literal, _, _ := strings.Cut(template, "%"); err == nil && !strings.HasPrefix(text, literal) {
			t.Errorf("%q gave %q", template, text)
		}
	})
}

func FuzzTaggedJSON(f *testing.F) {
	f.Add(`{"form":"table","value":[{"name":"a","form":"vector","type":"int[]","value":[[1,null],2]}]}`)
	f.Add(`{"form":"matrix","value":[{"form":"vector","type":"date","value":["2024.01.01"]},{"form":"scalar","type":"int","value":1},{"form":"scalar","type":"int","value":1}]}`)
	f.Add(`{"form":"dictionary","value":[{"form":"set","type":"symbol","value":["a"]},{"form":"vector","type":"any","value":[{"form":"pair","type":"decimal32(2)","value":[1,2.5]}]}]}`)
	f.Fuzz(func(t *testing.T, text string) {
		x, err := parseTagged(text)
		if err != nil {
			return
		}
		written, err := appendTagged(nil, "x", x, 0)
		if err == nil {
			_, err = stdjson.ReadDocument(string(written), (*stdjson.Decoder).ReadToken)
		}
		if err != nil {
			t.Errorf("%s was read, but cannot be written: %v", text, err)
		}
	})
}
