package interp

import (
	"slices"

	"github.com/dosh-db/dosh/lang"
	"github.com/dosh-db/dosh/runtime/value"
)

// MaxCallDepth is the maximum number of nested calls.
const MaxCallDepth = 5000

// callStack holds the frames of one Thread's calls in progress.
type callStack struct {
	// frames has the active frames up to depth, and reusable ones beyond it.
	frames []*frame
	depth  int
	// maxDepth is MaxCallDepth minus the depth of the threads that this one was forked from.
	maxDepth int
	// nestingLevels counts towards maxNestingLevels.
	nestingLevels int
}

// frame is one call in progress. Frames are reused, so a call allocates nothing.
type frame struct {
	th *Thread
	// slots holds a function's variables or a builtin's arguments. All slots from its length to its capacity are Unset.
	slots  []value.Value
	result value.Value
	fn     *program
	row    *RowRunner
	// lastKeyRow is the row of the latest dictionary key that was read.
	lastKeyRow int32
	call       Call
}

// pushFrame pushes a frame of n unset slots.
func (th *Thread) pushFrame(n int) *frame {
	if f := th.tryPushFrame(n); f != nil {
		return f
	}
	return th.pushNewFrame(n)
}

// tryPushFrame is the part of pushFrame that is small enough to be inlined. It returns nil unless a reusable frame has
// capacity for n slots.
func (s *callStack) tryPushFrame(n int) *frame {
	if s.depth < len(s.frames) {
		if f := s.frames[s.depth]; n <= cap(f.slots) {
			s.depth++
			f.slots = f.slots[:n]
			return f
		}
	}
	return nil
}

func (th *Thread) pushNewFrame(n int) *frame {
	if th.depth >= th.maxDepth {
		th.raisef(lang.Pos{}, "calls are nested more than %d deep", MaxCallDepth)
	}
	if th.depth == len(th.frames) {
		f := &frame{th: th, call: Call{Thread: th}}
		f.call.handler = abortingArgHandler{&f.call}
		th.frames = append(th.frames, f)
	}
	f := th.frames[th.depth]
	f.slots = make([]value.Value, max(n, 8))
	for i := range f.slots {
		f.slots[i] = value.Unset()
	}
	return th.pushFrame(n)
}

// popFrame pops the top frame, f.
func (s *callStack) popFrame(f *frame) {
	for i := range f.slots {
		f.slots[i] = value.Unset()
	}
	f.fn, f.call.site = nil, nil
	s.depth--
}

// unwindTo pops the frames above depth.
func (s *callStack) unwindTo(depth int) {
	for s.depth > depth {
		s.popFrame(s.topFrame())
	}
}

func (s *callStack) topFrame() *frame { return s.frames[s.depth-1] }

// currentPos returns the source position of the innermost call that has one.
func (s *callStack) currentPos() lang.Pos {
	for i := s.depth - 1; i >= 0; i-- {
		if pos := s.frames[i].call.site.position(); pos.IsKnown() {
			return pos
		}
	}
	return lang.Pos{}
}

// stackTrace returns the running script functions, innermost first.
func (s *callStack) stackTrace() (entries []StackEntry) {
	for _, f := range slices.Backward(s.frames[:s.depth]) {
		if f.fn != nil && !f.fn.synthetic {
			entries = append(entries, StackEntry{f.fn.FuncName(), f.call.site.position()})
		}
	}
	return entries
}
