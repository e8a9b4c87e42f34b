package interp

import (
	"github.com/dosh-db/dosh/lang"
	"github.com/dosh-db/dosh/runtime/value"
)

// compileContainerOperand compiles the x of x[i]. If x is d[k] or d.k, its value may be a private vector
// (see value.Expose), so that reading and writing d[k][i] in a loop copy nothing.
func (c *exprCompiler) compileContainerOperand(e lang.Expr) operand {
	defer func(outer lang.Expr) { c.privateContainer = outer }(c.privateContainer)
	c.privateContainer = e
	return c.compileOperand(e)
}

// getEntry returns d[key], which stays a private vector only if keepPrivate is set.
func getEntry(th *Thread, d *value.Dict, key value.Value, keepPrivate bool, s *callSite) value.Value {
	entry, err := d.GetPrivate(key)
	if th.raiseIfError(s.pos, err); !keepPrivate {
		value.Expose(entry)
	}
	return th.trackElement(entry, d.Value(), key)
}

// readPrivateOrExpose returns an element of a private vector, or else exposes container.
func readPrivateOrExpose(container, key value.Value) (value.Value, bool) {
	if isIntOrLong(key.Tag()) {
		if element, ok := container.Vector().TryGetPrivate(key.RawLong()); ok {
			return element, true
		}
	}
	value.Expose(container)
	return value.Value{}, false
}

// storePrivate performs container[key] = newValue without a copy for each call, if container is a vector in a published
// dictionary and newValue has its element type.
func (a *elementAssignment) storePrivate(f *frame, container, key, newValue value.Value) (stored bool) {
	if a.inVariable || !container.IsPublished() || newValue.Tag() != value.Tag(container.Type()) {
		return false
	}
	ref := findElementRef(f.th, container, a.site)
	if d := ref.container.Dict(); d != nil {
		f.th.raiseIfError(a.site.pos, f.th.WithDictLock(d, func() error {
			if a.repeatable {
				newValue = a.source(f)
			}
			stored = d.StoreElement(ref.subscript, key.RawLong(), newValue)
			return nil
		}))
	}
	return stored
}
