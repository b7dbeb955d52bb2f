package fold

import (
	"slices"

	"github.com/kvreel/kvreel/recorder/analysis/internal/history"
	"github.com/kvreel/kvreel/recorder/event"
)

// A tier of at most smallTier chunks has its contents kept for its first mostContents samples, for the stage to draw.
const (
	smallTier    = 32
	mostContents = 4096
)

// transfer is a copy between the pool and the CPU tier that is under way.
type transfer struct {
	chunks int32
	load   bool
}

// offload takes in what happened to the CPU tier.
func (f *Folder) offload(t float64, p *event.Offload) {
	var s history.TierSample
	if last := f.Tier.Samples.Last(); last != nil {
		s = *last
	}
	if len(f.transfers) == 0 { // a gap may have swallowed the ends of some
		s.Storing, s.Loading = 0, 0
	}
	s.Time, s.Used = max(t, s.Time), history.Narrow(max(p.Used, 0))
	f.eachChunk(p.Evicted, func(group int, identity int64) {
		held := f.Holdings.At(group, identity)
		*held = *held&^history.TierStored | history.TierEvicted
		s.Evicted++
	})
	for _, started := range p.Started {
		job := transfer{load: started.Load}
		f.eachChunk(started.Chunks, func(group int, identity int64) {
			*f.Holdings.At(group, identity) |= history.TierStored
			job.chunks++
		})
		if f.transfers[started.Job] = job; job.load {
			s.Loaded, s.Loading = s.Loaded+int(job.chunks), s.Loading+job.chunks
		} else {
			s.Stored, s.Storing = s.Stored+int(job.chunks), s.Storing+job.chunks
		}
	}
	for _, number := range p.Done {
		if job := f.transfers[number]; job.load {
			s.Loading -= job.chunks
		} else {
			s.Storing -= job.chunks
		}
		delete(f.transfers, number)
	}
	f.followContents(p)
	f.Tier.Samples.Add(s)
}

// eachChunk visits chunks, up to a number that no real transfer reaches: a run in a damaged file may be endless.
func (f *Folder) eachChunk(all []event.Chunks, visit func(group int, identity int64)) {
	left := event.MaxBlocks
	for _, chunks := range all {
		for _, identity := range chunks.IDs.All() {
			if left--; left < 0 {
				return
			}
			visit(chunks.Group, identity)
		}
	}
}

// followContents adds to the tier's Contents, as long as they are few and add up to what the engine says.
func (f *Folder) followContents(p *event.Offload) {
	n, capacity := len(f.Tier.Contents), history.TierCapacity(f.Header)
	if capacity == 0 || capacity > smallTier || n != int(f.Tier.Samples.Len) || n == mostContents {
		return
	}
	var chunks []history.Chunk
	if n > 0 {
		chunks = slices.Clone(f.Tier.Contents[n-1])
	}
	find := func(group int, identity int64) int {
		return slices.IndexFunc(chunks, func(c history.Chunk) bool { return c.Group == group && c.Identity == identity })
	}
	f.eachChunk(p.Evicted, func(group int, identity int64) {
		if i := find(group, identity); i >= 0 {
			chunks = slices.Delete(chunks, i, i+1)
		}
	})
	for _, job := range p.Started {
		f.eachChunk(job.Chunks, func(group int, identity int64) {
			if i := find(group, identity); i >= 0 && job.Load {
				chunks[i].LoadJob = job.Job
			} else if i < 0 && len(chunks) <= capacity {
				chunks = append(chunks, history.Chunk{Identity: identity, Group: group, Req: f.Handles.Get(job.Req), StoreJob: job.Job})
			}
		})
	}
	for i := range chunks {
		for _, job := range []*int{&chunks[i].StoreJob, &chunks[i].LoadJob} {
			if slices.Contains(p.Done, *job) {
				*job = 0
			}
		}
	}
	if len(chunks) == p.Used {
		f.Tier.Contents = append(f.Tier.Contents, chunks)
	}
}
