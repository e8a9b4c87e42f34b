// Package query runs SQL on tables of every kind. A query works on a frame,
// which gathers a column only when an expression or the result needs it.
//
// An evaluator binds and evaluates expressions, through the statement's cache (cache*.go). A select
// reads its tables (from*.go, join*.go, scan.go), filters them (where*.go), groups or projects them
// (groupby*.go, contextby.go, pivot.go, projection.go), and then sorts and limits the result (order.go).
package query

import (
	"github.com/dosh-db/dosh/lang"
	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/value"
)

// Engine runs SQL. Its Run method implements interp.Services.Query.
type Engine struct {
	// Databases may be nil, and then only in-memory tables can be created and dropped.
	Databases Databases
}

// Run runs a statement without any stored databases.
func Run(th *interp.Thread, stmt lang.SQL, scope interp.Scope) (value.Value, error) {
	return Engine{}.Run(th, stmt, scope)
}

// Run runs a statement, whose names other than columns are read from scope.
func (e Engine) Run(th *interp.Thread, stmt lang.SQL, scope interp.Scope) (value.Value, error) {
	ev := newEvaluator(th, scope)
	cached, hasSite := stmt.(*interp.Statement)
	if hasSite {
		stmt, ev.cache = cached.SQL, acquireCache(cached.Site)
	}
	x, err := e.executeStatement(ev, stmt)
	if ev.cache != nil {
		cached.Site.QueryCaches.Put(ev.cache)
	}
	return x, toScriptError(th, err)
}

func (e Engine) executeStatement(ev *evaluator, stmt lang.SQL) (value.Value, error) {
	if c, ok := stmt.(*lang.Case); ok {
		return evalCase(ev, c)
	}
	stmt, err := ev.getExpansion(stmt)
	if err != nil {
		return value.Value{}, err
	}
	ddl := ddlExecutor{ev, e.Databases}
	switch s := stmt.(type) {
	case *lang.Select:
		return executeSelect(ev, s)
	case *lang.Union:
		return executeUnion(ev, s)
	case *lang.Insert:
		return value.Value{}, executeInsert(ev, s)
	case *lang.Update:
		return value.Value{}, executeUpdate(ev, s)
	case *lang.Delete:
		return value.Value{}, executeDelete(ev, s)
	case *lang.CreateTable:
		return value.Value{}, ddl.createTable(s)
	case *lang.CreateDatabase:
		return value.Value{}, ddl.createDatabase(s)
	case *lang.AlterTable:
		return value.Value{}, ddl.alterTable(s)
	case *lang.Drop:
		return value.Value{}, ddl.dropTableOrDatabase(s)
	default:
		return value.Value{}, errorAt(stmt, "%s is not supported", lang.Print(stmt))
	}
}
