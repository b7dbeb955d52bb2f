// Package segments makes the data of a Go WebAssembly program smaller once gzipped.
//
// Go's linker leaves out every run of more than a few zeros, and so writes up to 100,000 segments. The address of each is
// a new number, which gzip cannot shorten, whereas it makes almost nothing of the zeros.
package segments

import (
	"bytes"
	"encoding/binary"
	"errors"
)

const (
	preamble    = "\x00asm\x01\x00\x00\x00"
	dataSection = 11
	opConst     = 0x41 // i32.const
	opEnd       = 0x0b
	// longestGap is the most zeros that are written out to join two segments.
	longestGap = 4096
)

var errMalformed = errors.New("this is not a WebAssembly module from Go's linker")

type segment struct {
	address int
	data    []byte
}

// Join returns a module that starts with the same memory, from few segments.
func Join(module []byte) ([]byte, error) {
	rest, ok := bytes.CutPrefix(module, []byte(preamble))
	out := []byte(preamble)
	for ok && len(rest) > 0 {
		id := rest[0]
		var content []byte
		content, rest, ok = cutSized(rest[1:])
		if ok && id == dataSection {
			var all []segment
			all, ok = parse(content)
			content = encode(joined(all))
		}
		out = appendSized(append(out, id), content)
	}
	if !ok {
		return nil, errMalformed
	}
	return out, nil
}

// parse reads a data section whose segments are in the order of their addresses, and do not overlap.
func parse(section []byte) (all []segment, ok bool) {
	count, rest, ok := cutNumber(section)
	for end := 0; ok && len(all) < count; {
		var s segment
		if rest, ok = bytes.CutPrefix(rest, []byte{0, opConst}); ok { // memory 0, at a constant address
			s.address, rest, ok = cutNumber(rest)
		}
		if !ok || s.address < end || !bytes.HasPrefix(rest, []byte{opEnd}) {
			return nil, false
		}
		s.data, rest, ok = cutSized(rest[1:])
		all, end = append(all, s), s.address+len(s.data)
	}
	return all, ok && len(rest) == 0
}

func joined(all []segment) (few []segment) {
	end := 0
	for _, s := range all {
		if len(few) == 0 || s.address-end > longestGap {
			few, end = append(few, segment{address: s.address}), s.address
		}
		last := &few[len(few)-1]
		last.data = append(append(last.data, make([]byte, s.address-end)...), s.data...)
		end = s.address + len(s.data)
	}
	return few
}

func encode(all []segment) []byte {
	out := binary.AppendUvarint(nil, uint64(len(all)))
	for _, s := range all {
		out = binary.AppendUvarint(append(out, 0, opConst), uint64(s.address))
		if last := len(out) - 1; out[last]&0x40 != 0 { // the operand is signed, and this bit would be its sign
			out[last] |= 0x80
			out = append(out, 0)
		}
		out = appendSized(append(out, opEnd), s.data)
	}
	return out
}

func cutNumber(data []byte) (n int, rest []byte, ok bool) {
	value, size := binary.Uvarint(data)
	if size <= 0 || value >= 1<<31 {
		return 0, nil, false
	}
	return int(value), data[size:], true
}

func cutSized(data []byte) (content, rest []byte, ok bool) {
	n, rest, ok := cutNumber(data)
	if !ok || n > len(rest) {
		return nil, nil, false
	}
	return rest[:n], rest[n:], true
}

func appendSized(dst, content []byte) []byte {
	return append(binary.AppendUvarint(dst, uint64(len(content))), content...)
}
