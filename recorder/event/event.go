// Package event holds the types of a kvreel recording and turns them into lines and back.
// It is the Go API that kvreel offers to other programs; docs/reference/format.md specifies the lines.
//
// A request is named by its handle, a positive integer that is never reused in a file. Zero means "no request".
// Times are seconds from the header's epoch.
package event

import "math"

// Version is the version of the format that this package writes, and the newest that it reads.
const Version = 1

// Limits on what a recording may hold. Readers refuse more, before allocating for it.
const (
	MaxBlocks      = 1 << 23 // blocks in the pool, and entries in one block table
	MaxTokens      = 1 << 26 // tokens of one request
	MaxGroups      = 64      // KV cache groups
	MaxListed      = 1 << 25 // block numbers in one line, or in all live block tables, with ranges written out
	MaxLive        = 1 << 20 // requests running or waiting at once
	MaxInFlight    = 64      // steps scheduled and not yet completed
	MaxTimeSeconds = 1e13    // magnitude of a timestamp
)

// Event is one line of a recording.
type Event struct {
	// Step is the step that a Schedule, Complete or Patch is about. Other events carry the latest one scheduled.
	Step    int
	Time    float64
	Payload Payload
}

// Payload is a pointer to one of this package's payload types.
//
// Header, Keyframe, Request, Schedule, Complete, Change, Gap and Patch change the state.
// All the others are annotations, which a reader may skip.
type Payload interface {
	// Type returns the line's "type".
	Type() string
}

// IsAnnotation reports whether the event leaves the engine's state alone. Annotations need not be in time order.
func (e *Event) IsAnnotation() bool {
	switch e.Payload.(type) {
	case *Header, *Keyframe, *Request, *Schedule, *Complete, *Change, *Gap, *Patch:
		return false
	}
	return true
}

// Round rounds seconds to a microsecond. Any time is stored exactly, but rounded ones make shorter lines.
func Round(seconds float64) float64 { return math.Round(seconds*1e6) / 1e6 }
