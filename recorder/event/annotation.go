package event

import "encoding/json"

// Text is output that a request has just generated. It may come after the request has finished.
type Text struct {
	Req  int    `json:"req"`
	Text string `json:"text"`
}

// Cue is a moment worth stopping at, in a tour or a talk. Its time is the event's.
type Cue struct {
	Title   string `json:"title,omitempty"`
	Caption string `json:"caption,omitempty"`
	Req     int    `json:"req,omitempty"` // the request to select
	// View holds further viewer URL parameters to apply, such as "block=7&zoom=4".
	View  string `json:"view,omitempty"`
	Notes string `json:"notes,omitempty"` // for the speaker; the audience does not see them
	// Place is its place in a talk that does not follow the clock, from 1. Cues with none come last, in time order.
	Place int `json:"place,omitempty"`
}

// Client is one request as a load driver saw it, written when it ends. Times are on the recording's clock.
type Client struct {
	ID  string `json:"id"`            // the client's own id
	Req int    `json:"req,omitempty"` // the engine's request, if it was recorded
	// Due is when it should have been sent, and Sent when it was.
	Due  float64 `json:"due"`
	Sent float64 `json:"sent"`
	// TokenTimes holds the time of each generated token. Tokens that came together have the same time.
	TokenTimes []float64 `json:"token_times,omitempty"`
	End        float64   `json:"end"`
	PromptLen  int       `json:"prompt_len"`
	Generated  int       `json:"generated"`
	Cached     *int      `json:"cached,omitempty"` // prompt tokens that the server says it reused; nil if it did not say
	IDs        IDs       `json:"ids,omitempty"`    // observed: identities of the prompt's blocks, as the driver knows them
	Reason     string    `json:"reason,omitempty"` // the finish reason
	Error      string    `json:"error,omitempty"`
	Label      string    `json:"label,omitempty"` // such as "fresh" or "reuse"
	// Uncounted means that the server gave no count of its tokens, so Generated and TokenTimes count chunks of the
	// stream, each of which may have held several.
	Uncounted bool `json:"uncounted,omitempty"`
	// Cause is set if the header has Clients.
	Cause *Cause `json:"cause,omitempty"`
}

// Metrics is one reading of the server's metrics, by vLLM's current names with no prefix.
type Metrics struct {
	Values map[string]float64 `json:"values"`
}

// Forget says that the recorder dropped Count identities, none used after IdleSince, to bound its memory.
// If their contents return they get new identities, so from here on a new identity may have been seen before.
type Forget struct {
	Count     int     `json:"count"`
	IdleSince float64 `json:"idle_since"`
}

// End says why the recording stopped. One that was cut short has none.
type End struct {
	Reason string `json:"reason,omitempty"`
}

// Unknown is an annotation that this version does not know, kept so that it can be written again.
type Unknown struct {
	Name string
	JSON json.RawMessage
}

// Type implements Payload.
func (*Text) Type() string { return "text" }

// Type implements Payload.
func (*Cue) Type() string { return "cue" }

// Type implements Payload.
func (*Client) Type() string { return "client" }

// Type implements Payload.
func (*Metrics) Type() string { return "metrics" }

// Type implements Payload.
func (*Forget) Type() string { return "forget" }

// Type implements Payload.
func (*End) Type() string { return "end" }

// Type implements Payload.
func (u *Unknown) Type() string { return u.Name }

// MarshalJSON returns the payload as it was read.
func (u *Unknown) MarshalJSON() ([]byte, error) { return u.JSON.MarshalJSON() }
