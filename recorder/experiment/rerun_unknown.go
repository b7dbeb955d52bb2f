package experiment

import (
	"slices"

	"github.com/kvreel/kvreel/recorder/event"
	"github.com/kvreel/kvreel/recorder/internal/kvspec"
	"github.com/kvreel/kvreel/recorder/state"
)

// unknowns is what the simulator had to guess when it started from a recorded state. For the plain engine that is
// nothing. Others keep things that no recording holds: where a request's prompt left a cached prefix, Mamba's
// bookkeeping, and the group of a block that was cached before the attach. A step that agrees all the same counts.
// One that differs while a guess may be the cause is skipped.
type unknowns struct {
	// groups has the group of the table that each block was last in, or -1. It is nil if there is only one.
	groups []int
	// ids has the identities about which something was guessed. A request is doubted if it has one, or was live then.
	ids     map[int64]bool
	doubted int  // live requests
	held    bool // blocks were waiting to be freed, until it is not known when
	// structured has the requests whose grammar may cut their drafts short, which only a sync scheduler notices.
	structured map[int]bool
}

func (u *unknowns) groupOf(b int32) int {
	if u.groups == nil {
		return 0
	}
	return u.groups[b]
}

// note sees each recorded op.
func (u *unknowns) note(op *event.Op, blocks []int32) {
	switch op.Kind {
	case event.OpAlloc, event.OpHit, event.OpTable:
		if op.Req != 0 {
			u.place(blocks, op.Group)
		} else if op.Kind == event.OpAlloc {
			u.place(blocks, -1)
		}
	case event.OpBlock:
		if op.Reason == event.BlockedGrammar {
			u.structured[op.Req] = true
		}
	case event.OpFinish:
		delete(u.structured, op.Req)
	}
}

func (u *unknowns) place(blocks []int32, group int) {
	if u.groups != nil {
		for _, b := range blocks {
			u.groups[b] = group
		}
	}
}

// attach starts afresh, from a state whose past is unknown.
func (u *unknowns) attach(s *state.State) {
	if u.structured = map[int]bool{}; len(s.Header.Groups) > 1 {
		u.groups = slices.Repeat([]int{-1}, len(s.Pool.IDs))
	}
	for _, r := range slices.Concat(s.Running, s.Waiting) {
		u.structured[r.Req] = true // for all that is known
		for group, table := range r.Tables {
			u.place(table, group)
		}
	}
}

// guess notes what a start from that keyframe of the recorded state leaves open, before its requests are described.
func (r *Rerun) guess(k *event.Keyframe) {
	u := &r.unknown
	u.ids, u.doubted, u.held = map[int64]bool{}, 0, len(k.Held) > 0 && !r.plain
	for b, id := range r.recorded.Pool.IDs {
		if id != 0 && (r.hasMamba() || u.groupOf(int32(b)) < 0) {
			u.ids[id] = true
		}
	}
}

func (r *Rerun) hasMamba() bool {
	return slices.ContainsFunc(r.recorded.Header.Groups, func(g event.Group) bool { return g.Kind == kvspec.Mamba })
}

// doubtIfGuessed marks a request that has an identity about which something was guessed.
func (u *unknowns) doubtIfGuessed(req *rerunRequest) {
	if len(u.ids) == 0 {
		return
	}
	for _, id := range req.known.All() {
		if u.ids[id] {
			u.doubt(req)
			return
		}
	}
}

func (u *unknowns) doubt(req *rerunRequest) {
	if !req.doubted {
		req.doubted = true
		u.doubted++
	}
}

// retire forgets a request that has finished. What Mamba made of a doubted one bears on its chat's next turns.
func (r *Rerun) retire(req *rerunRequest) {
	u := &r.unknown
	delete(r.requests, req.Handle)
	if !req.doubted {
		return
	}
	if u.doubted--; r.hasMamba() {
		for _, id := range req.known.All() {
			u.ids[id] = true
		}
	}
}

// followGrammars gives a request with structured output no more drafts than the recorded step shows.
func (r *Rerun) followGrammars() {
	if !r.trimsDrafts() {
		return
	}
	for _, g := range r.recorded.Last.Grants {
		if req := r.requests[g.Req]; req != nil && r.unknown.structured[g.Req] {
			req.LimitDrafts(g.Tokens - 1)
		}
	}
}

func (r *Rerun) trimsDrafts() bool {
	return r.config.Speculation.Drafts > 0 && !r.config.AsyncScheduling && len(r.unknown.structured) > 0
}

// excuse returns the unknown that could make the simulator differ at e, which it has yet to decide, or "".
func (r *Rerun) excuse(e *event.Event) (cause string) {
	_, scheduling := e.Payload.(*event.Schedule)
	asksTier := scheduling && len(r.simulated.Waiting) > 0 || r.config.RetentionInterval != kvspec.Dense && r.hybrid
	switch {
	case r.config.OffloadChunks > 0 && !r.cpu.known && asksTier:
		return causeTier
	case r.unknown.doubted > 0 || r.unknown.held:
		return causeGuess
	case scheduling && r.trimsDrafts() && r.recorded.Last.Stop.Reason == event.StopPreempted: // a victim's drafts leave no trace
		return causeDrafts
	case r.hitTwin: // the recording cannot say which twin the engine would find
		return causeTwins
	}
	return ""
}

// unrecorded names what the engine's decisions depend on and an older tap left out of the header, or returns "".
func (r *Rerun) unrecorded() string {
	switch h := r.recorded.Header; {
	case h.Source != event.Recorded || h.Tap >= 3:
	case r.hasMamba() && h.Settings.EnablePrefixCaching:
		return "where Mamba layers save checkpoints"
	case h.Settings.NumSpeculativeTokens > 0 || r.shortOfIDs:
		return "how far a drafter and its hashes look ahead"
	case r.hybrid && r.recorded.Totals.Preemptions > 0:
		return "what a preempted request had generated"
	}
	return ""
}
