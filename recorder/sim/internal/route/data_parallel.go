package route

import (
	"cmp"
	"math"
)

// Load is what an engine tells vLLM's coordinator.
type Load struct {
	Waiting, Running int
	Usage            float64 // the share of its pool that is in use
}

// dataParallel is the balancer in each API server of `vllm serve --data-parallel-size`, from vLLM 0.27. It ignores prompts.
type dataParallel struct {
	coordinator
	dice     // stands for the kernel, which hands each connection to an API server
	servers  []apiServer
	serverOf map[int]*apiServer // by the number of a request in flight
}

type apiServer struct {
	start    int    // the rank that wins a tie
	inFlight []int  // by rank: its own requests
	loads    []Load // by rank: as last broadcast, with what it has sent since
	heard    float64
}

func newDataParallel(replicas int, s Settings) *dataParallel {
	p := &dataParallel{dice: newDice(s.Seed), servers: make([]apiServer, cmp.Or(s.APIServerCount, replicas)), serverOf: map[int]*apiServer{}}
	p.reported, p.broadcast, p.broadcastAt = make([]Load, replicas), make([]Load, replicas), -busyInterval
	for i := range p.servers {
		p.servers[i] = apiServer{start: replicas * i / len(p.servers), inFlight: make([]int, replicas), loads: make([]Load, replicas), heard: p.broadcastAt}
	}
	return p
}

func (p *dataParallel) Choose(r Request, _ []int) int {
	p.advance(r.At)
	server := &p.servers[p.below(len(p.servers))]
	if server.heard != p.broadcastAt {
		server.heard = p.broadcastAt
		copy(server.loads, p.broadcast)
	}
	p.serverOf[r.Number] = server
	return server.choose(len(p.servers))
}

// choose takes it that each of the API servers is sending what this one is.
func (s *apiServer) choose(servers int) (chosen int) {
	n, lowest := len(s.loads), math.Inf(1)
	for i := range n {
		rank := (s.start + i) % n
		load := s.loads[rank]
		penalty := float64(float64(load.Waiting) * 6 * max(0, load.Usage-0.5)) // the conversion forbids a fused multiply-add
		if score := float64(max(servers*s.inFlight[rank], load.Waiting+load.Running)) + penalty; score < lowest {
			chosen, lowest = rank, score
		}
	}
	s.loads[chosen].Waiting += servers
	s.inFlight[chosen]++
	s.start = (s.start + 1) % n
	return chosen
}

func (p *dataParallel) Ended(rank, number int) {
	if server := p.serverOf[number]; server != nil {
		server.inFlight[rank]--
		delete(p.serverOf, number)
	}
}

// The seconds between the coordinator's broadcasts, when a load has changed and when none has.
const (
	busyInterval  = 0.1
	quietInterval = 5
)

// coordinator passes the engines' loads on to the API servers, late.
type coordinator struct {
	reported, broadcast []Load // by rank
	broadcastAt         float64
	changed             bool
	changedAt           float64 // the first time since the last broadcast
}

// Report is ignored unless a count has changed, since an engine then says nothing.
func (c *coordinator) Report(rank int, seconds float64, load Load) {
	if last := c.reported[rank]; load.Waiting == last.Waiting && load.Running == last.Running {
		return
	}
	c.advance(seconds)
	c.reported[rank] = load
	if !c.changed {
		c.changed, c.changedAt = true, seconds
	}
}

// advance makes the broadcasts that are due by that time.
func (c *coordinator) advance(seconds float64) {
	if due := max(c.changedAt, c.broadcastAt+busyInterval); c.changed && due <= seconds {
		c.changed, c.broadcastAt = false, due
		copy(c.broadcast, c.reported)
	}
	if quiet := math.Floor((seconds - c.broadcastAt) / quietInterval); quiet > 0 {
		c.broadcastAt += float64(quiet * quietInterval)
	}
}
