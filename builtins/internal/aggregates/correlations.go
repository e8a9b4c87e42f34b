package aggregates

import (
	"math"

	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/kernel"
	"github.com/dosh-db/dosh/runtime/kernel/aggregate"
	"github.com/dosh-db/dosh/runtime/value"
)

const null = value.NullDouble

// dropNullRows returns the rows where no column is NULL, in new slices.
func dropNullRows(columns [][]float64) [][]float64 {
	out := make([][]float64, len(columns))
rows:
	for i := range columns[0] {
		for _, column := range columns {
			if column[i] == null {
				continue rows
			}
		}
		for j, column := range columns {
			out[j] = append(out[j], column[i])
		}
	}
	return out
}

func newDoubleVector(numbers []float64) *value.Vector { return value.Of(value.Double, numbers) }

func autocorr(c *interp.Call, columns [][]float64) value.Value {
	xs, lag := columns[0], c.Int(1)
	if lag < 0 {
		c.Abort(c.BadArg(1, "a positive integer"))
	}
	if lag >= len(xs) {
		return value.NullOf(value.Double)
	}
	mean := computeStatistic(aggregate.Mean(value.Double), newDoubleVector(xs)).Double()
	var laggedProducts, sumSquares float64
	for i, x := range xs {
		if x == null {
			continue
		}
		if sumSquares += (x - mean) * (x - mean); i >= lag && xs[i-lag] != null {
			laggedProducts += (x - mean) * (xs[i-lag] - mean)
		}
	}
	return value.NewDouble(aggregate.Quotient(laggedProducts, sumSquares))
}

// computeRanks returns the rank of each number, from 0. Ties get their average rank.
func computeRanks(xs []float64) []float64 {
	order, out := kernel.OrderBy(newDoubleVector(xs)), make([]float64, len(xs))
	for lo := 0; lo < len(order); {
		hi := lo + 1
		for hi < len(order) && kernel.CompareFloats(xs[order[hi]], xs[order[lo]]) == 0 {
			hi++
		}
		for _, row := range order[lo:hi] {
			out[row] = float64(lo+hi-1) / 2
		}
		lo = hi
	}
	return out
}

func spearman(_ *interp.Call, columns [][]float64) value.Value {
	columns = dropNullRows(columns)
	return computeStatistic(aggregate.PairedStatistic((*aggregate.Paired).Correlation), newDoubleVector(computeRanks(columns[0])), newDoubleVector(computeRanks(columns[1])))
}

// kendall visits the rows in the order of X, and counts the earlier ones by their Y in a Fenwick tree.
func kendall(_ *interp.Call, columns [][]float64) value.Value {
	columns = dropNullRows(columns)
	xs, ys := columns[0], computeRanks(columns[1])
	order, tree := kernel.OrderBy(newDoubleVector(xs)), make([]int32, len(xs)+1)
	countBelow := func(rank int) (n float64) {
		for ; rank > 0; rank &= rank - 1 {
			n += float64(tree[rank])
		}
		return n
	}
	var concordance, untiedPairsX, untiedPairsY float64
	insertedCount := 0
	for _, row := range order {
		for ; kernel.CompareFloats(xs[order[insertedCount]], xs[row]) < 0; insertedCount++ {
			for index := int(ys[order[insertedCount]]) + 1; index < len(tree); index += index & -index {
				tree[index]++
			}
		}
		concordance += countBelow(int(ys[row])) - (float64(insertedCount) - countBelow(int(ys[row])+1))
		untiedPairsX += float64(insertedCount)
	}
	tieCounts := make([]float64, len(ys))
	for i, y := range ys {
		untiedPairsY += float64(i) - tieCounts[int(y)]
		tieCounts[int(y)]++
	}
	return value.NewDouble(aggregate.Quotient(concordance, math.Sqrt(untiedPairsX*untiedPairsY)))
}

// weightedMoments holds the weighted means of two columns, and their weighted sums of products about those means.
type weightedMoments struct{ n, weight, meanX, meanY, xx, xy, yy float64 }

func computeWeightedMoments(columns [][]float64) (m weightedMoments) {
	columns = dropNullRows(columns)
	xs, ys, weights := columns[0], columns[1], columns[2]
	m.meanX = computeStatistic(aggregate.WeightedMean(), newDoubleVector(xs), newDoubleVector(weights)).Double()
	m.meanY = computeStatistic(aggregate.WeightedMean(), newDoubleVector(ys), newDoubleVector(weights)).Double()
	if m.meanX == null {
		return weightedMoments{}
	}
	for i, w := range weights {
		dx, dy := xs[i]-m.meanX, ys[i]-m.meanY
		m.n, m.weight, m.xx, m.xy, m.yy = m.n+1, m.weight+w, m.xx+w*dx*dx, m.xy+w*dx*dy, m.yy+w*dy*dy
	}
	return m
}

func wcovar(_ *interp.Call, columns [][]float64) value.Value {
	m := computeWeightedMoments(columns)
	return value.NewDouble(aggregate.Quotient(m.xy*m.n, m.weight*(m.n-1)))
}

// wslr regresses the first column on the second.
func wslr(c *interp.Call, columns [][]float64) value.Value {
	m := computeWeightedMoments(columns)
	intercept, slope, mse := null, aggregate.Quotient(m.xy, m.yy), null
	if slope != null {
		intercept, mse = m.meanX-slope*m.meanY, aggregate.Quotient(max(m.xx-slope*m.xy, 0), m.n-2)
	}
	items := []value.Value{value.NewDouble(intercept), value.NewDouble(slope)}
	if c.BoolOr(3, false) {
		items = append(items, value.NewDouble(mse))
	}
	return value.Tuple(items...).Value()
}

func crossStat(_ *interp.Call, columns [][]float64) value.Value {
	columns = dropNullRows(columns)
	x, y, sum, squares := newDoubleVector(columns[0]), newDoubleVector(columns[1]), aggregate.Sum(value.Double), aggregate.SumOfPowers(2)
	return value.Tuple(value.NewInt(x.Len()), computeStatistic(sum, x), computeStatistic(sum, y), computeStatistic(squares, x), computeStatistic(squares, y), computeStatistic(aggregate.WeightedSum(), x, y)).Value()
}
