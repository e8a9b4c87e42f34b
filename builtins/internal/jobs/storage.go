package jobs

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/value"
	"github.com/dosh-db/dosh/stream/store"
)

// The format version and the catalog key prefixes are stored.
const (
	storageVersion = 1
	schedulePrefix = "job/"
	viewPrefix     = "view/"
)

// storedSchedule is a scheduled job in the catalog.
type storedSchedule struct {
	Version int `json:"version"`
	// Number orders the jobs by creation.
	Number int    `json:"number"`
	ID     string `json:"id"`
	// RequestedID is the jobId argument, which differs from ID if that was taken.
	RequestedID string  `json:"requestedId"`
	Description string  `json:"description"`
	User        string  `json:"user"`
	Catalog     string  `json:"catalog"`
	Priority    int     `json:"priority"`
	Parallelism int     `json:"parallelism"`
	Minutes     []int64 `json:"minutes"`
	Days        []int64 `json:"days"`
	// FirstDate and LastDate count days, as a DATE does.
	FirstDate int64  `json:"firstDate"`
	LastDate  int64  `json:"lastDate"`
	Frequency string `json:"frequency"`
	// Functions holds jobFunc, and onComplete if there is one.
	Functions []byte `json:"functions"`
}

// storedView is a function view in the catalog.
type storedView struct {
	Version  int       `json:"version"`
	Name     string    `json:"name"`
	Body     string    `json:"body"`
	Owner    string    `json:"owner"`
	Created  time.Time `json:"created"`
	Function []byte    `json:"function"`
}

// Open restores the scheduled jobs and function views of a data directory, and stores later ones in it.
// Their functions are compiled at first use, when the shared variables that they hold may exist again.
func (q *Jobs) Open(host *interp.Host, directory *store.Store) error {
	if !directory.Durable() {
		return nil
	}
	q.catalog = directory.KV()
	views, err := loadEntries(host, q.catalog, viewPrefix, func(v storedView) int { return v.Version })
	if err != nil {
		return err
	}
	for _, v := range views {
		host.AddView(interp.View{Name: v.Name, Body: v.Body, Owner: v.Owner, Created: v.Created.In(host.Now().Location()), Load: newViewLoader(host, v)})
	}
	schedules, err := loadEntries(host, q.catalog, schedulePrefix, func(s storedSchedule) int { return s.Version })
	if err != nil {
		return err
	}
	slices.SortFunc(schedules, func(a, b storedSchedule) int { return cmp.Compare(a.Number, b.Number) })
	q.mu.Lock()
	defer q.mu.Unlock()
	for _, stored := range schedules {
		s := &schedule{storedSchedule: stored, session: host.NewSession(nil), isRestored: true}
		identity := s.session.Identity()
		identity.User, s.session.Catalog = stored.User, stored.Catalog
		s.session.SetIdentity(identity)
		q.schedules = append(q.schedules, s)
		q.setTimerLocked(s, host.Now())
	}
	return nil
}

// loadEntries decodes each value under prefix. One that cannot be read is reported and kept, and does not prevent the start.
func loadEntries[T any](host *interp.Host, catalog store.KV, prefix string, getVersion func(T) int) (entries []T, err error) {
	keys, err := catalog.Keys(prefix)
	for _, key := range keys {
		var entry T
		data, err := catalog.Get(key)
		if err == nil {
			err = json.Unmarshal(data, &entry)
		}
		if err == nil {
			err = store.CheckVersion(getVersion(entry), storageVersion)
		}
		if err != nil {
			host.Logger.Warn(fmt.Sprintf("catalog entry %s is not restored: %v", key, err))
			continue
		}
		entries = append(entries, entry)
	}
	return entries, err
}

func encodeFunctions(th *interp.Thread, functions ...interp.Function) ([]byte, error) {
	e := th.NewEncoder()
	e.Int(len(functions))
	for _, fn := range functions {
		e.Value(value.NewObject(fn))
	}
	return e.Bytes(), e.Err()
}

// makeCatalogChange returns the change that stores entry under key. If its functions failed to encode, because
// they hold something that cannot outlive the process, it warns and returns the deletion of key instead.
func makeCatalogChange[T storedSchedule | storedView](th *interp.Thread, label, key string, entry T, encodeErr error) store.Change {
	data, err := json.Marshal(entry)
	if err = cmp.Or(encodeErr, err); err != nil {
		th.Log(fmt.Sprintf("%s will not survive a restart: %v", label, err))
		return store.Delete(key)
	}
	return store.Put(key, data)
}

func decodeFunctions(host *interp.Host, data []byte) ([]interp.Function, error) {
	d := host.NewSession(nil).NewThread(context.Background()).NewDecoder(data)
	functions := make([]interp.Function, d.Count(1))
	for i := range functions {
		var isFunction bool
		functions[i], isFunction = value.As[interp.Function](d.Value())
		d.Require(isFunction, "a stored function")
	}
	d.Require(len(functions) > 0, "the number of stored functions")
	return functions, d.Err()
}

// newViewLoader returns a function that compiles a view once. A failure is retried at the next call.
func newViewLoader(host *interp.Host, view storedView) func() (*interp.Func, error) {
	var mu sync.Mutex
	var compiled *interp.Func
	return func() (*interp.Func, error) {
		mu.Lock()
		defer mu.Unlock()
		if compiled == nil {
			functions, err := decodeFunctions(host, view.Function)
			if err != nil {
				return nil, fmt.Errorf("function view %s: %w", view.Name, err)
			}
			compiled, _ = functions[0].(*interp.Func)
		}
		return compiled, nil
	}
}
