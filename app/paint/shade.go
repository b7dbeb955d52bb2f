package paint

// shades colours a block by three bits: from the highest, being shared, being referenced and having a hash.
type shades [8]Colour

// of has no branch, because in a fragmented pool none could be predicted. A bit is the sign of a difference.
func (s *shades) of(refs int32, id int64) Colour {
	return s[uint64(1-int64(refs))>>63<<2|uint64(-int64(refs))>>63<<1|uint64(id|-id)>>63]
}

// shadeAll is the hot loop of a frame. It is unrolled to spare the loop's test and bounds checks.
func shadeAll(colours []Colour, refs []int32, ids []int64, s *shades) {
	b := 0
	for ; b+8 <= len(refs); b += 8 {
		c, r, id := (*[8]Colour)(colours[b:]), (*[8]int32)(refs[b:]), (*[8]int64)(ids[b:])
		c[0], c[1], c[2], c[3] = s.of(r[0], id[0]), s.of(r[1], id[1]), s.of(r[2], id[2]), s.of(r[3], id[3])
		c[4], c[5], c[6], c[7] = s.of(r[4], id[4]), s.of(r[5], id[5]), s.of(r[6], id[6]), s.of(r[7], id[7])
	}
	for ; b < len(refs); b++ {
		colours[b] = s.of(refs[b], ids[b])
	}
}
