package engine

import (
	"slices"

	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/kernel"
	"github.com/dosh-db/dosh/runtime/query/metric"
	"github.com/dosh-db/dosh/runtime/value"
)

// purgeDivisor sets the fraction of the keys, 1/purgeDivisor, that must match before any are deleted.
const purgeDivisor = 10

// keyPurge deletes the keys whose latest output meets a condition.
type keyPurge struct {
	plan   *metric.Plan
	schema value.Schema
	// latest holds each key's last output, in the columns that the condition reads.
	latest       map[int]*value.Vector
	inputColumns []int
	// hasOutput marks the keys that have a value in latest. After an upgrade some may not.
	hasOutput       *value.Vector
	intervalSeconds int64
	// lastCheck is the wall time of the last check, and rowCount counts the rows since then.
	lastCheck, rowCount int64
}

// readKeyPurge reads a purge filter over the output. It returns nil if there is none.
func readKeyPurge(b *builder, name string, keys *keyTable, output value.Schema) *keyPurge {
	p := &keyPurge{schema: output, latest: map[int]*value.Vector{}, intervalSeconds: b.readOptionalInteger("keyPurgeFreqInSecond", 0, 0)}
	if !b.has(name) {
		return nil
	}
	b.require(keys.index != nil, name, "requires a keyColumn")
	if names := b.declared.Names; len(b.declaredTypesAfter(0)) == len(output.Names) {
		extra := len(names) - len(output.Names)
		p.schema.Names = slices.Concat(names[:len(keys.columns)], names[len(keys.columns)+extra:])
	}
	p.plan = b.compileCondition(name, []metric.Item{b.readCondition(name)}, p.schema, metric.Options{Mode: metric.PerRow})
	b.require(p.plan.IsStateless(), name, "must be a condition on one row of the output")
	p.inputColumns, p.hasOutput = p.plan.NeededColumns(), value.NewVector(value.Bool, 0)
	for _, index := range p.inputColumns {
		p.latest[index] = value.NewVector(output.Types[index], 0)
	}
	b.isPerAppend = true
	return p
}

// purgeIfDue records the output of some keys, and purges if a check is due.
func (s *keyedMetrics) purgeIfDue(th *interp.Thread, out *value.Table, groups []int32) error {
	p := s.purge
	if p == nil {
		return nil
	}
	for _, index := range p.inputColumns {
		p.latest[index].Resize(s.keys.groupCount())
		if err := p.latest[index].Scatter(groups, out.Columns()[index]); err != nil {
			return err
		}
	}
	p.hasOutput.Resize(s.keys.groupCount())
	hasOutput := value.Mutable[int8](p.hasOutput)
	for _, group := range groups {
		hasOutput[group] = 1
	}
	// A check reads every key, so without an interval its cost is amortized over a proportional number of rows.
	if p.rowCount += int64(len(groups)); p.intervalSeconds == 0 && p.rowCount*purgeDivisor < int64(s.keys.keyCount()) ||
		!claimPurge(&p.lastCheck, p.intervalSeconds, th.Now()) {
		return nil
	}
	p.rowCount = 0
	live := slices.DeleteFunc(slices.Clone(s.keys.listGroups()), func(group int32) bool { return hasOutput[group] != 1 })
	columns := slices.Repeat([]*value.Vector{value.Of(value.Int, live)}, len(p.schema.Names))
	for _, index := range p.inputColumns {
		columns[index] = p.latest[index].Take(live)
	}
	masks, err := p.plan.NewState().Step(th, value.TableOf(p.schema.Names, columns), kernel.Single())
	if err != nil {
		return err
	}
	if matches := findTrueRows(masks[0]); len(matches)*purgeDivisor >= s.keys.keyCount() {
		s.deleteKeys(takeIDs(live, matches))
	}
	return nil
}

func (p *keyPurge) listCodecs(signature string) []stateCodec {
	signature += selectColumns(p.schema, p.inputColumns).String()
	codecs := []stateCodec{newVectorCodec(entryKeysWithOutput, signature, p.hasOutput),
		newCountersCodec(entryFilterPurgeTime, signature, &p.lastCheck, &p.rowCount)}
	for _, index := range p.inputColumns {
		codecs = append(codecs, newVectorCodec(prefixLastValue+p.schema.Names[index], signature, p.latest[index]))
	}
	return codecs
}
