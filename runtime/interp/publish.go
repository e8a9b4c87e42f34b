package interp

import (
	"errors"
	"slices"

	"github.com/dosh-db/dosh/lang"
	"github.com/dosh-db/dosh/runtime/value"
)

// PublishArgument prepares an argument for a call on another thread. A vector or matrix is
// copied, also where a partial application binds it, and every other container is published.
func PublishArgument(x value.Value) value.Value {
	x = copyVectors(x)
	PublishReferences(x)
	return x
}

// PublishFunction is PublishArgument for a function.
func PublishFunction(fn Function) Function {
	fn, _ = value.As[Function](PublishArgument(value.NewObject(fn)))
	return fn
}

// PublishReferences is PublishArgument without the copies: those vectors stay mutable and unsynchronized.
func PublishReferences(x value.Value) {
	partial, ok := value.As[*Partial](x)
	if !ok {
		value.PublishContents(x)
		return
	}
	for _, arg := range append(partial.FixedArgs(), value.NewObject(partial.Fn)) {
		PublishReferences(arg)
	}
}

// copyVectors returns x with lazy copies of the vectors and matrices that a variable may alias.
func copyVectors(x value.Value) value.Value {
	partial, ok := value.As[*Partial](x)
	if !ok {
		return value.Keep(x)
	}
	args := partial.FixedArgs()
	for i, arg := range args {
		args[i] = copyVectors(arg)
	}
	fn, _ := value.As[Function](copyVectors(value.NewObject(partial.Fn)))
	return value.NewObject(NewPartial(fn, args...))
}

// HeldValues implements value.Holder. A published Partial copies its vectors, so that the variables which it aliased stay mutable.
func (p *Partial) HeldValues(permanent bool) []value.Value {
	p.mu.Lock()
	defer p.mu.Unlock()
	if permanent && !p.published {
		p.published = true
		for i, arg := range p.Args {
			p.Args[i] = value.Keep(arg)
		}
	}
	return append(slices.Clone(p.Args), value.NewObject(p.Fn))
}

// HeldValues implements value.Holder.
func (fn *Func) HeldValues(bool) []value.Value { return append(fn.bound.copyValues(), fn.captured...) }

// HeldValues implements value.Holder.
func (c *Code) HeldValues(bool) []value.Value {
	bound, _ := c.Scope.(Bindings)
	values := bound.copyValues()
	lang.Walk(c.Expr, func(n lang.Node) bool {
		if embedded, ok := n.(*lang.Embedded); ok {
			if x, ok := embedded.Value.(value.Value); ok {
				values = append(values, x)
			}
		}
		return true
	})
	return values
}

// copyValues copies the vectors, since a binding may alias a variable.
func (b Bindings) copyValues() []value.Value {
	values := make([]value.Value, 0, len(b))
	for _, x := range b {
		values = append(values, value.Keep(value.BindByReference(x)))
	}
	return values
}

var errImmutable = errors.New("the vector is part of a value that several threads use; " +
	"change it through its container, as in d[key].append!(x), or assign it to a variable to get a copy")

// checkMutable returns an error if x cannot be mutated in place.
func checkMutable(x value.Value) error {
	switch {
	case x.IsReadOnly():
		return value.ErrReadOnly
	case x.IsImmutable():
		return errImmutable
	default:
		return nil
	}
}
