package input

import (
	"bytes"
	"encoding/binary"
	"runtime"
)

// Searches that take eight bytes in one move.

const ones, highs = 0x0101010101010101, 0x8080808080808080

// wordAt returns the first eight bytes, the first of them lowest.
func wordAt(text []byte) uint64 { return binary.LittleEndian.Uint64(text) }

func anyZeroByte(a, b, c, d uint64) bool {
	return ((a-ones)&^a|(b-ones)&^b|(c-ones)&^c|(d-ones)&^d)&highs != 0
}

// skipPlain passes eight bytes at a time while none is in stopsOutside. Long arrays of numbers are most of a large file.
func skipPlain(text []byte, n int) int {
	for ; n+8 <= len(text); n += 8 {
		word := wordAt(text[n:])
		braces := word | ones*0x20 // [ and ] become { and }
		if anyZeroByte(braces^ones*'{', braces^ones*'}', word^ones*'"', word^ones*'\n') {
			break
		}
	}
	return n
}

// LineEnd returns the index of the first newline from n on, or else the length. In WebAssembly, bytes.IndexByte takes
// a byte at a time.
func LineEnd(text []byte, n int) int {
	if runtime.GOARCH == "wasm" {
		n = skipToNewline(text, n)
	}
	if i := bytes.IndexByte(text[n:], '\n'); i >= 0 {
		return n + i
	}
	return len(text)
}

// skipToNewline passes 32 bytes at a time while none is a newline.
func skipToNewline(text []byte, n int) int {
	for ; n+32 <= len(text); n += 32 {
		part := (*[32]byte)(text[n:])
		a, b, c, d := wordAt(part[:])^ones*'\n', wordAt(part[8:])^ones*'\n', wordAt(part[16:])^ones*'\n', wordAt(part[24:])^ones*'\n'
		if anyZeroByte(a, b, c, d) {
			break
		}
	}
	return n
}
