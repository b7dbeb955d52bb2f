package history

import (
	"encoding/binary"
	"iter"
	"math"
	"math/bits"
	"slices"
	"sort"
)

const (
	groupLen = 64 // records that are packed together
	// fewestUnpacked is how many records a Packed keeps unpacked by default, so a short recording packs none.
	fewestUnpacked = 1 << 13
)

// Packed is a list for the records of which a long recording has millions, each much like the one before. It stores only
// the fields that differ, as differences, which takes a quarter to a sixth of the memory. The records used lately are
// also kept unpacked, so reading in order is quick and a jump costs about a microsecond. Reading is not safe for concurrent use.
type Packed[T any, P record[T]] struct {
	Len int32

	open     *group[T]   // the group that Add fills
	last     *T          // in open
	packed   [][]byte    // by number: the groups before it; out of date for one that is unpacked and has changed
	unpacked []*group[T] // each at its number modulo the length, which is a power of two

	fields  fields
	scratch []byte
}

// fields is a record as numbers. Those that change most often come first, since the first seven are marked in one byte.
type fields [16]int64

// record is a pointer to a T that can be turned into fields and back without loss.
type record[T any] interface {
	*T
	write(*fields) (count int)
	read(*fields)
}

type group[T any] struct {
	records [groupLen]T
	number  int32
	changed bool
}

// KeepUnpacked has at least the latest n records kept unpacked. It must come before the first Add.
func (p *Packed[T, P]) KeepUnpacked(n int) {
	p.unpacked = make([]*group[T], 1<<bits.Len(uint(max(n, fewestUnpacked)-1)/groupLen))
}

// At returns the record at an index.
func (p *Packed[T, P]) At(i int32) T { return p.group(i / groupLen).records[i%groupLen] }

// Edit returns the record at an index, to be changed before the list is used again.
func (p *Packed[T, P]) Edit(i int32) *T {
	g := p.group(i / groupLen)
	g.changed = true
	return &g.records[i%groupLen]
}

// Last returns the latest record, or nil. It may be changed until the next Add.
func (p *Packed[T, P]) Last() *T { return p.last }

// Add appends v and returns its index.
func (p *Packed[T, P]) Add(v T) int32 {
	if p.Len%groupLen == 0 {
		p.openGroup()
	}
	p.last = &p.open.records[p.Len%groupLen]
	*p.last = v
	p.Len++
	return p.Len - 1
}

// Between yields the records from one index up to another, in order. Each is valid until the next, and is a copy.
func (p *Packed[T, P]) Between(from, to int32) iter.Seq[*T] {
	return func(yield func(*T) bool) {
		var records [groupLen]T
		for i := from; i < to; i++ {
			if i == from || i%groupLen == 0 {
				records = p.group(i / groupLen).records
			}
			if !yield(&records[i%groupLen]) {
				return
			}
		}
	}
}

// All is Between for the whole list.
func (p *Packed[T, P]) All() iter.Seq[*T] { return p.Between(0, p.Len) }

// Within is Between for the records whose times, which must never fall, lie in a range.
func (p *Packed[T, P]) Within(within Range, timeOf func(*T) float64) iter.Seq[*T] {
	if within.Whole() {
		return p.All()
	}
	return p.Between(p.Search(func(v *T) bool { return timeOf(v) >= within.From }), p.Search(func(v *T) bool { return !(timeOf(v) <= within.To) }))
}

// Search returns the index of the first record from which ok holds, or the length. ok must not use the list.
func (p *Packed[T, P]) Search(ok func(*T) bool) int32 {
	return int32(sort.Search(int(p.Len), func(i int) bool { return ok(&p.group(int32(i / groupLen)).records[i%groupLen]) }))
}

// openGroup moves the full group among the unpacked ones, and begins the next.
func (p *Packed[T, P]) openGroup() {
	if p.unpacked == nil {
		p.KeepUnpacked(fewestUnpacked)
	}
	if full := p.open; full == nil {
		p.open = new(group[T])
	} else {
		p.packed = append(p.packed, nil)
		place := p.vacate(full.number)
		p.open, *place = *place, full
	}
	p.open.number, p.open.changed = p.Len/groupLen, true
}

func (p *Packed[T, P]) group(number int32) *group[T] {
	if number == p.open.number {
		return p.open
	}
	if g := p.unpacked[int(number)&(len(p.unpacked)-1)]; g.number == number {
		return g
	}
	g := *p.vacate(number)
	g.number = number
	p.unpack(g)
	return g
}

// vacate returns the place for a group among the unpacked ones. What it points to may be overwritten.
func (p *Packed[T, P]) vacate(number int32) **group[T] {
	place := &p.unpacked[int(number)&(len(p.unpacked)-1)]
	if *place == nil {
		*place = new(group[T])
	} else if (*place).changed {
		p.pack(*place)
	}
	return place
}

// pack writes, for each record, a bit for each field that differs from the record before, and then those differences.
func (p *Packed[T, P]) pack(g *group[T]) {
	var previous fields
	data := p.scratch[:0]
	for i := range g.records {
		var differing uint64
		for field, value := range p.fields[:P(&g.records[i]).write(&p.fields)] {
			if value != previous[field] {
				differing |= 1 << field
			}
		}
		data = binary.AppendUvarint(data, differing)
		for ; differing != 0; differing &= differing - 1 {
			field := bits.TrailingZeros64(differing)
			data = binary.AppendVarint(data, p.fields[field]-previous[field])
			previous[field] = p.fields[field]
		}
	}
	p.packed[g.number], p.scratch, g.changed = slices.Clone(data), data, false
}

func (p *Packed[T, P]) unpack(g *group[T]) {
	data, at := p.packed[g.number], 0
	next := func() uint64 { // binary.Uvarint, without its checks for input that pack did not write
		value := uint64(data[at] & 0x7f)
		for shift := 7; data[at] >= 0x80; shift += 7 {
			at++
			value |= uint64(data[at]&0x7f) << (shift & 63)
		}
		at++
		return value
	}
	p.fields = fields{}
	for i := range g.records {
		for differing := next(); differing != 0; differing &= differing - 1 {
			zigzag := next()
			p.fields[bits.TrailingZeros64(differing)] += int64(zigzag>>1) ^ -int64(zigzag&1)
		}
		P(&g.records[i]).read(&p.fields)
	}
}

// splitTime returns a time as two fields. Nearly all times are whole microseconds, and for those rest is 0.
func splitTime(t float64) (micros, rest int64) {
	if math.Abs(t) < 1e12 {
		micros = int64(t*1e6 + math.Copysign(0.5, t))
	}
	return micros, int64(math.Float64bits(t) - math.Float64bits(float64(micros)/1e6))
}

func joinTime(micros, rest int64) float64 {
	return math.Float64frombits(math.Float64bits(float64(micros)/1e6) + uint64(rest))
}

func oneIf(b bool) int64 {
	if b {
		return 1
	}
	return 0
}
