package history

import (
	"encoding/binary"
	"iter"
	"math"
	"slices"
)

// The journal keeps every action on blocks, which the history of any one block is then read from. A list for each
// block would take ten times the memory. Block numbers are packed as differences, about two bytes each in a
// fragmented pool, and a release of a whole table lists none.
//
// A checkpoint holds, for each block, the entry that filled it and its hits since. One is taken whenever the journal
// has named checkpointEvery times as many blocks as the pool has, which bounds how much a query must read.
const (
	checkpointEvery = 24
	arenaLen        = 1 << 16
)

// ActionKind says what an Action did to its blocks.
type ActionKind uint8

// The kinds of action.
const (
	ActFill         ActionKind = iota // taken for new contents
	ActShare                          // hit in the prefix cache
	ActRelease                        // one reference dropped
	ActReleaseTable                   // the request's whole table in the group released
	ActHold                           // the request's whole table in the group handed to the engine
	ActEvict                          // evicted in place
	ActReset                          // evicted by a reset of the cache
	ActLost                           // changed while the recorder was not looking
	ActFound                          // in a table when the recorder looked again
	ActList                           // imported: appeared in a table
	ActUnlist                         // imported: left a table
)

// Action is a journal entry, unpacked.
type Action struct {
	Time      float64
	Step      int32 // index
	Req       Ref
	Group, At int32 // where in the request's table the blocks went
	Kind      ActionKind
	Blocks    []byte
}

// Entry is an Action as the journal keeps it: the rest is packed in an arena, from an offset on.
type Entry struct {
	Time          float64
	step          int32
	Req           Ref
	arena, offset int32
}

// PoolUse says of each block how it came by its contents.
type PoolUse struct {
	Entries int32   // how many journal entries it covers
	Filled  []int32 // the index of the entry, or -1
	Hits    []uint8 // since then; stops at MaxHits
}

// MaxHits is where the count of a block's hits stops.
const MaxHits = math.MaxUint8 - 1

// Journal holds every action on blocks, in order.
type Journal struct {
	// OnlyLatest leaves out the blocks of each action, which are most of its size. Use is then all that it knows of any block.
	OnlyLatest bool

	Entries     Packed[Entry, *Entry]
	earlier     List[earlierAction]
	arenas      [][]byte
	Use         PoolUse
	Checkpoints []PoolUse
	named       int // blocks, since the last checkpoint
	scratch     []byte
}

func emptyUse(blocks int) PoolUse {
	return PoolUse{Filled: slices.Repeat([]int32{-1}, blocks), Hits: make([]uint8, blocks)}
}

func (u *PoolUse) clone() PoolUse {
	return PoolUse{u.Entries, slices.Clone(u.Filled), slices.Clone(u.Hits)}
}

// apply takes in the next entry, which is of this kind.
func (u *PoolUse) apply(kind ActionKind, blocks []int32) {
	filled, hits, entry := u.Filled, u.Hits, u.Entries
	switch kind {
	case ActFill, ActLost:
		for _, b := range blocks {
			filled[b], hits[b] = entry, 0
		}
	case ActShare:
		for _, b := range blocks {
			hits[b] = min(hits[b]+1, MaxHits)
		}
	}
	u.Entries++
}

// Add appends an action on some blocks, and returns its index.
func (j *Journal) Add(act Action, blocks []int32) int32 {
	data := binary.AppendUvarint(append(j.scratch[:0], byte(act.Kind), byte(act.Group)), uint64(act.At))
	if !j.OnlyLatest {
		data, j.named = packBlocks(data, blocks), j.named+len(blocks)
	}
	if n := len(j.arenas); n == 0 || len(j.arenas[n-1])+len(data) > cap(j.arenas[n-1]) {
		j.arenas = append(j.arenas, make([]byte, 0, max(arenaLen, len(data))))
	}
	last := len(j.arenas) - 1
	index := j.Entries.Add(Entry{act.Time, act.Step, act.Req, int32(last), int32(len(j.arenas[last]))})
	j.arenas[last], j.scratch = append(j.arenas[last], data...), data

	j.Use.apply(act.Kind, blocks)
	if j.named > checkpointEvery*max(len(j.Use.Filled), 1024) {
		j.Checkpoints, j.named = append(j.Checkpoints, j.Use.clone()), 0
	}
	return index
}

// Action unpacks the entry at an index. A negative one is from before the recording.
func (j *Journal) Action(index int32) Action {
	if index < 0 {
		return j.earlierAction(index)
	}
	e := j.Entries.At(index)
	data := j.arenas[e.arena][e.offset:]
	if index+1 < j.Entries.Len && j.Entries.At(index+1).arena == e.arena {
		data = data[:j.Entries.At(index+1).offset-e.offset]
	}
	at, n := binary.Uvarint(data[2:])
	return Action{e.Time, e.step, e.Req, int32(data[1]), int32(at), ActionKind(data[0]), data[2+n:]}
}

// UseAt returns the pool's use after every entry up to time t.
func (j *Journal) UseAt(t float64) PoolUse {
	end := j.Entries.Search(func(e *Entry) bool { return e.Time > t })
	if end == j.Entries.Len {
		return j.Use
	} else if j.OnlyLatest {
		return emptyUse(len(j.Use.Filled))
	}
	var use PoolUse
	if i := FirstWhere(len(j.Checkpoints), func(i int) bool { return j.Checkpoints[i].Entries > end }); i > 0 {
		use = j.Checkpoints[i-1].clone()
	} else {
		use = emptyUse(len(j.Use.Filled))
	}
	var blocks []int32
	for use.Entries < end {
		act := j.Action(use.Entries)
		blocks = blocks[:0]
		for _, b := range act.all() {
			blocks = append(blocks, b)
		}
		use.apply(act.Kind, blocks)
	}
	return use
}

// packBlocks writes each run of blocks as the distance from the block before, doubled. An odd number is followed by
// how far the run goes on, upwards or downwards.
func packBlocks(dst []byte, blocks []int32) []byte {
	previous := int32(0)
	for i := 0; i < len(blocks); {
		end := i + 1
		if end < len(blocks) && (blocks[end]-blocks[i] == 1 || blocks[end]-blocks[i] == -1) {
			for by := blocks[end] - blocks[i]; end < len(blocks) && blocks[end]-blocks[end-1] == by; {
				end++
			}
		}
		distance := 2 * int64(blocks[i]-previous)
		previous = blocks[end-1]
		if end == i+1 {
			dst = binary.AppendVarint(dst, distance)
		} else {
			dst = binary.AppendVarint(binary.AppendVarint(dst, distance+1), int64(previous-blocks[i]))
		}
		i = end
	}
	return dst
}

// all yields the action's blocks, each with its offset.
func (act *Action) all() iter.Seq2[int32, int32] {
	return func(yield func(int32, int32) bool) {
		var offset, b int32
		for data := act.Blocks; len(data) > 0; offset++ {
			code, n := binary.Varint(data)
			data, b = data[n:], b+int32(code>>1)
			if code&1 != 0 {
				length, n := binary.Varint(data)
				data = data[n:]
				for last, by := b+int32(length), int32(length>>63|1); b != last; b, offset = b+by, offset+1 {
					if !yield(offset, b) {
						return
					}
				}
			}
			if !yield(offset, b) {
				return
			}
		}
	}
}

// BlockAt returns the action's block at an offset, or -1.
func (act *Action) BlockAt(offset int32) int32 {
	for i, b := range act.all() {
		if i == offset {
			return b
		}
	}
	return -1
}

// OffsetOf returns a block's offset among the action's, or -1.
func (act *Action) OffsetOf(block int32) int32 {
	for offset, b := range act.all() {
		if b == block {
			return offset
		}
	}
	return -1
}
