package stream

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/dosh-db/dosh/stream/graph"
	"github.com/dosh-db/dosh/stream/store"
)

// catalogPrefix starts the stored key of each catalog.
const catalogPrefix = "catalog/"

func putCatalog(name string) store.Change { return store.Put(catalogPrefix+name, []byte{1}) }

func deleteCatalog(name string) store.Change { return store.Delete(catalogPrefix + name) }

func readCatalogNames(kv store.KV) ([]string, error) {
	keys, err := kv.Keys(catalogPrefix)
	var names []string
	for _, key := range keys {
		names = append(names, strings.TrimPrefix(key, catalogPrefix))
	}
	return names, err
}

// catalogSet holds the names of the catalogs: those of the data directory and those of the cluster.
type catalogSet struct {
	backend *backend

	mu    sync.RWMutex // guards local
	local map[string]bool
}

func (s *catalogSet) load() error {
	names, err := readCatalogNames(s.backend.store.KV())
	for _, name := range names {
		s.setLocal(name, true)
	}
	return err
}

// setLocal applies a change that has been committed.
func (s *catalogSet) setLocal(name string, exists bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if exists {
		s.local[name] = true
	} else {
		delete(s.local, name)
	}
}

func (s *catalogSet) listNames() []string {
	s.mu.RLock()
	defer s.mu.RUnlock()
	names := slices.AppendSeq(s.listReplicated(), maps.Keys(s.local))
	slices.Sort(names)
	return slices.Compact(names)
}

// checkCatalogOf fails unless the catalog of a full name exists. name may also be the catalog's own.
func (s *catalogSet) checkCatalogOf(name string) error {
	if err := s.backend.checkOpen(); err != nil {
		return err
	}
	catalog := graph.CatalogOf(name)
	s.mu.RLock()
	isLocal := s.local[catalog]
	s.mu.RUnlock()
	if !isLocal && catalog != DefaultCatalog && !s.isReplicated(catalog) {
		return fmt.Errorf("there is no catalog %s", catalog)
	}
	return nil
}

// checkExists fails unless name is a valid plain name, and that of a catalog.
func (s *catalogSet) checkExists(name string) error {
	if err := checkName(name); err != nil {
		return err
	}
	return s.checkCatalogOf(name)
}

// newNotFoundError reports that the catalog of name is missing or, if that exists, lists some of the candidates.
func (s *catalogSet) newNotFoundError(kind, name string, candidates []string) error {
	if strings.Contains(name, ".") {
		if err := s.checkCatalogOf(name); err != nil {
			return err
		}
	}
	const maxListedNames = 10
	if slices.Sort(candidates); len(candidates) > maxListedNames {
		candidates = append(candidates[:maxListedNames], "...")
	}
	if len(candidates) == 0 {
		return fmt.Errorf("there is no %s %s", kind, name)
	}
	return fmt.Errorf("there is no %s %s (known: %s)", kind, name, strings.Join(candidates, ", "))
}

func (s *catalogSet) listReplicated() []string {
	if s.backend.cluster == nil {
		return nil
	}
	names, _ := readCatalogNames(s.backend.cluster.Env().Storage.KV()) // an unreadable replica has no catalogs
	return names
}

func (s *catalogSet) isReplicated(name string) bool {
	return slices.Contains(s.listReplicated(), name) || s.backend.trySyncCluster() && slices.Contains(s.listReplicated(), name)
}

// commitReplicated changes the catalogs of every worker.
func (s *catalogSet) commitReplicated(change store.Change) error {
	return s.backend.cluster.Env().Storage.KV().Commit(change)
}

// replicateCatalogsOf gives every worker the catalogs of fullNames, which this one may have created before it joined.
func (s *catalogSet) replicateCatalogsOf(fullNames ...string) error {
	for _, name := range fullNames {
		catalog := graph.CatalogOf(name)
		if catalog != name && catalog != DefaultCatalog && !slices.Contains(s.listReplicated(), catalog) {
			if err := s.commitReplicated(putCatalog(catalog)); err != nil {
				return err
			}
		}
	}
	return nil
}
