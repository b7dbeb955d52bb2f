// Package flow gives the functions of a Go WebAssembly program direct branches and real loops.
//
// Go must be able to resume a goroutine after any call. So its compiler cuts a function into pieces, and starts it with a
// table that jumps to the piece that the first parameter names. Every other jump sets that parameter and goes through the
// table too, so a browser's compiler sees no loop and cannot keep values in registers. Here the pieces are put in order and
// jump to each other, and tables are left only for resuming. What a piece computes is copied as it is.
//
// It also joins the segments of the program's data, for a smaller download.
package flow

import (
	"bytes"
	"encoding/binary"
	"errors"
	"go/version"
	"strings"
)

const (
	preamble      = "\x00asm\x01\x00\x00\x00"
	importSection = 2
	codeSection   = 10
	dataSection   = 11
)

var errMalformed = errors.New("this is not a WebAssembly module")

// testedSeries is the Go whose output this package has been checked against. Another may resume a function elsewhere.
const testedSeries = "go1.26"

// Knows reports whether Straighten may be used on what a version of Go makes, given as `go env GOVERSION` prints it.
func Knows(goVersion string) bool {
	name, _, _ := strings.Cut(goVersion, " ") // experiments follow it
	return version.Lang(name) == testedSeries
}

// Straighten returns a module that does the same as one from Go's linker. A function whose form it does not know is unchanged.
func Straighten(module []byte) ([]byte, error) {
	if !bytes.HasPrefix(module, []byte(preamble)) {
		return nil, errMalformed
	}
	out, r := []byte(preamble), reader{rest: module[len(preamble):]}
	imports := 0 // Go imports nothing but functions, and they are numbered before its own
	for len(r.rest) > 0 {
		id, content := r.byte(), r.sized()
		switch id {
		case importSection:
			imports = (&reader{rest: content}).number()
		case codeSection:
			var err error
			if content, err = straightenCode(content, imports); err != nil {
				return nil, err
			}
		case dataSection:
			content = joinSegments(content)
		}
		out = appendSized(append(out, id), content)
	}
	if r.failed {
		return nil, errMalformed
	}
	return out, nil
}

func straightenCode(section []byte, imports int) ([]byte, error) {
	r := reader{rest: section}
	out := appendNumber(nil, r.number())
	var bodies [][]byte
	neverReturns := map[int]bool{} // by function; those that report a failed bounds check are such
	for len(r.rest) > 0 {
		body := r.sized()
		if f, known := parseFunction(body, nil); known && !f.returns {
			neverReturns[imports+len(bodies)] = true
		}
		bodies = append(bodies, body)
	}
	if r.failed {
		return nil, errMalformed
	}
	for _, body := range bodies {
		if f, known := parseFunction(body, neverReturns); known {
			body = f.rewrite()
		}
		out = appendSized(out, body)
	}
	return out, nil
}

func appendNumber(dst []byte, n int) []byte { return binary.AppendUvarint(dst, uint64(n)) }

func appendSized(dst, content []byte) []byte {
	return append(appendNumber(dst, len(content)), content...)
}

// appendConstant writes i32.const, whose operand is signed, for an n that is not negative.
func appendConstant(dst []byte, n int) []byte {
	dst = appendNumber(append(dst, opConst), n)
	if last := len(dst) - 1; dst[last]&0x40 != 0 {
		dst[last] |= 0x80
		return append(dst, 0)
	}
	return dst
}
