package event

import "fmt"

// Clients says when a load's requests are sent. The zero value sends each at its own time, whatever the engine does.
type Clients struct {
	// MaxConcurrency, if positive, is the most requests in flight. The next is sent as soon as one ends, as in
	// `vllm bench serve`.
	MaxConcurrency int `json:"max_concurrency,omitempty"`
	// SelfTimed says that under MaxConcurrency a request still waits for its own time.
	SelfTimed bool `json:"self_timed,omitempty"`
	// FollowTurns sends a session's next turn a think time after the last has ended, and not at its own time.
	FollowTurns bool `json:"follow_turns,omitempty"`
	// ThinkTime, if set, is the seconds that replace every turn's own think time.
	ThinkTime *float64 `json:"think_time_s,omitempty"`
}

// React reports whether the engine's speed decides when some requests are sent.
func (c Clients) React() bool { return c.MaxConcurrency > 0 || c.FollowTurns }

// Timed reports whether requests that follow no other wait for their own times.
func (c Clients) Timed() bool { return c.MaxConcurrency <= 0 || c.SelfTimed }

// String says in words which kind of arrival this is.
func (c Clients) String() string {
	text := "at the workload's times"
	switch {
	case !c.React():
		return "open loop, " + text
	case !c.Timed():
		text = fmt.Sprintf("closed loop, %d in flight", c.MaxConcurrency)
	case c.FollowTurns:
		text = "sessions start " + text
	}
	if c.MaxConcurrency > 0 && c.SelfTimed {
		text += fmt.Sprintf(", with at most %d in flight", c.MaxConcurrency)
	}
	switch {
	case c.FollowTurns && c.ThinkTime != nil:
		text += fmt.Sprintf("; each turn follows the end of the last by %g s", *c.ThinkTime)
	case c.FollowTurns:
		text += "; each turn follows the end of the last by its think time"
	}
	return text
}

// Cause says why a request was sent when it was, in a recording whose header has Clients.
type Cause struct {
	Number int `json:"number"` // the request's own, which is unique in the recording
	// After holds the numbers of the requests that had to end first, and Think the seconds that its client then waited.
	After []int   `json:"after,omitempty"`
	Think float64 `json:"think_s,omitempty"`
	// Held is the seconds for which MaxConcurrency held it back past its own time, under SelfTimed.
	Held float64 `json:"held_s,omitempty"`
}
