package dosh_test

import (
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/dosh-db/dosh/runtime/interp"
)

// rowCount is the length of every argument that stands for a column. No other argument has that length.
const rowCount = 5

func splitSources(list string) []string { return strings.Split(list, ";") }

const (
	doubles     = "[0.5, 2.25, NULL, 1.5, 4]"
	ints        = "[3, 1, 4, NULL, 2]"
	ascending   = "[1, 2, 4, 5, 7]"
	symbols     = "symbol(`a`b`a`c`b)"
	texts       = `["ab", "12", "", "a,b", "Ab c"]`
	timestamps  = "2024.02.28T09:30:00.000 + 0 1000 61000 86400000 186400000"
	dates       = "2024.01.30 + 0 1 2 40 400"
	arrayVector = "arrayVector(1 3 4 6 9, 1.5 2 NULL 4 3 1 8 7 7)"
	matrix      = "(1 4 2 8 5 7 3 6 9 0.5)$5:2"
	square      = "(4.0 1 1 3)$2:2"
	table       = "table(`a`b`a`c`b as k, 1 2 3 5 4 as x)"
	keyedTable  = "keyedTable(`k, `a`b as k, 1.5 2 as x)"
	series      = "indexedSeries(2024.01.01 + 0 1 2, 4.5 5 6)"
	bookLevels  = "arrayVector(2 4 6 8 10, 9 8 9 7 8 7 9 8 7 6)"
)

// typicalArguments holds a value of each form and kind of type.
var typicalArguments = slices.Concat(
	splitSources("NULL;0;1;2;3;-1;2l;2h;int();0.5;-2.5;1.5f;double();true;false;'a';`x;`k;`max;\"a,b\";2024.02.29;09:30:00.000;2024.01M;"+
		"2024.01.02T09:30:00.000000001;5s;2d;1.25P;uuid();blob(`b);complex(1, 2);INT;SYMBOL;ANY;DOUBLE[];[1];[0, 1];array(INT, 0);`k`x;[INT, DOUBLE];"+
		"1:3;-1:0;-1:1;(1, `a, 2.5);set(1 2);dict(`k`x, 1 2);{k: 1 2, x: `a};dict(INT, ANY);sum;add;abs;cumsum;mavg{, 2};(x -> max(x));<x>;<sum(x)>;[<k>, <x + 1>];"+
		"[true, false, true, NULL, true];long(5 3 2 2 9);float(2 1.5 3 NULL 1);char(1 2 3 2 1);decimal64(1 2 3 2 5, 2);09:30:00 + 0 1 5 60 61;"+
		"(1 2 3 4 5, 2.5 1 4 8 3);split(`a_b`c`d_e`f`g, `_);{a: 1 2 3 4 5, b: 2.5 1 4 8 3}"),
	[]string{doubles, doubles, ints, ascending, symbols, texts, timestamps, dates, arrayVector, matrix, square, table, keyedTable, series},
)

// edgeArguments holds boundary values.
var edgeArguments = splitSources("2147483647;9223372036854775807l;1e308;\"\";\"é%\";-3M;decimal128(1, 30);array(ANY, 0);[NULL, NULL, NULL];3:1;-1:5;-2s:0s;" +
	"(1 2, 3 4, 5 6);matrix(DOUBLE, 0, 0);table(1:0, `k`x, [SYMBOL, INT]);array(INT[], 0);array(STRING, 0);[3, NULL, -1]")

// parameterArguments holds likely arguments for common parameter names.
var parameterArguments = func() map[string][]string {
	byName := map[string][]string{}
	for names, sources := range map[string][]string{
		"X Y S obj value weight location high low close args other vector x sortingCol funcArgs cumValue prevCumValue": {doubles, doubles, ints, texts, dates, timestamps},
		"T weights W membership prevMembership groupingCol segment":                                                    {ascending},
		"window top n count steps lag scale size length k groupCount interval sessionGap maType buckets binNum offset": {"2"},
		"percent score target minPeriods index start end df numeratorDF denominatorDF trials shape upper com":          {"2"},
		"alpha beta p q mean s stdev std lower":                                                                        {"0.5"},
		"func function F first second optr":                                                                            {"sum", "add", "abs"},
		"table leftTable rightTable tableA newData":                                                                    {table},
		"colNames colName matchingCols keyColumns sortColumns reorderedColNames encodingColumns pattern replacement":   {"`k"},
		"str":                         {texts, "`a"},
		"encode srcEncode destEncode": {"`utf8"},
	} {
		for name := range strings.FieldsSeq(names) {
			byName[name] = sources
		}
	}
	return byName
}()

func generateArgument(random *rand.Rand, param interp.Param, likely bool) string {
	sources := parameterArguments[param.Name]
	if sources == nil || !likely {
		sources = typicalArguments
	}
	return sources[random.IntN(len(sources))]
}

// generateArguments returns the sources of a call's arguments: if minimal, only the required ones.
func generateArguments(random *rand.Rand, b *interp.Builtin, minimal bool) []string {
	var sources []string
	for _, param := range b.Signature() {
		if param.Optional && (minimal || random.IntN(3) == 0) {
			break
		}
		sources = append(sources, generateArgument(random, param, minimal || random.IntN(2) == 0))
	}
	if class, _, isMethod := strings.Cut(b.Name, "::"); isMethod && len(sources) > 0 {
		sources[0] = "createStreamGraph(`g)" + map[string]string{"DStream": ".source(`t, `k`x, [SYMBOL, INT])"}[class]
	}
	return sources
}

// varyArgument returns the sources with one argument replaced or added.
func varyArgument(random *rand.Rand, b *interp.Builtin, sources []string) []string {
	params := b.Signature()
	if len(params) == 0 {
		return nil
	}
	index := random.IntN(len(params))
	if params[index].Variadic {
		index += random.IntN(max(len(sources)-index, 0) + 1)
	} else if random.IntN(3) == 0 {
		index = 0
	}
	sources = append(slices.Clone(sources), make([]string, max(index+1-len(sources), 0))...)
	sources[index] = generateArgument(random, params[min(index, len(params)-1)], false)
	return sources
}

// contextDependent lists the pure builtins that succeed only in an engine, a graph or a query, or never.
var contextDependent = strings.Fields(`stateIterate conditionalIterate genericStateIterate genericTStateIterate orcaObj interval
	attributeNames attributeTypes attributeValues mr transDS!`)

// validCalls holds the arguments, separated by semicolons, of the calls that a random search rarely finds.
var validCalls = func() map[string][]string {
	byName := map[string][]string{}
	for names, calls := range map[string][]string{
		"addColumn":                             {table + ";`y`z;[INT, DOUBLE]"},
		"merge":                                 {series + ";" + series + ";`outer"},
		"align":                                 {series + ";" + series + ";`outer;true"},
		"appendTuple!":                          {"(1, `a);(2.5, `b)"},
		"asFreq":                                {series + ";`D"},
		"between notBetween subarray":           {ints + ";1:3"},
		"bucket bucketCount":                    {ints + ";0:6;3"},
		"cell repmat":                           {square + ";1;1"},
		"cells":                                 {square + ";0 1;1 0"},
		"cholesky loc triu tril det inverse":    {square},
		"concatMatrix":                          {"(" + square + ", " + square + ")"},
		"convertTZ":                             {timestamps + ";`UTC;\"Asia/Tokyo\""},
		"dailyAlignedBar":                       {timestamps + ";09:30:00;60"},
		"decimalMultiply":                       {"1.25P;1.25P;3"},
		"pivot":                                 {"sum;" + doubles + ";" + ascending + ";" + symbols},
		"setColumnarTuple!":                     {"(1 2, 3 4 5)"},
		"symbolCode":                            {symbols},
		"decimalFormat format":                  {doubles + ";\"0.00\""},
		"dict syncDict":                         {"`a`b;(1, 2.5 3)", "`a`b;1.5 2", "STRING;ANY"},
		"dictUpdate!":                           {"dict(`k`x, 1 2);add;`k;1", "{k: 1};add;`k`y;0.5 1"},
		"ej sej lj lsj rj fj pj aj":             {table + ";" + keyedTable + ";`k", table + ";" + table + ";`k"},
		"firstHit ifirstHit":                    {"gt;" + doubles + ";1"},
		"fromJson":                              {"toJson(1 2)"},
		"fromStdJson parseJsonTable":            {`"{\"a\": 1}"`},
		"highDouble lowDouble highLong lowLong": {"complex(1, 2)"},
		"indexedTable keyedTable":               {"`k;" + table, "`k;1:0;`k`x;[SYMBOL, INT]"},
		"jsonExtract":                           {`"{\"a\": 1}";"a";"int"`},
		"latestIndexedTable latestKeyedTable":   {"`k;`x;" + table},
		"memberModify!":                         {"{k: 1 2};append!;`k;3"},
		"mrank":                                 {doubles + ";true;2"},
		"nullCompare":                           {"gt;" + doubles + ";" + ints},
		"olsEx":                                 {"enlist(table(1 2 4 as y, 1 2 3 as x));`y;`x"},
		"panel":                                 {ascending + ";" + symbols + ";" + doubles},
		"parseInteger":                          {"`12;INT"},
		"regroup":                               {matrix + ";" + symbols + ";sum"},
		"rename!":                               {table + ";`k;`y"},
		"replaceColumn! update!":                {table + ";`x;" + doubles},
		"resample":                              {series + ";`D;sum"},
		"residual":                              {doubles + ";" + ints + ";1 2"},
		"rowAlign":                              {bookLevels + ";" + bookLevels + ";`bid"},
		"rowFilterAndSort":                      {bookLevels + ";" + bookLevels + ";9 8"},
		"setIndexedMatrix! setIndexedSeries!":   {series},
		"sliceByKey":                            {keyedTable + ";`a", keyedTable + ";`a;`x"},
		"solve":                                 {square + ";1 2"},
		"sql":                                   {"<x>;" + table},
		"sqlUpdate":                             {table + ";<1 as x>"},
		"subtuple":                              {"(1 2 3, 4 5 6);0:2"},
		"summary ungroup":                       {table, "table(" + arrayVector + " as v)"},
		"table":                                 {"1:0;`k`x;[SYMBOL, INT]"},
		"tableInsert tableUpsert upsert!":       {keyedTable + ";" + keyedTable},
		"temporalAdd":                           {dates + ";5s", timestamps + ";1;`M"},
		"temporalFormat":                        {dates + ";`yyyyMMdd"},
		"temporalParse":                         {"`20240131;`yyyyMMdd"},
		"temporalSeq":                           {"2024.01.01;2024.03.01;`M"},
		"transFreq":                             {timestamps + ";`M", timestamps + ";`5min"},
		"unpivot":                               {table + ";`k;`x"},
		"wj pwj":                                {table + ";table(1 2 3 as x);-1:0;<count(x)>;`x", table + ";table(1 2 3 as x);-1:0;<[max(x) as k, min(x)]>;`x"},
	} {
		for name := range strings.FieldsSeq(names) {
			byName[name] = calls
		}
	}
	return byName
}()
