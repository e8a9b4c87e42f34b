package interp

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/dosh-db/dosh/lang"
	"github.com/dosh-db/dosh/runtime/value"
)

// The kinds of stored object. The numbers are stored.
const (
	storedBuiltin = iota
	storedFunc
	storedSeenFunc
	storedPartial
	storedCode
	storedExprFunc
	storedShared
	storedPath
)

// objectCodec creates the encoders and decoders of values that contain code. It has no state of its own.
type objectCodec struct{ resolver *nameResolver }

// objectWriter stores functions as their source text, with their captured values and every script function that they refer to.
type objectWriter struct {
	resolver *nameResolver
	// canonical omits comments, layout and source positions.
	canonical   bool
	functionIDs map[*Func]int
}

// NewEncoder returns an encoder that also writes functions and metacode. Its output can be decoded without the session. It
// must be used for one message only.
func (c objectCodec) NewEncoder() *value.Encoder {
	return &value.Encoder{Objects: (&objectWriter{resolver: c.resolver, functionIDs: map[*Func]int{}}).write}
}

// ComputeFingerprint returns a digest that is equal for equal values, regardless of the comments and layout of the code in them.
func (c objectCodec) ComputeFingerprint(values ...value.Value) ([32]byte, error) {
	e := &value.Encoder{Objects: (&objectWriter{resolver: c.resolver, canonical: true, functionIDs: map[*Func]int{}}).write}
	for _, x := range values {
		e.Value(x)
	}
	return sha256.Sum256(e.Bytes()), e.Err()
}

func (w *objectWriter) write(e *value.Encoder, o value.Object) error {
	switch o := o.(type) {
	case *Builtin:
		e.Int(storedBuiltin)
		e.Text(o.Name)
	case *Func:
		if w.writeFunction(e, o); e.Heap != nil {
			e.Int(len(o.sharedDefaults))
			for _, slot := range o.sharedDefaults {
				e.Value(*slot.value)
			}
		}
	case *Partial:
		e.Int(storedPartial)
		e.Value(value.NewObject(o.Fn))
		args := o.FixedArgs()
		e.Int(len(args))
		for _, arg := range args {
			e.Value(arg)
		}
	case *Code:
		e.Int(storedCode)
		w.writeExpression(e, o.Expr, bindNames(o.Expr, w.resolver.ScopeOf(o), nil))
	case CatalogTable:
		if o.Path() == nil {
			return w.writeShared(e, o)
		}
		e.Int(storedPath)
		e.Texts(o.Path())
	default:
		return w.writeShared(e, o)
	}
	return nil
}

// writeShared stores a shared object, such as the table that a function sink fills, by its name.
func (w *objectWriter) writeShared(e *value.Encoder, o value.Object) error {
	host := w.resolver.Session.Host
	for _, name := range host.SharedNames() {
		if x, _ := host.Shared(name); x.Object() == o {
			e.Int(storedShared)
			e.Text(name)
			return nil
		}
	}
	return fmt.Errorf("%s cannot be stored", value.Describe(value.NewObject(o)))
}

func (w *objectWriter) writeFunction(e *value.Encoder, fn *Func) {
	if id, ok := w.functionIDs[fn]; ok {
		e.Int(storedSeenFunc)
		e.Int(id)
		return
	}
	names := Bindings{}
	for _, name := range lang.FreeNames(fn.Def) {
		if x, ok := fn.Scope().Lookup(name); ok {
			names[name] = x
		} else if b := w.resolver.Session.Host.Registry.Lookup(name); b != nil && b.IsHostFunction {
			names[name] = value.NewObject(b) // so that decoding fails if the host does not have it
		}
	}
	if fn.synthetic || !fn.Def.IsKnown() || fn.Def.End == 0 {
		e.Int(storedExprFunc)
		w.writeExpression(e, fn.Def, names)
		return
	}
	w.functionIDs[fn] = len(w.functionIDs)
	e.Int(storedFunc)
	if def := fn.Def; w.canonical {
		e.Text(lang.Print(def))
	} else {
		line, column, _ := lang.Pos{Source: def.Source, Offset: def.Start}.Locate()
		e.Text(def.Source.Name)
		e.Int(line - 1)
		e.Text(strings.Repeat(" ", column-1) + def.Source.Text[def.Start:def.End])
	}
	w.writeBindings(e, names)
}

// writeExpression writes x as text, with each embedded value as an additional bound name.
func (w *objectWriter) writeExpression(e *value.Encoder, x lang.Expr, names Bindings) {
	nameEmbedded := func(node lang.Expr) lang.Expr {
		embedded, ok := node.(*lang.Embedded)
		if !ok {
			return nil
		}
		key := fmt.Sprintf("%s%d", embeddedPrefix, len(names))
		names[key] = embeddedValue(embedded)
		return &lang.Ident{Name: key}
	}
	if def, ok := x.(*lang.Func); ok && len(def.Body) == 1 {
		if ret, ok := def.Body[0].(*lang.Return); ok && ret.X != nil {
			x = &lang.Func{Params: def.Params, Body: []lang.Stmt{&lang.Return{X: lang.Rewrite(ret.X, nameEmbedded)}}}
		}
	}
	e.Text(lang.Print(lang.Rewrite(x, nameEmbedded)))
	w.writeBindings(e, names)
}

// embeddedPrefix starts the name that replaces an embedded value in source text. It is stored.
const embeddedPrefix = "embedded__"

func (w *objectWriter) writeBindings(e *value.Encoder, names Bindings) {
	e.Int(len(names))
	for _, name := range slices.Sorted(maps.Keys(names)) {
		e.Text(name)
		e.Value(names[name])
	}
}

type objectReader struct {
	host      *Host
	functions []*Func
}

// NewDecoder returns a decoder for the output of NewEncoder. The decoded functions call only one another, so later
// definitions do not affect them.
func (c objectCodec) NewDecoder(data []byte) *value.Decoder {
	d := value.NewDecoder(data)
	d.Objects = (&objectReader{host: c.resolver.Session.Host}).read
	return d
}

// NewHeapReader returns a reader of the heap segments that an encoder wrote.
func (c objectCodec) NewHeapReader(segments [][]byte) (*value.HeapReader, error) {
	r := &objectReader{host: c.resolver.Session.Host}
	return value.NewHeapReader(segments, r.read, r)
}

// Allocate returns an empty function, partial application or metacode.
func (r *objectReader) Allocate(kind int) value.Composite {
	switch kind {
	case storedFunc, storedExprFunc:
		return &Func{}
	case storedPartial:
		return &Partial{}
	case storedCode:
		return &Code{}
	default:
		return nil
	}
}

// Fill reads a heap entry, in which a function is followed by its shared defaults.
func (r *objectReader) Fill(d *value.Decoder, kind int, target value.Composite) error {
	err := r.readInto(d, kind, target)
	if fn, ok := target.(*Func); ok && err == nil {
		for i := range d.Count(1) {
			if x := d.Value(); i < len(fn.sharedDefaults) {
				*fn.sharedDefaults[i].value = value.BindByReference(x)
			}
		}
	}
	return err
}

func (r *objectReader) readInto(d *value.Decoder, kind int, target value.Composite) error {
	switch target := target.(type) {
	case *Func:
		return r.readFunction(d, kind, target)
	case *Partial:
		return r.readPartial(d, target)
	case *Code:
		return r.readCode(d, target)
	default:
		return value.ErrMalformed
	}
}

func (r *objectReader) read(d *value.Decoder) (value.Object, error) {
	switch kind := d.Int(); kind {
	case storedBuiltin:
		name := d.Text()
		if b := r.host.Registry.Lookup(name); b != nil {
			return b, nil
		}
		return nil, fmt.Errorf("%w %s", ErrUnknownFunction, name)
	case storedFunc, storedExprFunc, storedPartial, storedCode:
		target := r.Allocate(kind)
		if fn, ok := target.(*Func); ok && kind == storedFunc {
			r.functions = append(r.functions, fn)
		}
		return target, r.readInto(d, kind, target)
	case storedSeenFunc:
		if id := d.Int(); id >= 0 && id < len(r.functions) {
			return r.functions[id], nil
		}
	case storedPath:
		return r.findTable(d.Texts())
	case storedShared:
		name := d.Text()
		if x, _ := r.host.Shared(name); x.Object() != nil {
			return x.Object(), nil
		}
		return nil, fmt.Errorf("%w: the shared variable %s does not exist", ErrNotShared, name)
	}
	return nil, value.ErrMalformed
}

// CatalogTable is a table that is stored as its path in the host's Catalogs, if it has one.
type CatalogTable interface {
	value.Object
	Path() []string
}

func (r *objectReader) findTable(path []string) (value.Object, error) {
	if r.host.Catalogs != nil {
		x, _, err := r.host.Catalogs.Table(r.host.NewSession(io.Discard).NewThread(context.Background()), path)
		if err != nil || x.Object() != nil {
			return x.Object(), err
		}
	}
	return nil, fmt.Errorf("there is no table %s", strings.Join(path, "/"))
}

// readPartial decodes into p. If p is already in use, it keeps its function and only its mutable arguments are replaced.
func (r *objectReader) readPartial(d *value.Decoder, p *Partial) error {
	fn, ok := value.As[Function](d.Value())
	args := make([]value.Value, d.Count(1))
	for i := range args {
		args[i] = value.BindByReference(d.Value())
	}
	if !ok {
		return value.ErrMalformed
	}
	if p.Fn == nil {
		p.Fn, p.Args = fn, args
		return nil
	}
	for _, i := range p.mutableIndexes() {
		if i >= len(args) {
			return value.ErrMalformed
		}
		p.Args[i] = args[i]
	}
	return nil
}

func (r *objectReader) readFunction(d *value.Decoder, kind int, fn *Func) error {
	src := &lang.Source{Name: "metacode", Stored: true}
	if kind == storedFunc {
		src.Name, src.LineOffset = d.Text(), d.Int()
	}
	src.Text = d.Text()
	def, err := parseFunc(src)
	if err != nil {
		return err
	}
	return r.compile(fn, def, r.readBindings(d))
}

func (r *objectReader) readCode(d *value.Decoder, code *Code) error {
	x, err := lang.ParseExpr(&lang.Source{Name: "metacode", Text: d.Text(), Stored: true})
	if err != nil {
		return err
	}
	names := r.readBindings(d)
	code.Scope, code.Expr = names, lang.Rewrite(x, func(node lang.Expr) lang.Expr {
		if name, ok := node.(*lang.Ident); ok && strings.HasPrefix(name.Name, embeddedPrefix) {
			return &lang.Embedded{Value: names[name.Name]}
		}
		return nil
	})
	return nil
}

func (r *objectReader) readBindings(d *value.Decoder) Bindings {
	names := Bindings{}
	for range d.Count(2) {
		name := d.Text()
		names[name] = value.BindByReference(d.Value())
	}
	return names
}

func parseFunc(src *lang.Source) (*lang.Func, error) {
	script, err := lang.Parse(src)
	if err != nil {
		return nil, err
	}
	if len(script.Stmts) == 1 {
		switch s := script.Stmts[0].(type) {
		case *lang.Def:
			return s.Func, nil
		case *lang.ExprStmt:
			if def, ok := s.X.(*lang.Func); ok {
				return def, nil
			}
		}
	}
	return nil, value.ErrMalformed
}

// compile initializes fn. The script functions among names become its namespace, and the other values become variables
// of a parent that it captures.
func (r *objectReader) compile(fn *Func, def *lang.Func, names Bindings) (err error) {
	ns := newNamespace("", nil)
	parent := &symbolTable{host: r.host, namespace: ns, variables: newVariables()}
	for name, x := range names {
		if callee, ok := value.As[*Func](x); ok {
			ns.define(name, callee)
		} else {
			parent.variables.declare(name)
		}
	}
	if fn.program, err = compileFunc(r.host, ns, def, func(c *symbolTable) { c.parent = parent }); err != nil {
		return err
	}
	for _, variable := range fn.captures {
		fn.captured = append(fn.captured, names[variable.name])
	}
	return nil
}
