package scene

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/kvreel/kvreel/recorder/event"
	"github.com/kvreel/kvreel/recorder/sim"
)

// This file runs the scenes that have several replicas behind a router.

// Replicas returns the scene once for each of its engines, whose recording that one's Header and Run give. The scene
// itself is that of the first. Each cue is in the recording of the engine where it happens.
func (s *Scene) Replicas() []*Scene {
	replicas := make([]*Scene, max(s.config.Replicas, 1))
	for rank := range replicas {
		replicas[rank] = new(*s)
		replicas[rank].rank = rank
	}
	return replicas
}

// chorus is the narrators of the replicas. They share their cues, and speak once time has moved on for all.
type chorus struct {
	narrators []*narrator // by rank
	latest    *narrator   // that has heard the latest event
}

func (s *Scene) runReplicas(emit sim.Emit) error {
	c := new(chorus)
	var emits []sim.Emit
	for rank, replica := range s.Replicas() {
		n, err := newNarrator(replica.Header(), s.cues, func(*event.Event) error { return nil })
		if err != nil {
			return err
		}
		if rank == s.rank {
			n.emit = emit
		}
		if rank > 0 {
			n.cues, n.requests = c.narrators[0].cues, c.narrators[0].requests
		}
		n.chorus, c.narrators, c.latest = c, append(c.narrators, n), n
		emits = append(emits, func(e *event.Event) error { return c.hear(n, e) })
	}
	engines, err := sim.NewFleet(s.config, emits)
	if err != nil {
		return err
	}
	for _, r := range s.script() {
		if err := engines.RunUntil(math.Nextafter(r.Arrival, -1)); err != nil {
			return err
		}
		engines.Submit(r)
	}
	if err := engines.RunUntil(math.Inf(1)); err != nil {
		return err
	}
	c.latest.happen("end", nil, 0)
	if err := c.speak(); err != nil {
		return err
	}
	return engines.End()
}

func (c *chorus) hear(n *narrator, e *event.Event) error {
	if e.Time > c.latest.state.Time {
		if err := c.speak(); err != nil {
			return err
		}
	}
	if e.Time >= c.latest.state.Time {
		c.latest = n
	}
	return n.hear(e)
}

func (c *chorus) speak() error {
	for _, n := range c.narrators {
		if err := n.speak(); err != nil {
			return err
		}
	}
	return nil
}

// lookUp finds how much of a request's prompt its own replica has cached, and which other has most. It is called as the
// request arrives, and again as it is first admitted.
func (c *chorus) lookUp(r *story, own *narrator) {
	r.heldElsewhere = 0
	blockSize := own.state.Header.Settings.BlockSize
	most := min(r.IDs.Len(), (r.PromptLen-1)/blockSize) // the last token is always computed
	for rank, n := range c.narrators {
		held := 0
		for held < most && slices.Contains(n.state.Pool.IDs, r.IDs.At(held)) {
			held++
		}
		if n == own {
			r.heldHere = held * blockSize
		} else if held*blockSize > r.heldElsewhere {
			r.heldElsewhere, r.holder = held*blockSize, rank
		}
	}
}

// elsewhere returns the prompt tokens that another replica has, beyond those that its own has.
func (r *story) elsewhere() int { return max(r.heldElsewhere-r.heldHere, 0) }

// addRunFigures replaces one engine's totals with the run's.
func (c *chorus) addRunFigures(figures map[string]int) {
	sums := map[string]int{"replicas": len(c.narrators), "elsewhere_tokens": 0}
	for _, n := range c.narrators {
		for name, value := range totalFigures(n.state) {
			sums[name] += value
		}
	}
	for _, r := range c.latest.requests {
		sums["elsewhere_tokens"] += r.elsewhere()
	}
	maps.Copy(figures, sums)
}

// checkReplicas refuses what only one engine has: steps to count time in.
func (s *Scene) checkReplicas() error {
	if s.file.Generate != "" {
		return errors.New(`a scene with replicas needs "requests"; "kvreel simulate --replicas" runs a generated workload`)
	}
	for i, r := range s.requests {
		if r.ArrivalStep != 0 || r.AbortStep != nil {
			return fmt.Errorf(`requests[%d]: replicas do not share their steps, so give "arrival_s" in place of "arrival_step" and "abort_step"`, i)
		}
	}
	return nil
}
