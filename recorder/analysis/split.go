package analysis

import (
	"slices"

	"github.com/kvreel/kvreel/recorder/analysis/internal/history"
	"github.com/kvreel/kvreel/recorder/analysis/internal/query"
	"github.com/kvreel/kvreel/recorder/analysis/internal/wording"
)

// Cause is what some of a request's time went to.
type Cause string

// The causes.
const (
	CauseBefore      Cause = "before_scheduler" // from arrival to the first step that could have admitted it
	CauseTokenBudget Cause = "token_budget"
	CauseNoSeat      Cause = "no_seat"
	CauseNoBlocks    Cause = "no_blocks"
	CauseBehind      Cause = "behind"  // a request ahead of it had no blocks
	CauseBlocked     Cause = "blocked" // by a grammar or remote KV
	CausePrefill     Cause = "prefill"
	CauseDecode      Cause = "decode"
	CausePreempted   Cause = "preempted"
	CauseRecompute   Cause = "recompute"
	CauseUnknown     Cause = "unknown"

	CausePaused          Cause = "paused"
	CausePrefillInterval Cause = "prefill_schedule_interval"
	CauseMicrobatch      Cause = "pp_microbatch" // the pipeline's limit on a step, which is below the token budget
	CauseMambaState      Cause = "mamba_state"   // one that the next request would reuse was cached in the same step
	CauseEncoderBudget   Cause = "encoder_budget"
	CauseMaxLoRAs        Cause = "max_loras"

	// Only a request that is prefilled on one engine and decoded on another has these.
	CauseHandOver Cause = "hand_over" // from the end of its prefill to its arrival at the decode engine
	CauseTransfer Cause = "kv_transfer"
)

// causes gives each of history's causes its public name, and its label.
var causes = [history.NumCauses]struct {
	public Cause
	label  string
}{
	history.Unknown:         {CauseUnknown, wording.Label(history.Unknown)},
	history.Before:          {CauseBefore, wording.Label(history.Before)},
	history.TokenBudget:     {CauseTokenBudget, wording.Label(history.TokenBudget)},
	history.NoSeat:          {CauseNoSeat, wording.Label(history.NoSeat)},
	history.NoBlocks:        {CauseNoBlocks, wording.Label(history.NoBlocks)},
	history.Behind:          {CauseBehind, wording.Label(history.Behind)},
	history.Paused:          {CausePaused, wording.Label(history.Paused)},
	history.PrefillInterval: {CausePrefillInterval, wording.Label(history.PrefillInterval)},
	history.Microbatch:      {CauseMicrobatch, wording.Label(history.Microbatch)},
	history.MambaState:      {CauseMambaState, wording.Label(history.MambaState)},
	history.EncoderBudget:   {CauseEncoderBudget, wording.Label(history.EncoderBudget)},
	history.MaxLoRAs:        {CauseMaxLoRAs, wording.Label(history.MaxLoRAs)},
	history.Blocked:         {CauseBlocked, wording.Label(history.Blocked)},
	history.Prefill:         {CausePrefill, wording.Label(history.Prefill)},
	history.Decode:          {CauseDecode, wording.Label(history.Decode)},
	history.Preempted:       {CausePreempted, wording.Label(history.Preempted)},
	history.Recompute:       {CauseRecompute, wording.Label(history.Recompute)},
	history.Transfer:        {CauseTransfer, wording.Label(history.Transfer)},
	history.HandOver:        {CauseHandOver, wording.Label(history.HandOver)},
}

// lifeOrder is the order of the parts of a Split: roughly that of a request's life.
var lifeOrder = [history.NumCauses]history.Cause{
	history.Before, history.Paused, history.TokenBudget, history.Microbatch, history.PrefillInterval, history.EncoderBudget,
	history.NoSeat, history.MaxLoRAs, history.NoBlocks, history.Behind, history.MambaState, history.Blocked, history.HandOver, history.Transfer,
	history.Prefill, history.Decode, history.Preempted, history.Recompute, history.Unknown,
}

// causeOrder is the order of causes in tables.
var causeOrder = [history.NumCauses]history.Cause{
	history.Before, history.TokenBudget, history.NoSeat, history.NoBlocks, history.Behind, history.Blocked,
	history.Prefill, history.Decode, history.Preempted, history.Recompute, history.Unknown,
	history.Paused, history.PrefillInterval, history.Microbatch, history.MambaState, history.EncoderBudget, history.MaxLoRAs,
	history.HandOver, history.Transfer,
}

// Part is the time that went to one cause.
type Part struct {
	Cause   Cause   `json:"cause"`
	Seconds float64 `json:"seconds"`
	Text    string  `json:"text"`               // to follow the duration, as in "2.6 s  behind r-7, which had no blocks"
	Link    Link    `json:"link"`               // the start of its longest stretch
	Parties []Party `json:"requests,omitempty"` // those responsible, most first
}

// Split is a stretch of a request's life. Its parts add up to Seconds.
type Split struct {
	From    float64 `json:"from"`
	Seconds float64 `json:"seconds"`
	Parts   []Part  `json:"parts"`
}

func splitOf(h *history.History, id history.Ref, from, to float64) Split {
	shares := query.SharesOf(h, id, from, to)
	split := Split{From: from, Seconds: to - from, Parts: []Part{}}
	for _, c := range lifeOrder {
		share := &shares[c]
		if share.Seconds <= 0 {
			continue
		}
		p := partOf(h, id, c, share)
		// Time before an attach, or before a client's first token, reads better first.
		if c == history.Unknown && share.Longest.Start == from {
			split.Parts = slices.Insert(split.Parts, 0, p)
		} else {
			split.Parts = append(split.Parts, p)
		}
	}
	return split
}

func partOf(h *history.History, id history.Ref, c history.Cause, share *query.Share) Part {
	p := Part{
		Cause: causes[c].public, Seconds: share.Seconds, Link: linkStretch(h, id, share.Longest),
		Text: wording.Part(h, id, c, share.Longest, share.Others),
	}
	for _, other := range share.Others[:min(len(share.Others), wording.MaxParties)] {
		p.Parties = append(p.Parties, *partyOf(h, other))
	}
	return p
}
