// Package slide names the stage's pictures and their parts, for the painter, for cues and for links.
package slide

import (
	"strconv"
	"strings"
)

// The pictures, as view.View.Picture names them.
const (
	Blocks    = "blocks"    // a few requests, their block tables, and the blocks that those point at
	Pool      = "pool"      // the queue, and the whole pool grouped by owner
	Time      = "time"      // where the selected request's time went
	Chart     = "chart"     // the series that View.Chart names
	Change    = "change"    // before and after the settings in View.Try
	Attention = "attention" // why a token's keys and values are kept
	Slabs     = "slabs"     // one reserved slab for each request, beside paging
	Fleet     = "fleet"     // the pools of all the engines of a run
)

// SmallPool is the most blocks that the picture Blocks shows all of, with the null block.
const SmallPool = 33

// Choose returns the picture that a view asks for, or else the usual one for a pool of that size. It does not depend on
// the moment, so the stage's layout never changes by itself.
func Choose(picture string, blocks int) string {
	switch {
	case picture != "":
		return picture
	case blocks == 0: // it was not seen
		return Chart
	case blocks > SmallPool:
		return Pool
	}
	return Blocks
}

// The parts that several pictures have. View.Spot and View.Hide list parts, between commas.
const (
	Queue   = "queue"   // the requests that wait
	Memory  = "memory"  // the whole pool
	Budget  = "budget"  // this step's tokens
	Clock   = "clock"   // the time
	Counts  = "counts"  // the hits, evictions and preemptions so far
	Shared  = "shared"  // the blocks that several requests hold
	Held    = "held"    // the blocks that one request holds
	Cached  = "cached"  // the free blocks that can still give a hit
	Empty   = "empty"   // the other free blocks
	Evicted = "evicted" // the blocks that have just been evicted
	Hashes  = "hashes"  // the sign on a block that is in the prefix cache
	Null    = "null"    // the block that is never used
)

// Request names all that is drawn of a request, by its handle.
func Request(req int) string { return "request:" + strconv.Itoa(req) }

// Tokens names a request's row of tokens.
func Tokens(req int) string { return "tokens:" + strconv.Itoa(req) }

// Newest names a request's latest token, which has no slot yet.
func Newest(req int) string { return "newest:" + strconv.Itoa(req) }

// Table names a request's block table.
func Table(req int) string { return "table:" + strconv.Itoa(req) }

// BlocksOf names the blocks of the pool that a request holds.
func BlocksOf(req int) string { return "blocks:" + strconv.Itoa(req) }

// Block names one block of the pool.
func Block(b int) string { return "block:" + strconv.Itoa(b) }

// Lists reports whether a list of parts, between commas, has one. A kind alone, such as "table", stands for all of that kind.
func Lists(list, part string) bool {
	kind, _, _ := strings.Cut(part, ":")
	for listed := range strings.SplitSeq(list, ",") {
		if listed == part || listed == kind {
			return true
		}
	}
	return false
}
