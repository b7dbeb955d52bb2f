package experiment

import (
	"slices"

	"github.com/kvreel/kvreel/recorder/event"
	"github.com/kvreel/kvreel/recorder/sim/sched"
	"github.com/kvreel/kvreel/recorder/state"
)

// What a request generates is the model's doing, so the identities of those blocks are learned from the recording.

type rerunRequest struct {
	sched.Request
	// known reaches as far as the last identity that has been learned. A group may hash with gaps, or in larger blocks.
	known   event.IDs
	doubted bool // see unknowns
}

// firstStandIn starts the identities that no recording uses. They stand for those that have not been learned, so that
// hashing a block that the engine did not shows as a difference.
const firstStandIn = 1 << 60

func (req *rerunRequest) standIns(from, to int) event.Run {
	return event.Run{First: firstStandIn + int64(req.Handle%(1<<30))*event.MaxTokens + int64(from), Len: int32(to - from)}
}

// extend learns the identities from at on, and keeps those that it knows.
func (req *rerunRequest) extend(at int, ids event.IDs) {
	n := req.known.Len()
	if at > event.MaxTokens {
		return
	}
	if at > n {
		req.known, n = req.known.AppendRun(req.standIns(n, at)), at
	}
	end := min(n, at+ids.Len())
	if at < end && slices.ContainsFunc(req.known, func(run event.Run) bool { return run.First >= firstStandIn }) {
		filled := event.IDs(nil).AppendRange(req.known, 0, at)
		for i, id := range event.IDs(nil).AppendRange(req.known, at, end).All() {
			if id >= firstStandIn {
				id = ids.At(i)
			}
			filled = filled.Append(id)
		}
		req.known = filled.AppendRange(req.known, end, n)
	}
	req.known = req.known.AppendRange(ids, n-at, event.MaxTokens)
	n = req.known.Len()
	req.IDs = append(append(req.IDs[:0], req.known...), req.standIns(n, n+event.MaxTokens))
}

func (req *rerunRequest) has(id int64) bool {
	for _, own := range req.known.All() {
		if own == id {
			return true
		}
	}
	return false
}

// learnPlaces takes the identities of a group's blocks, from that place of the request's table on.
func (r *Rerun) learnPlaces(req *rerunRequest, group, at int, ids event.IDs) {
	switch scale := r.recorded.Header.Groups[group].BlockSize / r.config.BlockSize; {
	case scale == 1:
		req.extend(at, ids)
	case scale > 1:
		for i, id := range ids.All() {
			req.extend((at+i+1)*scale-1, event.IDs(nil).Append(id))
		}
	}
}

// learnBlock takes the identity of one block, unless that is a shorter prefix's, as it is if the block was hashed part full.
func (r *Rerun) learnBlock(req *rerunRequest, group, at int, id int64) {
	if id > 0 && (at+1)*r.recorded.Header.Groups[group].BlockSize > req.PromptLen-r.config.Speculation.HashLookahead && !req.has(id) {
		r.learnPlaces(req, group, at, event.IDs(nil).Append(id))
	}
}

// learnHit serves a request that resumes, and may hit a generated block that only another request hashed.
func (r *Rerun) learnHit(req *rerunRequest, was *state.Request, group int, blocks []int32) {
	var ids event.IDs
	for _, b := range blocks {
		id := r.recorded.Pool.IDs[b]
		ids, r.hitTwin = ids.Append(id), r.hitTwin || r.twins[groupedID{id, group}]
	}
	if r.plain {
		req.extend(len(was.Tables[0]), ids)
	}
}

// learnLoose looks in a request's tables for the blocks that the event has hashed without saying whose they are.
func (r *Rerun) learnLoose(was *state.Request) {
	req := r.requests[was.Req]
	if req == nil || len(r.loose) == 0 {
		return
	}
	for group, table := range was.Tables {
		for at, b := range table {
			if id, hashed := r.loose[b]; hashed {
				r.learnBlock(req, group, at, id)
			}
		}
	}
}
