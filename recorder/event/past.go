package event

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/kvreel/kvreel/recorder/internal/scan"
)

// Past is what was known of the prefix cache before a recording that was cut from a longer one. It counts only if the
// recording's first change of state follows it, and is a Sync keyframe of the same time.
//
// It has three tables, whose columns are equally long. They refer to each other's rows by number, from 1, or 0 for none.
type Past struct {
	// Since is the time from which it knows what the cache has held.
	Since float64 `json:"since"`
	// Blind says why an identity that it lacks may be old contents: "forgot", "gap" or "attached". Empty means that it is new.
	Blind string `json:"blind,omitempty"`
	Gaps  bool   `json:"gaps,omitempty"` // events were lost, whatever Blind says
	// Dropped is the highest identity that it has forgotten and that may yet return, or 0.
	Dropped int64 `json:"dropped,omitempty"`
	// For, unless it is empty, limits it to the identities of the prompts that these ranks admit in the cut.
	For []int `json:"for,omitempty"`
	// Roles counts the earlier requests that were whole, only a prefill, and only a decode.
	Roles [3]int `json:"roles,omitzero"`

	// Requests are the earlier requests that the rest refers to.
	Requests struct {
		Req       Column   `json:"req"`
		ID        []string `json:"id"` // empty if it is too long to be the request's name
		PromptLen Column   `json:"prompt_len"`
		Generated Column   `json:"generated"`
		Until     Column   `json:"until_us"` // when a request last had any of its identities, in microseconds
	} `json:"requests,omitzero"`

	// Evictions are the ops that evicted identities, oldest first.
	Evictions struct {
		Time    Column `json:"time_us"`
		Cause   Column `json:"cause"`   // 0 an alloc, 1 an evict, 2 a reset, 3 a gap
		Request Column `json:"request"` // for which it was done
		Later   Column `json:"later"`   // about how many blocks were evicted from it on
	} `json:"evictions,omitzero"`

	// Seen are runs of identities that some request had, in rising order.
	Seen struct {
		First    Column `json:"first"`
		Len      Column `json:"len"`
		Request  Column `json:"request"`  // the latest that had them
		Eviction Column `json:"eviction"` // their latest
		Kept     Column `json:"kept"`     // 1 if a window or Mamba group has cached them
		// Groups is set for an engine with cache groups or a CPU tier. It has a column for blocks of an unknown group, and
		// then one for each group. Each value is a sum: 1 if the pool has evicted them, 2 if the CPU tier has them, 4 if
		// it has evicted them, and in a run 8 if the pool has had them.
		Groups []Column `json:"groups,omitempty"`
	} `json:"seen,omitzero"`

	// BlockGroups has, with cache groups, a value for each block: n+1 if it was filled for group n, -(n+1) if it was
	// filled out of sight and then found in that group's table, or 0.
	BlockGroups Column `json:"block_groups,omitempty"`
	// Prompts are the latest prompts that had a Sketch, oldest first.
	Prompts []PastPrompt `json:"prompts,omitempty"`
}

// PastPrompt is an earlier prompt, with which later ones can be compared.
type PastPrompt struct {
	Request int    `json:"request"` // a row of Past.Requests
	IDs     IDs    `json:"ids,omitempty"`
	Sketch  Sketch `json:"sketch"`
}

// Type implements Payload.
func (*Past) Type() string { return "past" }

// Validate reports a Past that contradicts itself, or is beyond the format's limits.
func (p *Past) Validate() error {
	const mostMicroseconds, mostIdentity = 1 << 51, 1 << 53
	q, e, s := &p.Requests, &p.Evictions, &p.Seen
	var err error
	check := func(name string, c Column, rows int, least, most int64) {
		if err == nil && len(c) != rows {
			err = fmt.Errorf("%s has %d values for %d rows", name, len(c), rows)
		} else if err == nil && rows > 0 && (slices.Min(c) < least || slices.Max(c) > most) {
			err = fmt.Errorf("the values of %s must be from %d to %d", name, least, most)
		}
	}
	requests, evictions, runs := len(q.ID), len(e.Time), len(s.First)
	check("requests.req", q.Req, requests, 1, math.MaxInt64)
	check("requests.prompt_len", q.PromptLen, requests, 0, math.MaxInt32)
	check("requests.generated", q.Generated, requests, 0, math.MaxInt32)
	check("requests.until_us", q.Until, requests, -mostMicroseconds, mostMicroseconds)
	check("evictions.time_us", e.Time, evictions, -mostMicroseconds, mostMicroseconds)
	check("evictions.cause", e.Cause, evictions, 0, 3)
	check("evictions.request", e.Request, evictions, 0, int64(requests))
	check("evictions.later", e.Later, evictions, 0, math.MaxInt32)
	check("seen.first", s.First, runs, 1, mostIdentity)
	check("seen.len", s.Len, runs, 1, MaxListed)
	check("seen.request", s.Request, runs, 0, int64(requests))
	check("seen.eviction", s.Eviction, runs, 0, int64(evictions))
	check("seen.kept", s.Kept, runs, 0, 1)
	for _, group := range s.Groups {
		check("seen.groups", group, runs, 0, 15)
	}
	check("block_groups", p.BlockGroups, len(p.BlockGroups), -MaxGroups, MaxGroups)
	switch {
	case err != nil:
		return err
	case !(math.Abs(p.Since) <= MaxTimeSeconds):
		return fmt.Errorf("%g is out of range for a time in seconds", p.Since)
	case !slices.Contains([]string{"", "forgot", "gap", "attached"}, p.Blind):
		return errors.New(`blind must be "forgot", "gap" or "attached"`)
	case max(requests, evictions, runs*(1+len(s.Groups)/4), len(p.Prompts)) > maxPastRows:
		return fmt.Errorf("a table has more than %d rows", maxPastRows)
	}
	return errors.Join(p.validateRuns(), p.validatePrompts())
}

// maxPastRows bounds each table of a Past. A row of Seen counts once more for every four of its Groups.
const maxPastRows = 1 << 20

func (p *Past) validateRuns() error {
	var end, total int64
	for i, first := range p.Seen.First {
		if first < end {
			return errors.New("the runs of seen must rise, and not overlap")
		}
		end, total = first+p.Seen.Len[i], total+p.Seen.Len[i]
	}
	if most := MaxListed / max(1, len(p.Seen.Groups)); total > int64(most) {
		return fmt.Errorf("seen has more than %d identities", most)
	}
	return nil
}

func (p *Past) validatePrompts() error {
	for _, prompt := range p.Prompts {
		if prompt.Request < 1 || prompt.Request > len(p.Requests.ID) {
			return fmt.Errorf("a prompt is of request %d, and there are %d", prompt.Request, len(p.Requests.ID))
		}
		if at := prompt.Sketch.At; len(at) > MaxSamples || (len(at) > 0 && slices.Min(at) < 0) {
			return fmt.Errorf("a sketch must have at most %d samples, from token 0 on", MaxSamples)
		}
	}
	return nil
}

func (d *Decoder) scanPast() *Past {
	p := generic[Past](d)
	if err := p.Validate(); err != nil {
		d.s.Failf("in the past, %v; without this line the file opens, and only explains less", err)
	}
	return p
}

// Column is a list of integers that are mostly close to their neighbours. On a line, each is written as its difference
// from the one before.
type Column []int64

// MarshalJSON implements json.Marshaler.
func (c Column) MarshalJSON() ([]byte, error) {
	text, before := append(make([]byte, 0, 3*len(c)+2), '['), int64(0)
	for _, n := range c {
		text, before = append(appendNumber(text, n-before), ','), n
	}
	return closeWith(text, ']'), nil
}

// UnmarshalJSON implements json.Unmarshaler.
func (c *Column) UnmarshalJSON(text []byte) error {
	var s scan.Scanner
	s.Reset(text)
	var n int64
	*c = list(&s, MaxBlocks, func() int64 {
		n += int64(s.Int())
		return n
	})
	return s.End()
}
