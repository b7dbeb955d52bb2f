package tap

import (
	"encoding/base64"
	"encoding/binary"
	"encoding/json"
	"errors"

	"github.com/kvreel/kvreel/recorder/event"
)

// protocol numbers the messages below, which are lines of JSON. They are no stable interface: the plugin and the
// recorder must have the same number. Taps stay installed, so add only what an older one may leave out.
const protocol = 1

// message is one line from the plugin. Times are seconds on the engine's monotonic clock.
type message struct {
	Kind string  `json:"kind"`
	Time float64 `json:"time"`
	Wall float64 `json:"wall"` // hello, clock: the engine's wall clock at Time
	Text string  `json:"text"` // hello: why the tap cannot work; gap: the reason; bye: the type of the exception that ended the engine

	Protocol int           `json:"protocol"`
	Instance string        `json:"instance"` // differs for each scheduler that is ever built
	Header   *event.Header `json:"header"`
	WithText bool          `json:"with_text"`

	// Only in a hello:
	LocalRanks int         `json:"local_ranks"`
	Serves     string      `json:"serves"` // a digest of the name under which clients ask for the model
	Hashing    *rawHashing `json:"hashing"`
	TakesKey   bool        `json:"takes_key"` // the tap fingerprints salts and adapters under the recorder's key
	Pings      bool        `json:"pings"`     // the tap answers each "p" with a clock message, and sends nothing else until a "g"

	Step   int     `json:"step"` // counted by the plugin, from 1; 0 for a completion whose step it does not know
	Ops    []rawOp `json:"ops"`
	Counts [3]int  `json:"counts"` // free blocks, running requests and waiting ones, after the call
	// CountsByID holds the requests that were not granted one token, or that were granted some and did not generate one.
	CountsByID map[string]int `json:"counts_by_id"`
	Grants     []int          `json:"grants"`   // schedule: besides CountsByID, the tokens of each running request
	Outputs    map[string]int `json:"outputs"`  // complete: in place of CountsByID, the tokens of each request that had output
	Front      []string       `json:"front"`    // the head of the waiting queue, where it may not follow the policy
	Statuses   [][2]string    `json:"statuses"` // each request that admission looked at, with its status afterwards
	Counters   [3]int         `json:"counters"` // lookups, queries, hits
	Stop       *rawStop       `json:"stop"`
	Pause      string         `json:"pause"`    // change, snapshot: the name of vLLM's PauseState
	Usual      *int           `json:"usual"`    // complete: in place of CountsByID, how many generated one token, all as is usual
	Computed   []int          `json:"computed"` // now and then, for each running request
	Received   []string       `json:"received"` // complete: the waiting requests whose KV has arrived
	Texts      [][2]string    `json:"texts"`
	Request    *rawRequest    `json:"request"`
	Offload    *rawOffload    `json:"offload"`
	// In a step with room for all, Grown names the running requests that got blocks, and Gained has those for each
	// group. They take the place of alloc ops.
	Grown  []string    `json:"grown"`
	Gained [][][]int32 `json:"gained"`

	// A snapshot is some "blocks", "running" and "waiting" messages, closed by a "snapshot" message.
	Blocks *rawBlocks `json:"blocks"`
	Head   int32      `json:"head"` // of the free queue; -1 if that is empty
	Steps  []rawStep  `json:"steps"`
}

type rawOp struct {
	Op     string  `json:"op"`
	ID     string  `json:"id"` // empty when the engine acted for no request
	Group  int     `json:"group"`
	Blocks []int32 `json:"blocks"`
	Hashes []hash  `json:"hashes"`
	// At is an index in a table or in the request's hashes; for admit, its computed tokens; for insert, the block
	// that follows in the free queue.
	At     int       `json:"at"`
	Tokens int       `json:"tokens"` // admit, enter, load: hit in the prefix cache; finish: generated up to a stop string
	Whole  bool      `json:"whole"`  // release: the request's table is gone
	Front  []int32   `json:"front"`  // release, leave: the blocks that went to the head of the free queue
	Refs   []int32   `json:"refs"`   // release: each block's references afterwards, where the pool may not have seen all
	Tables [][]int32 `json:"tables"`
	For    string    `json:"for"`
	Reason string    `json:"reason"` // preempt
	Status string    `json:"status"`
}

// UnmarshalJSON also reads the brief forms. Before revision 6, [id, block] allocated a block, and [id, at, hash] hashed one.
func (op *rawOp) UnmarshalJSON(text []byte) error {
	type plain rawOp
	if text[0] != '[' {
		return json.Unmarshal(text, (*plain)(op))
	}
	if '0' <= text[1] && text[1] <= '9' {
		return op.unmarshalBrief(text)
	}
	var h hash
	fields := []any{&op.ID, &op.At, &h}
	if err := json.Unmarshal(text, &fields); err != nil {
		return err
	}
	if len(fields) == 2 {
		op.Op, op.Blocks = "alloc", []int32{int32(op.At)}
	} else {
		op.Op, op.Hashes = "hash", []hash{h}
	}
	return nil
}

type rawStop struct {
	Reason event.StopReason `json:"reason"`
	ID     string           `json:"id"`
	Need   int              `json:"need"`
	Have   int              `json:"have"`
}

type rawRequest struct {
	ID        string  `json:"id"`
	Arrival   float64 `json:"arrival"` // wall clock
	PromptLen int     `json:"prompt_len"`
	MaxTokens int     `json:"max_tokens"`
	Priority  int     `json:"priority"`
	Status    string  `json:"status"`
	NoLookup  bool    `json:"no_lookup"`
	Hashes    []hash  `json:"hashes"`
	Prompt    string  `json:"prompt"`

	Traceparent string     `json:"traceparent"` // as its client wrote it
	Sketch      *rawSketch `json:"sketch"`
	Half        *rawHalf   `json:"half"`

	Computed    int       `json:"computed"`
	Generated   int       `json:"generated"`
	Preemptions int       `json:"preemptions"`
	Tables      [][]int32 `json:"tables"`
}

// rawBlocks describes consecutive blocks of the pool.
type rawBlocks struct {
	Next   []int32 `json:"next"` // in the free queue; -1 for none
	Hashes []hash  `json:"hashes"`
	Refs   []int32 `json:"refs"` // left out by an engine whose tables account for every reference
}

type rawStep struct {
	Step   int            `json:"step"`
	Time   float64        `json:"time"`
	Grants map[string]int `json:"grants"`
}

// hash is the first eight bytes of a block hash, and so without the group that vLLM appends. Zero is none.
type hash uint64

func (h *hash) UnmarshalJSON(text []byte) error {
	var first [9]byte
	if string(text) == "null" {
		*h = 0
		return nil
	}
	if len(text) < 14 || text[0] != '"' {
		return errors.New("a block hash must be at least nine bytes")
	}
	if _, err := base64.StdEncoding.Decode(first[:], text[1:13]); err != nil {
		return err
	}
	*h = hash(binary.BigEndian.Uint64(first[:]))
	return nil
}

func decode(line []byte) (*message, error) {
	m := new(message)
	return m, json.Unmarshal(line, m)
}
