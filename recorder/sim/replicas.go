package sim

import (
	"errors"
	"fmt"

	"github.com/kvreel/kvreel/internal/fleet"
	"github.com/kvreel/kvreel/recorder/event"
	"github.com/kvreel/kvreel/recorder/workload"
)

// replica is an engine of a recorded run.
type replica struct {
	name   string
	config *Config // nil if it has no settings of its own
}

// Replica returns the engine of that rank. Those of a recorded run keep what is their own, such as the size of the
// pool, unless another value was asked for. Step times are the same for all.
func (c *Config) Replica(rank int) *Config {
	if rank >= len(c.recorded) || c.recorded[rank].config == nil {
		return c
	}
	own := *c.recorded[rank].config
	own.Profile, own.Cost = c.Profile, c.Cost
	return &own
}

// configureReplicas checks the number of replicas and the routing, and works out the engines of a recorded run.
func (c *Config) configureReplicas(w *workload.Workload, o Options) error {
	if w == nil {
		w = &workload.Workload{}
	}
	switch {
	case c.Replicas < 1 || c.Replicas > fleet.MaxEngines:
		return fmt.Errorf("replicas is %d: it must be from 1 to %d", c.Replicas, fleet.MaxEngines)
	case c.Replicas > 1 && c.Stepped:
		return errors.New("a scenario's requests arrive at the steps of one engine, so it cannot have replicas: leave out --replicas, or use a trace")
	}
	if err := c.chooseRouting(w, o); err != nil {
		return err
	}
	for rank, r := range w.Replicas[:min(c.Replicas, len(w.Replicas))] {
		c.recorded = append(c.recorded, replica{name: r.Name})
		if r.Config == nil || c.Replicas == 1 {
			continue
		}
		own, err := configureEngine(&workload.Workload{Name: w.Name, Header: r.Header, Config: r.Config}, o)
		if err != nil {
			return fmt.Errorf("%s: %w", c.name(rank), err)
		}
		if own.BlockSize != c.BlockSize || own.Speculation.HashLookahead != c.Speculation.HashLookahead {
			return fmt.Errorf("a run whose engines hash different blocks (%s and %s) %w", c.name(0), c.name(rank), ErrUnsupported)
		}
		c.recorded[rank].config = own
	}
	return nil
}

// Headers returns a header for each replica: those of a run or, for one engine, just Header.
func (c *Config) Headers(seed string) []*event.Header {
	if c.Replicas <= 1 {
		return []*event.Header{c.Header(seed)}
	}
	headers := make([]*event.Header, c.Replicas)
	runSeed := fmt.Sprint(seed, c.Routing, c.router)
	for rank := range headers {
		h := c.Replica(rank).Header(seed)
		h.Rank, h.Ranks, h.Replica = rank, c.Replicas, c.standing(rank)
		c.recordRouter(h.Settings.Other)
		headers[rank], runSeed = h, runSeed+h.RunID
	}
	runID := c.Header(runSeed).RunID
	for _, h := range headers {
		h.RunID = runID
	}
	return headers
}

func (c *Config) standing(rank int) *event.Replica {
	r := &event.Replica{Hashing: event.Hashing{Scheme: 1}, Routing: c.Routing}
	if rank < len(c.recorded) {
		r.Name = c.recorded[rank].name
	}
	return r
}

func (c *Config) name(rank int) string {
	return fleet.Name(&event.Header{Rank: rank, Replica: c.standing(rank)})
}

// describeReplicas returns a line on the router, or "" if there is one engine.
func (c *Config) describeReplicas() string {
	if c.Replicas <= 1 {
		return ""
	}
	least, most := c.Replica(0).NumBlocks, 0
	for rank := range c.Replicas {
		blocks := c.Replica(rank).NumBlocks
		least, most = min(least, blocks), max(most, blocks)
	}
	line := fmt.Sprintf("\nfleet: %d replicas, routing %s", c.Replicas, c.Routing)
	if least != most {
		line += fmt.Sprintf(", pools of %d to %d blocks", least, most)
	}
	return line
}
