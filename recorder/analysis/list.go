package analysis

import "sort"

const chunkLen = 1 << 11

// list is a slice that grows by chunks. Unlike append it never copies, which would double the peak memory of a long
// recording, and pointers to its entries stay valid.
type list[T any] struct {
	chunks []*[chunkLen]T
	len    int32
}

func (l *list[T]) at(i int32) *T { return &l.chunks[uint32(i)/chunkLen][uint32(i)%chunkLen] }

// add appends v and returns its index.
func (l *list[T]) add(v T) int32 {
	if l.len%chunkLen == 0 {
		l.chunks = append(l.chunks, new([chunkLen]T))
	}
	*l.at(l.len) = v
	l.len++
	return l.len - 1
}

// last returns the latest entry, or nil.
func (l *list[T]) last() *T {
	if l.len == 0 {
		return nil
	}
	return l.at(l.len - 1)
}

// search returns the index of the first entry from which ok holds, or the length.
func (l *list[T]) search(ok func(*T) bool) int32 {
	return int32(sort.Search(int(l.len), func(i int) bool { return ok(l.at(int32(i))) }))
}

func firstWhere(n int, ok func(int) bool) int { return sort.Search(n, ok) }

// handleIndex maps handles to refs. Handles usually count up from 1, and a slice is several times faster than a map.
type handleIndex struct {
	dense  []ref
	sparse map[int]ref
}

func (x *handleIndex) get(handle int) ref {
	if uint(handle) < uint(len(x.dense)) && x.dense[handle] != 0 {
		return x.dense[handle]
	}
	return x.sparse[handle]
}

func (x *handleIndex) set(handle int, id ref) {
	if handle >= 4*int(id)+1024 {
		if x.sparse == nil {
			x.sparse = map[int]ref{}
		}
		x.sparse[handle] = id
		return
	}
	for len(x.dense) <= handle {
		x.dense = append(x.dense, 0)
	}
	x.dense[handle] = id
}
