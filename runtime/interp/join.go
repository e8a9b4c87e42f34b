package interp

// JoinKind identifies the join that a builtin computes, so that SQL can plan a call of it in a from clause.
type JoinKind uint8

// The join kinds. Those up to RightJoin accept filters, and those from AsofJoin match their last key by order.
const (
	NoJoin JoinKind = iota
	InnerJoin
	SortedJoin
	LeftJoin
	LeftSemiJoin
	RightJoin
	FullJoin
	CrossJoin
	PrefixJoin
	AsofJoin
	WindowJoin
	PrevailingJoin
)
