package interp

import (
	"context"
	"io"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/dosh-db/dosh/lang"
	"github.com/dosh-db/dosh/runtime/clock"
	"github.com/dosh-db/dosh/runtime/logging"
	"github.com/dosh-db/dosh/runtime/value"
)

// Catalogs resolves the names of tables that belong to no session.
type Catalogs interface {
	HasCatalog(name string) bool
	// Table returns the table at a dotted path such as orca_table.trades, and false if path does not have the prefix of
	// a table name.
	Table(th *Thread, path []string) (value.Value, bool, error)
}

// Config holds the settings of a Host.
type Config struct {
	// Clock defaults to the system clock.
	Clock clock.Clock
	// Logger receives warnings and the output of writeLog. The default discards them.
	Logger *slog.Logger
	// ModuleDirs are searched, in order, for `use`.
	ModuleDirs []string
	// ScriptEncoding is the encoding of modules and other script files.
	ScriptEncoding ScriptEncoding
	// Seed, if not zero, makes each new session's random numbers repeatable.
	Seed uint64
	// Args are the command-line arguments after the script's name.
	Args []string
	// Stdin is what scripts read as the file "-". It may be nil.
	Stdin io.Reader
}

// Services are the parts of a runtime that are implemented above this package.
type Services struct {
	Registry *Registry
	// Query runs SQL, which may be a *Statement.
	Query func(th *Thread, stmt lang.SQL, scope Scope) (value.Value, error)
	// Catalogs may be nil.
	Catalogs Catalogs
	// WaitIdle, if set, waits until subscriptions have processed all earlier appends.
	// readTarget is the table that is about to be read, or nil.
	WaitIdle func(th *Thread, readTarget value.Object) error
	// BeforeStatement, if set, runs before each top-level statement. Its error ends the script.
	BeforeStatement func(th *Thread, statement lang.Stmt) error
}

// Host is what all sessions of one runtime share. Only its Globals change after NewHost.
type Host struct {
	Config
	Sandbox
	Services
	Globals

	sessionCount atomic.Int64
	// hasSequencers avoids a context lookup for each append until a thread uses a WriteSequencer.
	hasSequencers atomic.Bool
}

// NewHost returns a host without shared variables.
func NewHost(config Config, sandbox Sandbox, services Services) *Host {
	if config.Clock == nil {
		config.Clock = clock.System{}
	}
	if config.Logger == nil {
		config.Logger = logging.New(nil)
	}
	return &Host{Config: config, Sandbox: sandbox, Services: services}
}

// Now returns the time of the host's clock.
func (h *Host) Now() time.Time { return h.Clock.Now() }

// newScratchThread returns a thread for evaluating constants while compiling.
func (h *Host) newScratchThread() *Thread { return h.NewSession(nil).NewThread(context.Background()) }
