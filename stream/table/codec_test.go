package table

import (
	"math/rand/v2"
	"testing"

	"github.com/dosh-db/dosh/internal/testutil"
	"github.com/dosh-db/dosh/runtime/value"
)

func encodeRows(t testutil.T, e *encoder, rows *value.Table) []byte {
	data, err := e.encode(&batch{columns: rows.Columns(), rowCount: rows.Len(), seq: 1}, nil)
	testutil.RequireNoError(t, err)
	return data
}

func decodeRows(d *decoder, schema value.Schema, data []byte) (*value.Table, error) {
	r, err := d.parseRecord(data)
	columns := make([]*value.Vector, len(schema.Types))
	for i, t := range schema.Types {
		columns[i] = d.newColumn(i, t)
	}
	if err == nil && r.rowCount > 0 {
		err = d.decodeInto(columns, r)
	}
	return value.TableOf(schema.Names, columns), err
}

func TestRecordsRoundTripExactly(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	var e encoder
	var d decoder
	for i := range 2000 {
		if i%100 == 0 {
			e.resetDictionaries()
		}
		expected := generateRows(random, allStoragesSchema, 1+random.IntN(80))
		actual, err := decodeRows(&d, allStoragesSchema, encodeRows(t, &e, expected))
		testutil.RequireNoError(t, err)
		assertSameRows(t, actual, expected)
	}
}

func TestTradesAreCompact(t *testing.T) {
	rows := generateTrades(10_000)
	if size := len(encodeRows(t, &encoder{}, rows)); size > 9*rows.Len() {
		t.Errorf("%d rows take %d bytes", rows.Len(), size)
	}
}

func FuzzRecord(f *testing.F) {
	random := rand.New(rand.NewPCG(1, 1))
	for _, n := range []int{1, 2, 20} {
		f.Add(encodeRows(f, &encoder{}, generateRows(random, allStoragesSchema, n)))
	}
	f.Add(segmentHeader{firstRow: 5}.encode([]WriterOffset{{"w", 1}}))
	f.Fuzz(func(t *testing.T, data []byte) {
		rows, err := decodeRows(&decoder{}, allStoragesSchema, data)
		if err != nil || rows.Len() == 0 {
			return
		}
		decoded, err := decodeRows(&decoder{}, allStoragesSchema, encodeRows(t, &encoder{}, rows))
		testutil.RequireNoError(t, err)
		assertSameRows(t, decoded, rows)
	})
}

func FuzzSpec(f *testing.F) {
	f.Add((&Spec{Name: "t", Schema: allStoragesSchema, Key: []string{"sym"}, Time: []string{"long"}}).Encode())
	f.Fuzz(func(t *testing.T, data []byte) {
		if spec, err := DecodeSpec(data); err == nil {
			decoded, err := DecodeSpec(spec.Encode())
			testutil.RequireNoError(t, err)
			testutil.RequireNoError(t, spec.validateChange(decoded))
		}
	})
}
