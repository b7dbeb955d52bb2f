package flow

import "slices"

// Go's linker leaves out of the data every run of more than a few zeros, and so writes up to 100,000 segments. The address
// of each is a new number, which gzip cannot shorten, whereas it makes almost nothing of the zeros.

// longestGap is the most zeros that are written out to join two segments.
const longestGap = 4096

// segment is a part of the memory that a program starts with.
type segment struct {
	address int
	data    []byte
}

// joinSegments returns a data section that gives the same memory from few segments. One whose form it does not know is unchanged.
func joinSegments(section []byte) []byte {
	all, known := parseSegments(section)
	if !known {
		return section
	}
	slices.SortFunc(all, func(a, b segment) int { return a.address - b.address })
	var few []segment
	end := 0
	for _, s := range all {
		if s.address < end { // where they overlap, their order matters
			return section
		}
		if len(few) == 0 || s.address-end > longestGap {
			few, end = append(few, segment{address: s.address}), s.address
		}
		last := &few[len(few)-1]
		last.data = append(append(last.data, make([]byte, s.address-end)...), s.data...)
		end = s.address + len(s.data)
	}
	return encodeSegments(few)
}

func parseSegments(section []byte) (all []segment, known bool) {
	r := reader{rest: section}
	for range r.number() {
		if r.byte() != 0 || r.byte() != opConst { // memory 0, at a constant address
			return nil, false
		}
		s := segment{address: r.number()}
		if r.byte() != opEnd {
			return nil, false
		}
		s.data = r.sized()
		all = append(all, s)
	}
	return all, !r.failed && len(r.rest) == 0
}

func encodeSegments(all []segment) []byte {
	out := appendNumber(nil, len(all))
	for _, s := range all {
		out = appendSized(append(appendConstant(append(out, 0), s.address), opEnd), s.data)
	}
	return out
}
