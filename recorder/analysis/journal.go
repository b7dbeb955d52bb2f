package analysis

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

type actionKind uint8

const (
	actFill         actionKind = iota // taken for new contents
	actShare                          // hit in the prefix cache
	actRelease                        // one reference dropped
	actReleaseTable                   // the request's whole table in the group released
	actHold                           // the request's whole table in the group handed to the engine
	actEvict                          // evicted in place
	actReset                          // evicted by a reset of the cache
	actLost                           // changed while the recorder was not looking
	actFound                          // in a table when the recorder looked again
	actList                           // imported: appeared in a table
	actUnlist                         // imported: left a table
)

// action is a journal entry, unpacked.
type action struct {
	time      float64
	step      int32 // index
	req       ref
	group, at int32 // where in the request's table the blocks went
	kind      actionKind
	blocks    []byte
}

type entry struct {
	time          float64
	step          int32
	req           ref
	arena, offset int32
}

// poolUse says of each block how it came by its contents.
type poolUse struct {
	entries int32   // how many journal entries it covers
	filled  []int32 // the index of the entry, or -1
	hits    []uint8 // since then; stops at maxHits
}

const maxHits = math.MaxUint8 - 1

type journal struct {
	entries     list[entry]
	arenas      [][]byte
	use         poolUse
	checkpoints []poolUse
	named       int // blocks, since the last checkpoint
	scratch     []byte
}

func (j *journal) init(blocks int) {
	j.use = emptyUse(blocks)
}

func emptyUse(blocks int) poolUse {
	return poolUse{filled: slices.Repeat([]int32{-1}, blocks), hits: make([]uint8, blocks)}
}

func (u *poolUse) clone() poolUse {
	return poolUse{u.entries, slices.Clone(u.filled), slices.Clone(u.hits)}
}

// touch applies the next entry, which is of this kind, to one of its blocks.
func (u *poolUse) touch(kind actionKind, b int32) {
	switch kind {
	case actFill, actLost:
		u.filled[b], u.hits[b] = u.entries, 0
	case actShare:
		u.hits[b] = min(u.hits[b]+1, maxHits)
	}
}

func (j *journal) add(act action, blocks []int32) int32 {
	data := binary.AppendUvarint(append(j.scratch[:0], byte(act.kind), byte(act.group)), uint64(act.at))
	data = packBlocks(data, blocks)
	if n := len(j.arenas); n == 0 || len(j.arenas[n-1])+len(data) > cap(j.arenas[n-1]) {
		j.arenas = append(j.arenas, make([]byte, 0, max(arenaLen, len(data))))
	}
	last := len(j.arenas) - 1
	index := j.entries.add(entry{act.time, act.step, act.req, int32(last), int32(len(j.arenas[last]))})
	j.arenas[last], j.scratch = append(j.arenas[last], data...), data

	for _, b := range blocks {
		j.use.touch(act.kind, b)
	}
	j.use.entries++
	if j.named += len(blocks); j.named > checkpointEvery*max(len(j.use.filled), 1024) {
		j.checkpoints, j.named = append(j.checkpoints, j.use.clone()), 0
	}
	return index
}

func (j *journal) action(index int32) action {
	e := j.entries.at(index)
	data := j.arenas[e.arena][e.offset:]
	if index+1 < j.entries.len && j.entries.at(index+1).arena == e.arena {
		data = data[:j.entries.at(index+1).offset-e.offset]
	}
	at, n := binary.Uvarint(data[2:])
	return action{e.time, e.step, e.req, int32(data[1]), int32(at), actionKind(data[0]), data[2+n:]}
}

// useAt returns the pool's use after every entry up to time t.
func (j *journal) useAt(t float64) poolUse {
	end := j.entries.search(func(e *entry) bool { return e.time > t })
	if end == j.entries.len {
		return j.use
	}
	var use poolUse
	if i := firstWhere(len(j.checkpoints), func(i int) bool { return j.checkpoints[i].entries > end }); i > 0 {
		use = j.checkpoints[i-1].clone()
	} else {
		use = emptyUse(len(j.use.filled))
	}
	for ; use.entries < end; use.entries++ {
		act := j.action(use.entries)
		for _, b := range act.all() {
			use.touch(act.kind, b)
		}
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
		if previous = blocks[end-1]; end == i+1 {
			dst = binary.AppendVarint(dst, distance)
		} else {
			dst = binary.AppendVarint(binary.AppendVarint(dst, distance+1), int64(previous-blocks[i]))
		}
		i = end
	}
	return dst
}

// all yields the action's blocks, each with its offset.
func (act *action) all() iter.Seq2[int32, int32] {
	return func(yield func(int32, int32) bool) {
		var offset, b int32
		for data := act.blocks; len(data) > 0; offset++ {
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

func (act *action) blockAt(offset int32) int32 {
	for i, b := range act.all() {
		if i == offset {
			return b
		}
	}
	return -1
}

func (act *action) offsetOf(block int32) int32 {
	for offset, b := range act.all() {
		if b == block {
			return offset
		}
	}
	return -1
}
