// Package connector is the interface between stream graphs and external systems.
//
// A Connector handles the addresses of one scheme, and is registered in dosh.Options.Connectors.
// Delivery is exactly-once if a Source resumes from the offsets that were committed with
// its rows, and a Sink stores each step number atomically with that step's rows.
//
// An error is retried unless it is a PermanentError: the graph shows the status "error",
// backs off, creates a new Source or Sink, and resumes from the committed offsets or step.
package connector

import (
	"errors"

	"github.com/dosh-db/dosh/runtime/value"
)

// Connector creates the sources and sinks of one address scheme. It must be safe for concurrent use.
type Connector interface {
	// Scheme returns the part of an address before "://".
	Scheme() string
	// NewSource and NewSink validate config and must not connect, since they also run when a graph
	// is submitted. A connector with only one direction returns errors.ErrUnsupported for the other.
	NewSource(config Config) (Source, error)
	NewSink(config Config) (Sink, error)
}

// Config describes one source or sink of a graph.
type Config struct {
	// Address starts with the connector's scheme and "://". Options is the script's dictionary, or
	// NULL. Both are stored in the graph's definition, so they should contain no secrets.
	Address string
	Options value.Value
	// Schema is the columns that a source must produce, or that a sink receives.
	Schema value.Schema
	// DenyNetwork is the runtime's option of that name. A connector that uses the network must then return ErrNetworkDenied.
	DenyNetwork bool
	// ReadFile reads a file that a script named, subject to the runtime's DenyFiles and FileRoot.
	ReadFile func(name string) ([]byte, error)
}

// ErrNetworkDenied rejects a source or sink when Config.DenyNetwork is set.
var ErrNetworkDenied = errors.New("network access is turned off")

// PermanentError wraps an error that a retry cannot clear. It fails the graph.
type PermanentError struct{ Err error }

func (e *PermanentError) Error() string { return e.Err.Error() }

func (e *PermanentError) Unwrap() error { return e.Err }
