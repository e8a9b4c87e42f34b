package value

// Rename renames the columns, and keeps the table's key on the same columns.
func (t *Table) Rename(names []string) error {
	if err := checkColumns(names, t.columns); err != nil {
		return err
	}
	t.names = names
	if k := t.key; k != nil {
		k.Columns = make([]string, len(k.columnIndexes))
		for i, index := range k.columnIndexes {
			k.Columns[i] = names[index]
		}
		if k.timeIndex >= 0 {
			k.Time = names[k.timeIndex]
		}
	}
	return nil
}

// Rename sets the name that v has when it becomes a column. Copies of v do not inherit it.
func (v *Vector) Rename(name string) { v.name = &name }

// Name returns what Rename set, or "".
func (v *Vector) Name() string {
	if v.name == nil {
		return ""
	}
	return *v.name
}
