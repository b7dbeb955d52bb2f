// Package workload holds the requests that the simulator runs and the replay commands send,
// whether they come from a trace, a scenario, a recording or a generator.
package workload

import (
	"encoding/json"
	"iter"
	"math"
	"strconv"

	"github.com/kvreel/kvreel/recorder/event"
)

// Limits. A workload past one, or too large for the memory, is refused with an error that matches input.ErrLimit.
const (
	MaxRequests = 50_000_000
	MaxTokens   = event.MaxTokens // of one prompt, and of one output
	MaxHashIDs  = 500_000_000     // of all requests together
	maxIDsOfOne = 1 << 22         // hash ids of one request
	MaxSeconds  = 1e9             // from the first arrival to the last
)

// Workload is a list of requests and what is known of their origin.
type Workload struct {
	Name   string        // the file or generator
	Format string        // one of Formats, "recording" or "generated"
	Header *event.Header // nil unless it was read from a recording; of a run, that of its first engine
	// Replicas are the engines of the run that it was read from, by rank. They are nil for anything else.
	Replicas []Replica
	// Seed is that of the Options that it was read with.
	Seed int64

	// Requests are in arrival order, ties in the file's order (but see Options.FileOrder).
	Requests []Request
	// Stepped says that requests arrive and abort at engine steps, as in a scenario file, and not at times.
	Stepped bool
	// Clients says when the requests are sent: as the file implies, unless Options.Clients says otherwise.
	Clients event.Clients
	// TimeUnit says how the file gave its times: "s", "ms", "us", "ns", "days", "date", "step", or "" if it gave none.
	TimeUnit string
	// HashBlockSize is the tokens that one hash id stands for; 0 if there are no ids.
	HashBlockSize int

	// Config is the engine settings that the file carries, as a JSON object with vLLM's names; nil if it has none.
	Config json.RawMessage
	// Extra holds a scenario's other top-level keys, such as "about" and a scene's captions.
	Extra map[string]json.RawMessage

	// Skipped counts the rows that could not be used, by cause. Notes say what else was assumed or changed.
	Skipped []Skipped
	Notes   []string

	thinkGuessed  bool     // the think times are not the file's
	interleaved   bool     // the file is not meant to be in arrival order
	timesAssumed  bool     // some turns have a delay and no time
	wholePassages bool     // as Options.WholePassages says of a generated workload
	wide          []string // the text of ids that do not fit a HashID
	// Of a recording or a run: why it cannot be simulated at all, and why not with other routes. Either may be nil.
	refusal, reroutingRefusal error
}

// Request is one request. Its lengths are at least 1, unless it was read with Options.AsWritten.
type Request struct {
	ID  string // unique; the file's own if it has one, or else the request's place in arrival order
	Row int    // its place among the file's rows, from 0

	Arrival     float64 // seconds after the first arrival; clients that react may send it at another time
	ArrivalStep int     // in place of Arrival when the workload is Stepped

	InputLength  int
	OutputLength int
	Priority     int    // smaller is served first
	Abort        *Abort // nil if the client waits for the end
	Route        int    // the place among Workload.Replicas of the engine that served it

	Session string // shared by a conversation's requests; "" if unknown
	Turn    int    // from 1; 0 if unknown
	After   *After // nil unless it can follow other requests
	Text    *Text  // nil unless a scenario gives it

	// HashIDs name the content of consecutive hash blocks. Equal ids mean equal tokens, not an equal prefix,
	// and a short block holds the first tokens of a longer one with its id.
	HashIDs []HashID
	// TokenCounts gives each hash block's tokens. If nil, all but the last have the workload's HashBlockSize.
	TokenCounts []int32
	// HashedTokens is how many tokens HashIDs cover. Past InputLength they are generated tokens, which a later prompt
	// may repeat. Tokens that no id covers are the request's own.
	HashedTokens int
	// Sketch is the sketch of the prompt that a recording had, if any.
	Sketch *event.Sketch

	// Measured is set if the file says how long the request took.
	Measured *Measured

	// Written is set for a trace's rows by Options.AsWritten. Requests may share one.
	Written *Written
}

// Abort says when the client gives up, if the request has not finished by then.
type Abort struct {
	At   float64 // seconds, on Arrival's clock
	Step int     // in place of At when the workload is Stepped
}

// Text is a request's words, for scenes.
type Text struct{ Prompt, Reply string }

// Written keeps the parts of a row that a profile repeats without interpreting them.
type Written struct {
	NoInput, NoOutput  bool   // the length was null or absent
	Turn, Parent, Type string // JSON text
	SamplingU          *float64
}

// Skipped is one reason for leaving rows out.
type Skipped struct {
	Cause string
	Count int
	First error // the first such row's place and value
}

// HashID is a hash block's id. Compare ids within one workload only, and print them with Workload.HashText.
type HashID int64

// Ids below minPlainID index Workload.wide: files hold unsigned 64-bit hashes beside negative ones, and digests.
const minPlainID = -1 << 62

// HashText returns an id as the file gave it; for a number, in decimal.
func (w *Workload) HashText(id HashID) string {
	if id < minPlainID {
		return w.wide[id-math.MinInt64]
	}
	return strconv.FormatInt(int64(id), 10)
}

// BlockTokens returns how many tokens r's k-th hash id covers.
func (w *Workload) BlockTokens(r *Request, k int) int {
	if r.TokenCounts != nil {
		return int(r.TokenCounts[k])
	}
	return int(max(0, min(int64(w.HashBlockSize), int64(r.HashedTokens)-int64(k)*int64(w.HashBlockSize))))
}

// PromptBlocks yields the name and token count of each piece of r's prompt; the counts add up to InputLength.
// Equal names mean equal tokens. A name is the HashText of an id, or one of r's own for the tokens that no id covers.
func (w *Workload) PromptBlocks(r *Request) iter.Seq2[string, int] {
	return func(yield func(string, int) bool) {
		left := r.InputLength
		for k := 0; k < len(r.HashIDs) && left > 0; k++ {
			n := min(w.BlockTokens(r, k), left)
			if left -= n; !yield(w.HashText(r.HashIDs[k]), n) {
				return
			}
		}
		if left > 0 {
			yield("request "+r.ID, left)
		}
	}
}

// SkippedRows returns how many rows could not be used.
func (w *Workload) SkippedRows() int {
	total := 0
	for _, s := range w.Skipped {
		total += s.Count
	}
	return total
}
