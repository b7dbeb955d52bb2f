package flow

import "bytes"

// function is one in the form that Go's compiler gives it:
//
//	[block]                    its end is where a call goes to unwind the stack
//	  [loop]                   a jump sets the pc and goes here
//	    block … block          one for each piece
//	      br_table by the pc
//	    end  piece 0
//	    end  piece 1 …
type function struct {
	prologue []byte
	pieceAt  []int // by pc
	pieces   []piece
	unwinds  bool // it has the outermost block
	returns  bool // it has a return, without which it is only left by unwinding
}

// piece is code that is only entered at its start.
type piece struct {
	parts []part
	next  []int // the pieces that can follow it; one that it runs into is last
	// runsOn is set unless it ends in a jump, a return or a trap.
	runsOn bool
	// resumable is set if Go's runtime may start the function here.
	resumable bool
	region    *region // nil if it cannot be reached
}

// part is code that is copied, and the branch out of the piece that follows it, if any.
type part struct {
	code   []byte
	branch byte // opBranch, opBranchIf or 0
	depth  int  // of the piece's own blocks around the branch
	pc     int  // where it leads, or toUnwind
}

const toUnwind = -1

func parseFunction(body []byte, neverReturns map[int]bool) (f *function, known bool) {
	r := reader{rest: body}
	for groups := r.number(); groups > 0 && !r.failed; groups-- { // of local variables: how many, and their type
		r.number()
		r.byte()
	}
	r.take(loadSP)
	f = &function{prologue: r.since(body)}
	blocks, loops := 0, 0
	for !r.take(getPC + string(rune(opTable))) {
		switch {
		case r.take(beginBlock):
			blocks++
		case loops == 0 && blocks <= 1 && r.take(beginLoop):
			loops++
		default:
			return nil, false
		}
	}
	for n := r.number(); n >= 0 && !r.failed; n-- {
		at := r.number()
		if len(f.pieceAt) > 0 && at < f.pieceAt[len(f.pieceAt)-1] {
			return nil, false
		}
		f.pieceAt = append(f.pieceAt, at)
	}
	if r.byte() != opEnd {
		return nil, false
	}
	count := f.pieceAt[len(f.pieceAt)-1] + 1
	if f.unwinds = blocks == count+1; !f.unwinds && blocks != count {
		return nil, false
	}
	ending := "\x0b\x00"[1-loops:] // the loop's end, and unreachable
	if f.unwinds {
		ending += unwind
	}
	code, ends := bytes.CutSuffix(r.rest, []byte(ending+"\x0b"))
	r.rest = append(bytes.Clone(code), opUnreachable, opEnd) // so that the last piece ends as the others do
	f.pieces = make([]piece, count)
	f.pieces[0].resumable = true
	for i := range f.pieces {
		f.parsePiece(&r, i, loops, neverReturns)
	}
	return f, ends && !r.failed && len(r.rest) == 0
}

// parsePiece reads piece i, and the end that follows it.
func (f *function) parsePiece(r *reader, i, loops int, neverReturns map[int]bool) {
	p, later := &f.pieces[i], len(f.pieces)-1-i
	// After a recovered panic, the runtime resumes at the call of deferreturn: a piece that is a call with no arguments.
	p.resumable = p.resumable || bytes.HasPrefix(bytes.TrimLeft(r.rest, nothing), []byte(beginCall))
	p.runsOn = true
	afterCall, start := false, r.rest
	for depth := 0; !r.failed; {
		code := r.since(start)
		if branch, pc, found := takeJump(r, depth+later); found && loops == 1 {
			if pc < 0 {
				r.fail()
				return
			}
			p.parts, start = append(p.parts, part{code, branch, depth, pc}), r.rest
			p.next = append(p.next, f.target(pc))
			p.runsOn, afterCall = p.runsOn && (branch == opBranchIf || depth > 0), false
			continue
		}
		op, operand := r.instruction()
		if op == opEnd && depth == 0 {
			p.parts = append(p.parts, part{code: code})
			if p.runsOn {
				p.next = append(p.next, i+1)
				f.pieces[i+1].resumable = afterCall
			}
			return
		}
		afterCall = false
		switch op {
		case opCall, opCallPointer:
			ahead := *r
			ahead.take(loadSP)
			if !f.unwinds || ahead.byte() != opBranchIf || ahead.number() != depth+later+loops {
				break
			}
			// Inside an if, the call is to grow the stack or to panic on a nil pointer, and those always unwind. With no way
			// back from such calls, the browser need not save its registers for them.
			if depth > 0 || (op == opCall && neverReturns[operand]) {
				p.parts, p.runsOn = append(p.parts, part{code: append(r.since(start), opReturn)}), p.runsOn && depth > 0
			} else {
				r.take(loadSP)
				p.parts, afterCall = append(p.parts, part{r.since(start), opBranchIf, 0, toUnwind}), true
			}
			*r, start = ahead, ahead.rest
		case opBlock, opLoop, opIf:
			depth++
		case opEnd:
			depth--
		case opReturn, opUnreachable:
			p.runsOn, f.returns = p.runsOn && depth > 0, f.returns || op == opReturn
		case opBranch, opBranchIf:
			if operand >= depth {
				r.fail()
			}
		}
	}
}

// takeJump reads a jump through the table, which is so many blocks out, if that comes next. It may be alone in an if.
func takeJump(r *reader, out int) (branch byte, pc int, found bool) {
	ahead := *r
	branch = opBranch
	if ahead.take(beginIf) {
		branch, out = opBranchIf, out+1
	}
	if ahead.byte() != opConst {
		return 0, 0, false
	}
	pc = ahead.number()
	if !ahead.take(setPC) || ahead.byte() != opBranch || ahead.number() != out || (branch == opBranchIf && ahead.byte() != opEnd) {
		return 0, 0, false
	}
	*r = ahead
	return branch, pc, true
}

// target returns the piece that a pc is in.
func (f *function) target(pc int) int { return f.pieceAt[min(pc, len(f.pieceAt)-1)] }
