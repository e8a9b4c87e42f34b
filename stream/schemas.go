package stream

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/dosh-db/dosh/stream/database"
	"github.com/dosh-db/dosh/stream/graph"
	"github.com/dosh-db/dosh/stream/store"
)

// These are stored: the prefix of a schema's key, and the first byte of its value, which is also its format version.
const (
	schemaPrefix = "schema/"
	ownedLinkTag = "1"
	addedLinkTag = "2"
)

// schemaLink makes a schema name an alias of a database. The zero value means no schema.
type schemaLink struct {
	database string
	// owned is set if the database was created with the schema, and is dropped with it.
	owned bool
}

// schemaLinks is keyed by catalog.schema. In an update, a zero link deletes its schema.
type schemaLinks map[string]schemaLink

func (l schemaLinks) encodeChanges() (changes []store.Change) {
	for name, link := range l {
		switch {
		case link == schemaLink{}:
			changes = append(changes, store.Delete(schemaPrefix+name))
		case link.owned:
			changes = append(changes, store.Put(schemaPrefix+name, []byte(ownedLinkTag+link.database)))
		default:
			changes = append(changes, store.Put(schemaPrefix+name, []byte(addedLinkTag+link.database)))
		}
	}
	return changes
}

// findSchema returns the full name of a database's schema, or "".
func (l schemaLinks) findSchema(database string) string {
	for name, link := range l {
		if link.database == database {
			return name
		}
	}
	return ""
}

func (l schemaLinks) checkExists(name string) error {
	if l[name] == (schemaLink{}) {
		return fmt.Errorf("there is no schema %s", name)
	}
	return nil
}

func loadSchemas(kv store.KV) (schemaLinks, error) {
	keys, err := kv.Keys(schemaPrefix)
	schemas := schemaLinks{}
	for _, key := range keys {
		data, err := kv.Get(key)
		if err != nil {
			return nil, err
		}
		text := string(data)
		if !strings.HasPrefix(text, ownedLinkTag) && !strings.HasPrefix(text, addedLinkTag) {
			return nil, fmt.Errorf("%s was %w", key, store.ErrNewerFormat)
		}
		schemas[strings.TrimPrefix(key, schemaPrefix)] = schemaLink{database: text[1:], owned: text[:1] == ownedLinkTag}
	}
	return schemas, err
}

// commitFunc commits changes atomically, possibly with changes of its own.
type commitFunc func(changes ...store.Change) error

// updateSchemas stores update through commit, and then applies it in memory.
func (r *DatabaseRegistry) updateSchemas(update schemaLinks, commit commitFunc) error {
	if err := commit(update.encodeChanges()...); err != nil {
		return err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	for name, link := range update {
		if r.schemas[name] = link; link == (schemaLink{}) {
			delete(r.schemas, name)
		}
	}
	return nil
}

// ListSchemas returns the database name of each schema of a catalog.
func (r *DatabaseRegistry) ListSchemas(catalog string) map[string]string {
	r.mu.RLock()
	defer r.mu.RUnlock()
	databases := map[string]string{}
	for name, link := range r.schemas {
		if isInCatalog(name, catalog) {
			databases[strings.TrimPrefix(name, catalog+".")] = link.database
		}
	}
	return databases
}

func (r *DatabaseRegistry) moveSchemas(oldCatalog, newCatalog string, commit commitFunc) error {
	update := schemaLinks{}
	for schema := range r.ListSchemas(oldCatalog) {
		update[oldCatalog+"."+schema], update[newCatalog+"."+schema] = schemaLink{}, r.schemas[oldCatalog+"."+schema]
	}
	return r.updateSchemas(update, commit)
}

func (r *DatabaseRegistry) checkNewSchema(name string) error {
	catalog := graph.CatalogOf(name)
	schema := strings.TrimPrefix(name, catalog+".")
	if err := cmp.Or(r.catalogs.checkExists(catalog), checkName(schema)); err != nil {
		return err
	}
	if r.schemas[name] != (schemaLink{}) || slices.Contains([]Schema{GraphSchema, TableSchema, EngineSchema}, Schema(schema)) {
		return fmt.Errorf("schema %s already exists", name)
	}
	return nil
}

// AddSchema makes name, which has the form catalog.schema, an alias of an existing database.
func (r *DatabaseRegistry) AddSchema(ctx context.Context, name, database string) error {
	return r.backend.runDDL(ctx, func() error {
		db, err := r.lookupDatabase(database)
		if err = cmp.Or(r.checkNewSchema(name), err); err != nil {
			return err
		}
		if existing := r.schemas.findSchema(db.Name()); existing != "" {
			return fmt.Errorf("%s is the schema %s already", db.Name(), existing)
		}
		return r.updateSchemas(schemaLinks{name: {database: db.Name()}}, r.backend.store.KV().Commit)
	})
}

// CreateSchema creates a schema with a new database.
func (r *DatabaseRegistry) CreateSchema(ctx context.Context, name string, levels []database.Level, settings database.Settings) error {
	return r.backend.runDDL(ctx, func() error {
		set, err := r.DatabaseSet()
		if err = cmp.Or(r.checkNewSchema(name), err); err != nil {
			return err
		}
		for n := 1; ; n++ {
			database := fmt.Sprintf("%s%s_%d", databaseScheme, strings.ReplaceAll(name, ".", "_"), n)
			if existing, err := set.Database(database); err != nil {
				return err
			} else if existing == nil {
				return r.updateSchemas(schemaLinks{name: {database: database, owned: true}}, func(changes ...store.Change) error {
					_, err := set.Create(database, levels, settings, changes...)
					return err
				})
			}
		}
	})
}

// RenameSchema gives a schema another full name.
func (r *DatabaseRegistry) RenameSchema(ctx context.Context, oldName, newName string) error {
	return r.backend.runDDL(ctx, func() error {
		if err := cmp.Or(r.schemas.checkExists(oldName), r.checkNewSchema(newName)); err != nil {
			return err
		}
		return r.updateSchemas(schemaLinks{oldName: {}, newName: r.schemas[oldName]}, r.backend.store.KV().Commit)
	})
}

// DropSchema removes a schema, and its database if CreateSchema created that.
func (r *DatabaseRegistry) DropSchema(ctx context.Context, name string) error {
	return r.backend.runDDL(ctx, func() error { return r.dropSchema(name) })
}

func (r *DatabaseRegistry) dropSchema(name string) error {
	if err := r.schemas.checkExists(name); err != nil {
		return err
	}
	if link := r.schemas[name]; link.owned {
		return r.dropDatabase(link.database)
	}
	return r.updateSchemas(schemaLinks{name: {}}, r.backend.store.KV().Commit)
}
