// Package legend describes the entries of a picture's legend, so that the painter and the page read the same list.
package legend

// Sign is the shape of an entry's sample.
type Sign uint8

// The signs.
const (
	Square  Sign = iota // filled with the entry's colours, from left to right
	NoSign              // the entry is only a count
	Outline             // a frame
	Seam                // a dark line across a square
	Dot                 // a square with a small dot
	Hollow              // a square whose middle has the colour of an empty block
	Cross
	Wedge   // a triangle that points down
	Hash    // the character #
	Hatched // diagonal lines
	Line    // a thin bar
	Disc
)

// Group says where in the legend an entry belongs.
type Group uint8

// The groups, in the order in which they are shown.
const (
	Counted Group = iota // a state of blocks, with how many are in it
	Detail
	Recent // something that has just happened; its label follows the word "just"
)

// Key is one entry.
type Key struct {
	Group Group
	Label string
	Count int // of blocks, in the group Counted
	Sign  Sign
	// Colours are paint.Colour values. Several are the steps of a scale.
	Colours []uint32
	Ink     uint32 // of a dot or a cross
}
