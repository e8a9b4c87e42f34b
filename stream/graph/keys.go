package graph

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/dosh-db/dosh/stream/store"
)

// The catalog keys of one graph are graph/ID/meta, graph/ID/input-loss and graph/ID/KIND/NUMBER. All these constants are stored.
const (
	keyPrefix          = "graph/"
	metaKeySuffix      = "/meta"
	inputLossKeySuffix = "/input-loss"

	keyKindVersion  = "version"
	keyKindManifest = "manifest"
	keyKindState    = "state"

	// graphCountKey holds the number of graphs that the data directory has ever had.
	graphCountKey = "graphs"

	// formatVersion is the first byte of each stored value. Format 2 adds the heap to snapshots, and SerialResults to versions.
	formatVersion = 2
)

func formatMetaKey(id string) string { return keyPrefix + id + metaKeySuffix }

func formatKey(id, kind string, number int) string {
	return fmt.Sprintf("%s%s/%s/%d", keyPrefix, id, kind, number)
}

// IDOf returns the id of the graph that key belongs to, if any, and whether key is its meta key, which exists as long as the graph does.
func IDOf(key string) (id string, isMetaKey bool) {
	rest, ok := strings.CutPrefix(key, keyPrefix)
	if !ok {
		return "", false
	}
	id, _, _ = strings.Cut(rest, "/")
	return id, key == formatMetaKey(id)
}

// listNumbers returns the numbers of a graph's keys of one kind, in ascending order.
func (env *Env) listNumbers(id, kind string) ([]int, error) {
	keys, err := env.Storage.KV().Keys(keyPrefix + id + "/" + kind + "/")
	var numbers []int
	for _, key := range keys {
		if n, err := strconv.Atoi(key[strings.LastIndexByte(key, '/')+1:]); err == nil {
			numbers = append(numbers, n)
		}
	}
	slices.Sort(numbers)
	return numbers, err
}

// listDeletions returns the changes that delete each key of a graph, except for keptKeys.
func (env *Env) listDeletions(id string, keptKeys ...string) ([]store.Change, error) {
	keys, err := env.Storage.KV().Keys(keyPrefix + id + "/")
	var changes []store.Change
	for _, key := range keys {
		if !slices.Contains(keptKeys, key) {
			changes = append(changes, store.Delete(key))
		}
	}
	return changes, err
}

func putJSON[T any](key string, x T) store.Change {
	return store.Put(key, append([]byte{formatVersion}, mustMarshal(x)...))
}

// readKey returns the value of key without its format byte. A missing key is store.ErrCorrupt.
func (env *Env) readKey(key string) ([]byte, error) {
	data, err := env.Storage.KV().Get(key)
	switch {
	case errors.Is(err, store.ErrNotFound), err == nil && len(data) == 0:
		return nil, fmt.Errorf("%s is missing: %w", key, store.ErrCorrupt)
	case err != nil:
		return nil, err
	case data[0] > formatVersion:
		return nil, fmt.Errorf("%s was %w", key, store.ErrNewerFormat)
	}
	return data[1:], nil
}

func getJSON[T any](env *Env, key string) (x T, err error) {
	data, err := env.readKey(key)
	if err != nil {
		return x, err
	}
	if err := json.Unmarshal(data, &x); err != nil {
		return x, fmt.Errorf("%s is %w: %w", key, store.ErrCorrupt, err)
	}
	return x, nil
}

// newID returns an id in the form of a UUID, and the change that increments the graph
// count. The count in the id keeps it unique even if the random numbers are repeatable.
func (env *Env) newID() (string, store.Change) {
	count, _ := getJSON[int64](env, graphCountKey) // it is missing in a new data directory
	n := env.Random()
	return fmt.Sprintf("%08x-%04x-%04x-%04x-%012x", n>>32, n>>16&0xffff, n&0xffff, env.Random()&0xffff, count+1), putJSON(graphCountKey, count+1)
}
