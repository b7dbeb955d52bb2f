package flow

import "slices"

// Opcodes, and runs of instructions, that are read or written.
const (
	opUnreachable = 0x00
	opBlock       = 0x02
	opLoop        = 0x03
	opIf          = 0x04
	opEnd         = 0x0b
	opBranch      = 0x0c
	opBranchIf    = 0x0d
	opTable       = 0x0e
	opReturn      = 0x0f
	opCall        = 0x10
	opCallPointer = 0x11
	opConst       = 0x41
	opIsZero      = 0x45
	opSubtract    = 0x6b

	nothing    = "\x01" // nop
	beginBlock = "\x02\x40"
	beginLoop  = "\x03\x40"
	beginIf    = "\x04\x40"
	getPC      = "\x20\x00"             // local.get 0: the place in the function to go to, which Go calls PC_B
	setPC      = "\x21\x00"             // local.set 0
	loadSP     = "\x23\x00\x21\x01"     // global.get 0, local.set 1: Go's stack pointer
	beginCall  = "\x20\x01\x41\x08\x6b" // local.get 1, i32.const 8, i32.sub: room for a return address
	unwind     = "\x0b\x41\x01"         // end, i32.const 1: the result that tells the caller to give way to another goroutine
)

// reader takes a module apart. After a failure it has nothing left.
type reader struct {
	rest   []byte
	failed bool
}

func (r *reader) fail() { r.rest, r.failed = nil, true }

func (r *reader) bytes(n int) []byte {
	if n < 0 || n > len(r.rest) {
		r.fail()
		return nil
	}
	taken := r.rest[:n:n]
	r.rest = r.rest[n:]
	return taken
}

func (r *reader) byte() byte {
	if b := r.bytes(1); b != nil {
		return b[0]
	}
	return 0
}

// number reads an integer in LEB128. A negative one is passed over, and its value is of no use.
func (r *reader) number() (n int) {
	for shift := 0; ; shift += 7 {
		b := r.byte()
		n |= int(b&0x7f) << shift
		if b < 0x80 {
			return n
		}
	}
}

func (r *reader) sized() []byte { return r.bytes(r.number()) }

// take passes over code if that comes next.
func (r *reader) take(code string) bool {
	if len(r.rest) < len(code) || string(r.rest[:len(code)]) != code {
		return false
	}
	r.rest = r.rest[len(code):]
	return true
}

// since returns what has been read since rest was left.
func (r *reader) since(rest []byte) []byte { return slices.Clip(rest[:len(rest)-len(r.rest)]) }

// instruction reads one of those that Go puts inside a piece, and returns its opcode and its first operand, if any.
func (r *reader) instruction() (op byte, operand int) {
	const opPrefix, memoryCopy, memoryFill = 0xfc, 10, 11
	switch op = r.byte(); {
	case op == opBlock, op == opLoop, op == opIf, op == opBranch, op == opBranchIf, op == opCall,
		op >= 0x20 && op <= 0x24, op >= 0x3f && op <= 0x42: // variables; the memory's size; integer constants
		operand = r.number()
	case op == opCallPointer, op >= 0x28 && op <= 0x3e: // loads and stores
		operand = r.number()
		r.number()
	case op == 0x43: // f32.const
		r.bytes(4)
	case op == 0x44: // f64.const
		r.bytes(8)
	case op == opPrefix:
		switch operand = r.number(); {
		case operand == memoryCopy:
			r.bytes(2)
		case operand == memoryFill:
			r.bytes(1)
		case operand > 7: // the others are conversions
			r.fail()
		}
	case op <= 0x01, op == 0x05, op == opEnd, op == opReturn, op == 0x1a, op == 0x1b, op >= 0x45 && op <= 0xc4: // no operand
	default:
		r.fail()
	}
	return op, operand
}
