package history

import "sort"

const chunkLen = 1 << 11

// List is a slice that grows by chunks. Unlike append it never copies, which would double the peak memory of a long
// recording, and pointers to its entries stay valid.
type List[T any] struct {
	chunks []*[chunkLen]T
	Len    int32
}

// At returns the entry at an index.
func (l *List[T]) At(i int32) *T { return &l.chunks[uint32(i)/chunkLen][uint32(i)%chunkLen] }

// Add appends v and returns its index.
func (l *List[T]) Add(v T) int32 {
	if l.Len%chunkLen == 0 {
		l.chunks = append(l.chunks, new([chunkLen]T))
	}
	*l.At(l.Len) = v
	l.Len++
	return l.Len - 1
}

// Last returns the latest entry, or nil.
func (l *List[T]) Last() *T {
	if l.Len == 0 {
		return nil
	}
	return l.At(l.Len - 1)
}

// Search returns the index of the first entry from which ok holds, or the length.
func (l *List[T]) Search(ok func(*T) bool) int32 {
	return int32(sort.Search(int(l.Len), func(i int) bool { return ok(l.At(int32(i))) }))
}

// FirstWhere returns the first index below n from which ok holds, or n.
func FirstWhere(n int, ok func(int) bool) int { return sort.Search(n, ok) }

// HandleIndex maps handles to refs. Handles usually count up from 1, and a slice is several times faster than a map.
type HandleIndex struct {
	dense  []Ref
	sparse map[int]Ref
}

// Get returns the request that last had a handle, or 0.
func (x *HandleIndex) Get(handle int) Ref {
	if uint(handle) < uint(len(x.dense)) && x.dense[handle] != 0 {
		return x.dense[handle]
	}
	return x.sparse[handle]
}

// Set gives a handle to a request.
func (x *HandleIndex) Set(handle int, id Ref) {
	if handle >= 4*int(id)+1024 {
		if x.sparse == nil {
			x.sparse = map[int]Ref{}
		}
		x.sparse[handle] = id
		return
	}
	for len(x.dense) <= handle {
		x.dense = append(x.dense, 0)
	}
	x.dense[handle] = id
}
