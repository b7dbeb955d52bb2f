// Package lesson works out what the stage's teaching pictures show, for their painters and for their text equivalents.
package lesson

import (
	"math/bits"

	"github.com/kvreel/kvreel/recorder/state"
)

// Featured returns the handle of the request that a picture of one request shows: the selected one, or else a running
// one, or 0. Of many it takes the one whose handle ends in the most zero bits, which unlike the oldest or the newest
// stays the same for much of a request's life.
func Featured(s *state.State, selected int) (req int) {
	const few = 4
	switch {
	case selected != 0:
		return selected
	case len(s.Running) > 0 && s.Totals.Requests <= few:
		return s.Running[0].Req
	}
	for _, r := range s.Running {
		if req == 0 || bits.TrailingZeros(uint(r.Req)) > bits.TrailingZeros(uint(req)) {
			req = r.Req
		}
	}
	return req
}

// Work is how many tokens go through the model for a request, up to and including its next token.
type Work struct{ Next, InAll int }

// CacheWork compares keeping keys and values with computing them all again for every token. It is the arithmetic of a
// request on its own: it leaves out hits and preemptions.
func CacheWork(prompt, written int) (with, without Work) {
	length := prompt + written
	with = Work{Next: 1, InAll: length}
	if written == 0 {
		with.Next = prompt
	}
	return with, Work{Next: length, InAll: (prompt + length) * (written + 1) / 2}
}

// Memory is how the running requests use the pool's token slots.
type Memory struct {
	Running, Waiting []*state.Request
	Filled, Wasted   int // slots that requests hold, with a token and without
	Free             int // the other slots
}

// Slots returns the pool's size in tokens.
func Slots(s *state.State) int { return s.Pool.Capacity() * s.Header.Settings.BlockSize }

// NotComparable is what to say when Comparable is false.
const NotComparable = "Slabs can be shown only for a pool with one full-attention cache group and a known max_model_len."

// Comparable reports whether a slab's size is known, and a slot holds all of a token's keys and values.
func Comparable(s *state.State) bool {
	groups := s.Header.Groups
	return s.Header.Settings.MaxModelLen > 0 && Slots(s) > 0 && len(groups) == 1 &&
		groups[0].SlidingWindow == 0 && groups[0].BlockSize == s.Header.Settings.BlockSize
}

// Paged returns what the engine does. A shared block counts once.
func Paged(s *state.State) Memory {
	size := s.Header.Settings.BlockSize
	m := Memory{Running: s.Running, Waiting: s.Waiting, Free: (s.Pool.Empty + s.Pool.Cached) * size}
	for _, list := range [][]*state.Request{s.Running, s.Waiting} {
		for _, r := range list {
			if len(r.Tables) > 0 {
				m.Wasted += max(len(r.Tables[0])*size-r.Computed, 0)
			}
		}
	}
	m.Filled = Slots(s) - m.Free - m.Wasted
	return m
}

// Slabs returns what would happen if each request reserved max_model_len slots: the first of the running requests get
// the slabs that the pool has room for, with the tokens that they have now, and the others wait.
func Slabs(s *state.State) Memory {
	slab := s.Header.Settings.MaxModelLen
	n := min(Slots(s)/slab, len(s.Running))
	m := Memory{Running: s.Running[:n], Free: Slots(s) - n*slab}
	m.Waiting = append(append(m.Waiting, s.Running[n:]...), s.Waiting...)
	for _, r := range m.Running {
		m.Filled += min(r.Computed, slab)
	}
	m.Wasted = n*slab - m.Filled
	return m
}
