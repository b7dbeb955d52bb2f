package budget

import "github.com/kvreel/kvreel/recorder/sim"

// The bytes that a simulation has in use for each thing. A test holds them above what it measures.
const (
	perReplica = 64 << 10
	perBlock   = 60
	perChunk   = 80 // that a CPU tier holds
	perEntry   = 32 // of a running request's block table
	// These two are for the worst case, in which all requests wait at once, and the router keeps an index of its own.
	perRequest = 1500
	perRun     = 100 // of consecutive identities in a request
)

// mostInUse estimates from above the bytes that a simulation has in use, apart from the workload and its index.
func mostInUse(s *sim.Simulation) float64 {
	var runs, blocks, longest float64
	for _, ids := range s.Index.Requests {
		n := float64(ids.Len())
		runs, blocks, longest = runs+float64(len(ids)), blocks+n, max(longest, n)
	}
	c := s.Config
	groups := float64(max(len(c.Header("").Groups), 1))
	var replicas, pools, seats, chunks float64
	for rank := range max(c.Replicas, 1) {
		engine := c.Replica(rank)
		replicas, pools, seats = replicas+1, pools+float64(engine.NumBlocks), seats+float64(engine.MaxNumSeqs)
		chunks += min(float64(engine.OffloadChunks), groups*float64(s.Index.Count))
	}
	return perReplica*replicas + perBlock*pools + perChunk*min(chunks, groups*blocks) + perEntry*groups*min(seats*longest, blocks) +
		perRequest*float64(len(s.Index.Requests)) + perRun*runs
}
