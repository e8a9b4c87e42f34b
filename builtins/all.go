// Package builtins lists the functions that scripts can call. Each family
// declares its own in a package below this one.
package builtins

import (
	"slices"

	"github.com/dosh-db/dosh/builtins/internal/aggregates"
	"github.com/dosh-db/dosh/builtins/internal/casts"
	"github.com/dosh-db/dosh/builtins/internal/collections"
	"github.com/dosh-db/dosh/builtins/internal/databases"
	"github.com/dosh-db/dosh/builtins/internal/engines"
	"github.com/dosh-db/dosh/builtins/internal/files"
	"github.com/dosh-db/dosh/builtins/internal/help"
	"github.com/dosh-db/dosh/builtins/internal/higherorder"
	"github.com/dosh-db/dosh/builtins/internal/jobs"
	"github.com/dosh-db/dosh/builtins/internal/kafka"
	"github.com/dosh-db/dosh/builtins/internal/maths"
	"github.com/dosh-db/dosh/builtins/internal/matrices"
	"github.com/dosh-db/dosh/builtins/internal/meta"
	"github.com/dosh-db/dosh/builtins/internal/operators"
	"github.com/dosh-db/dosh/builtins/internal/orca"
	"github.com/dosh-db/dosh/builtins/internal/plot"
	"github.com/dosh-db/dosh/builtins/internal/rowwise"
	"github.com/dosh-db/dosh/builtins/internal/session"
	"github.com/dosh-db/dosh/builtins/internal/streams"
	"github.com/dosh-db/dosh/builtins/internal/tables"
	"github.com/dosh-db/dosh/builtins/internal/temporal"
	"github.com/dosh-db/dosh/builtins/internal/text"
	"github.com/dosh-db/dosh/builtins/internal/windows"
	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/query"
	"github.com/dosh-db/dosh/stream"
	"github.com/dosh-db/dosh/stream/classic"
)

// All returns every builtin that needs no stream runtime.
func All() []interp.Builtin {
	return slices.Concat(
		temporal.Builtins(),
		operators.Builtins(),
		maths.Builtins(),
		casts.Builtins(),
		aggregates.Builtins(),
		windows.Builtins(),
		higherorder.Builtins(),
		matrices.Builtins(),
		rowwise.Builtins(),
		session.Builtins(),
		collections.Builtins(),
		text.Builtins(),
		tables.Builtins(),
		meta.Builtins(),
		files.Builtins(),
		help.Builtins(),
		plot.Builtins(),
		streams.TailBuiltins(),
		engines.IterateBuiltins(),
	)
}

// Jobs holds the batch and scheduled jobs of one runtime.
type Jobs = jobs.Jobs

// NewQueryEngine returns the SQL engine, with DDL for the databases of runtime.
func NewQueryEngine(runtime *stream.Runtime) query.Engine {
	return query.Engine{Databases: databases.Statements{Streams: runtime}}
}

// Streaming returns the builtins that work on a stream runtime.
func Streaming(runtime *stream.Runtime, broker *classic.Broker) []interp.Builtin {
	return slices.Concat(
		orca.Builtins(runtime),
		kafka.Builtins(),
		streams.Builtins(broker),
		databases.Builtins(runtime),
		engines.Builtins(broker.Engines, runtime.Graphs.ListEngines),
	)
}

// NewRegistry returns a registry of all that knows which names are unsupported or exist only in dosh.
func NewRegistry(all []interp.Builtin) *interp.Registry {
	return interp.NewDialectRegistry(all, interp.Dialect{IsUnsupported: IsUnsupported, IsDoshOnly: IsDoshOnly})
}
