package query

import (
	"math"

	"github.com/kvreel/kvreel/recorder/analysis/internal/history"
	"github.com/kvreel/kvreel/recorder/internal/figure"
	"github.com/kvreel/kvreel/recorder/internal/follow"
)

// Half is the part of a request that one of two engines served.
type Half struct {
	*history.History
	Ref history.Ref
}

func (half Half) request() *history.Request { return half.Request(half.Ref) }

// Joined returns how a request fared for its client: it arrived with its prefill half, whose prompt it has, and its
// output and its end are its decode half's.
func Joined(prefill, decode Half) follow.Request {
	o, end := Outcome(prefill.History, prefill.request()), Outcome(decode.History, decode.request())
	o.FirstToken, o.LastToken, o.End = end.FirstToken, end.LastToken, end.End
	o.Ending, o.Status, o.GeneratedTokens = end.Ending, end.Status, end.GeneratedTokens
	return o
}

// withoutOtherHalf returns what one half alone shows of how its request fared.
func withoutOtherHalf(role history.Role, o follow.Request) follow.Request {
	switch role {
	case history.Decodes:
		o.Arrival = math.NaN()
	case history.Prefills: // its one token is thrown away
		o.FirstToken, o.LastToken, o.GeneratedTokens = math.NaN(), math.NaN(), 0
		if o.Ending == figure.Completed {
			o.Ending, o.Status = figure.EndUnknown, ""
		}
	}
	return o
}

// Relay is the way of a request from one engine to the other. Its time is the prefill engine's until Left, and the decode
// engine's from Reached. A router may send both halves at once; the decode engine's time then counts from the prefill's end.
type Relay struct {
	Left, Reached float64
	// Between is the cause of the time from one to the other: HandOver, or Unknown if the prefill was not seen to end.
	Between history.Cause
}

// RelayOf returns the relay between the halves of one request.
func RelayOf(prefill, decode Half) Relay {
	first, last := prefill.request(), decode.request()
	left := min(prefill.EndOf(first), decode.EndOf(last))
	if last.FirstToken < left {
		left = last.FirstToken
	}
	left = max(left, first.Start())
	relay := Relay{left, max(left, last.Start()), history.HandOver}
	if first.Live() || first.LostEnd {
		relay.Between = history.Unknown
	}
	return relay
}

// joinedTTFT is TTFTByCause for a request that two engines served.
func joinedTTFT(prefill, decode Half, ttft float64) [history.NumCauses]float64 {
	first, last, relay := prefill.request(), decode.request(), RelayOf(prefill, decode)
	seconds := SpentBy(prefill.History, first, first.Start(), relay.Left).ByCause
	seconds[relay.Between] += relay.Reached - relay.Left
	seen := last.FirstToken
	if math.IsNaN(seen) { // it came after a cut's end
		seen = max(relay.Reached, decode.EndOf(last))
		seconds[history.Unknown] += max(0, first.Start()+ttft-seen)
	}
	for c, s := range SpentBy(decode.History, last, relay.Reached, seen).ByCause {
		seconds[c] += s
	}
	return seconds
}
