package engine

import (
	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/query/metric"
	"github.com/dosh-db/dosh/runtime/value"
)

// builder compiles the definition of an engine. The build runs on one goroutine, and an invalid argument aborts it with
// an argumentError.
type builder struct {
	arguments
	th     *interp.Thread
	inputs []value.Schema
	// declared is the schema of the output, if the caller has fixed it.
	declared value.Schema
	// isResumed is set for a definition that was accepted before, whose function is not checked again.
	isResumed bool
	// isDryRun is set while an AddMetrics is only validated, and must change nothing.
	isDryRun bool
	// plans collects the compiled metrics. Copies of the builder share it.
	plans *[]*metric.Plan
	traits
}

// traits are the properties of an operator that a build passes to the Engine.
type traits struct {
	isPerAppend bool
	// isDynamic is set if the ANY columns of the output get their types at run time.
	isDynamic bool
	// mayRound is set if a declared output type differs from the result type of its metric.
	mayRound bool
	elapsed  *elapsedColumns
}

// readElapsedOption reads outputElapsedMicroseconds, whose columns are inserted at index.
func (b *builder) readElapsedOption(index int, batchSize bool) {
	if b.readFlag("outputElapsedMicroseconds", false) {
		b.elapsed = &elapsedColumns{index, batchSize}
	}
}

// selectSide returns a copy of b in which an argument that has one element per side is reduced to that of port.
func (b *builder) selectSide(name string, port int, isPerSide bool) *builder {
	side := *b
	if isPerSide {
		side.spec = b.spec.withArg(name, b.arg(name).Vector().At(port))
	}
	return &side
}
