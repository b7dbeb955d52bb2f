// Package route has the policies that choose a replica for each request: those of vllm-router 0.1.17, and vLLM's own.
package route

import (
	"fmt"
	"strings"

	"github.com/kvreel/kvreel/recorder/event"
)

// The policies' names.
const (
	RoundRobin = "round_robin"
	Recorded   = "recorded"
)

// Names lists the policies.
func Names() []string { return []string{RoundRobin, Recorded} }

// Request is what a router knows of a request.
type Request struct {
	At        float64 // seconds
	Session   string  // "" if it has none
	PromptLen int
	IDs       event.IDs // of its full blocks, which may go on past the prompt
	Recorded  int       // the replica that a recording sent it to
}

// Policy is a router's state and rule.
type Policy interface {
	// Choose returns the rank of a request's replica. inFlight counts, by rank, the requests that have been sent and have not ended.
	Choose(r Request, inFlight []int) int
}

// Settings tune the policies.
type Settings struct {
	Seed int64
}

// Defaults are those of vllm-router's command.
var Defaults = Settings{}

// New returns the policy of that name, for that many replicas.
func New(name string, replicas int, s Settings) (Policy, error) {
	switch name {
	case RoundRobin:
		return &roundRobin{}, nil
	case Recorded:
		return recorded{}, nil
	}
	return nil, fmt.Errorf("routing is %.40q: it must be one of %s", name, strings.Join(Names(), ", "))
}

type roundRobin struct{ sent int }

func (p *roundRobin) Choose(_ Request, inFlight []int) int {
	p.sent++
	return (p.sent - 1) % len(inFlight)
}

type recorded struct{}

func (recorded) Choose(r Request, _ []int) int { return r.Recorded }
