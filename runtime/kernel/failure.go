package kernel

// Failure is the panic value of a kernel whose result does not exist, such as a
// DECIMAL sum that overflows. Kernels return no errors, which keeps checks out of
// their callers' loops. The interpreter and the engines recover it as an ordinary error.
type Failure struct{ Err error }

func (f *Failure) Error() string { return f.Err.Error() }

func (f *Failure) Unwrap() error { return f.Err }
