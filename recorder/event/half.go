package event

// maxHalfKeys is the most keys that one Half may hold.
const maxHalfKeys = 8

// Half marks a request as one half of a client's request that was prefilled on one engine and decoded on another.
type Half struct {
	Decode bool `json:"decode,omitempty"` // false for the prefill half
	// Keys number the ids by which the halves know each other, the most exact first. The other half, in another file of
	// the run, has one of the same keys. They mean nothing outside the run, and do not reveal the ids.
	Keys []int `json:"keys,omitempty"`
}

// half reads a Half into memory of its own.
func (d *Decoder) half() *Half {
	s, h := &d.s, new(Half)
	for ok := s.Object(); ok; ok = s.NextField() {
		if s.Null() {
			continue
		}
		switch string(s.Key()) {
		case "decode":
			h.Decode = s.Bool()
		case "keys":
			h.Keys = list(s, maxHalfKeys, s.Int)
		default:
			s.Skip()
		}
	}
	return h
}
