package event

// Edge marks, by its event's time, where a part of a recording was cut out of a longer one.
type Edge struct {
	// End is set for the part's end, and not for its start.
	End bool `json:"end,omitempty"`
	// Busy says that the original had requests beyond the edge: some arrived before the start, or ended after the end.
	Busy bool `json:"busy,omitempty"`
}

// Life gives the times of a request that crosses an Edge, as the original recording knew them. At the start it says how
// far the request had come, and at the end what became of it. Times that are unknown, or never came, are nil.
type Life struct {
	Req int `json:"req"`
	// Start is its arrival or, if Unseen, when it was first seen.
	Start  float64 `json:"start"`
	Unseen bool    `json:"unseen,omitempty"`
	// Admitted is its first admission, when Cached prompt tokens were hit and Loaded came from a KV connector.
	Admitted   *float64 `json:"admitted,omitempty"`
	Cached     *int     `json:"cached,omitempty"`
	Loaded     int      `json:"loaded,omitempty"`
	FirstToken *float64 `json:"first_token,omitempty"`
	LastToken  *float64 `json:"last_token,omitempty"`
	End        *float64 `json:"end,omitempty"`
	PromptLen  int      `json:"prompt_len"`
	MaxTokens  int      `json:"max_tokens,omitempty"`
	Generated  int      `json:"generated,omitempty"`
	// Status is its finish reason or, with no End, "waiting", "running", "preempted" or "unknown".
	Status string `json:"status,omitempty"`
	// Lost says that it ended in a gap, some time before End.
	Lost bool `json:"lost,omitempty"`
	// Later is set at the part's end.
	Later bool `json:"later,omitempty"`
}

// Type implements Payload.
func (*Edge) Type() string { return "edge" }

// Type implements Payload.
func (*Life) Type() string { return "life" }

func (d *Decoder) scanLife() *Life {
	l := generic[Life](d)
	for _, t := range []*float64{&l.Start, l.Admitted, l.FirstToken, l.LastToken, l.End} {
		if t != nil {
			d.seconds(*t)
		}
	}
	for _, n := range []*int{&l.PromptLen, &l.Generated, &l.Loaded, l.Cached} {
		if n != nil && (*n < 0 || *n > MaxTokens) {
			d.s.Failf("a count of %d tokens: it must be from 0 to %d", *n, MaxTokens)
		}
	}
	return l
}
