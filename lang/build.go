package lang

// PositionalArgs returns expressions as the arguments of a call.
func PositionalArgs(values ...Expr) (args []Arg) {
	for _, x := range values {
		args = append(args, Arg{Value: x})
	}
	return args
}

// ListItems returns the elements of a vector or tuple literal. For any other expression it returns e alone.
func ListItems(e Expr) (items []Expr, isList bool) {
	switch e := e.(type) {
	case *VectorLit:
		return e.Items, true
	case *TupleLit:
		return e.Items, true
	}
	return []Expr{e}, false
}
