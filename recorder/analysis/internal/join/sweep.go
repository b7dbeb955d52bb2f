package join

import (
	"container/heap"
	"math"
	"slices"

	"github.com/kvreel/kvreel/recorder/analysis/internal/history"
)

// Live files do not arrive in step, and an idle engine sends nothing, so the sweep cannot wait for the slowest. It takes
// all that there is, and goes back when a file brings something older. It can undo this many seconds, and beyond that
// it starts again.
const undoSeconds = 30

// sweep is the run's caches after some of its entries.
type sweep struct {
	peers []peer // by file
	seen  idSet  // what any request has had
	ever  cache  // what any engine has cached
	// everPrefilled is ever without the decode engines. It is nil if there are none.
	everPrefilled cache

	// settled is the latest entry that cannot be undone, and done holds those after it, in order.
	settled moment
	done    []applied
	changes []change

	lookup lookup
}

// peer is one file's part of a sweep.
type peer struct {
	held cache
	next int32 // its first entry that has not been applied
	sight
}

// sight is what a file shows of its engine at a moment.
type sight struct {
	begun  bool // the file has had an event
	hidden bool // its cache is not known
	dimmed bool // the engine may have had identities that the file lacks
}

// moment orders the entries of a run.
type moment struct {
	time  float64
	order int
}

func (m moment) before(other moment) bool {
	return m.time < other.time || (m.time == other.time && m.order < other.order)
}

// applied is what it takes to undo one entry.
type applied struct {
	time    float64
	file    int32
	changes int32 // how many it made
	sight   sight // before it
}

func (s *sweep) reset(r *Run) {
	*s = sweep{peers: make([]peer, len(r.files)), seen: idSet{}, settled: moment{math.Inf(-1), -1}}
	groups := 0
	for i, f := range r.files {
		s.peers[i].held = newCache(len(f.Header.Groups))
		groups = max(groups, len(f.Header.Groups))
	}
	s.ever = newCache(groups)
	if slices.ContainsFunc(r.files, (*file).decodes) {
		s.everPrefilled = newCache(groups)
	}
}

// pending is the files that have entries left, as a heap by their next.
type pending []pendingFile

type pendingFile struct {
	next moment
	*file
}

func (p pending) Len() int           { return len(p) }
func (p pending) Less(i, j int) bool { return p[i].next.before(p[j].next) }
func (p pending) Swap(i, j int)      { p[i], p[j] = p[j], p[i] }
func (p *pending) Push(x any)        { *p = append(*p, x.(pendingFile)) }
func (p *pending) Pop() any {
	*p = (*p)[:len(*p)-1]
	return nil
}

func (s *sweep) pending(r *Run) (p pending) {
	for i, f := range r.files {
		if f.Cache != nil && s.peers[i].next < f.Cache.Entries.Len {
			heap.Push(&p, pendingFile{moment{f.Cache.Entries.At(s.peers[i].next).Time, f.order}, f})
		}
	}
	return p
}

func (s *sweep) catchUp(r *Run) {
	left := s.pending(r)
	if len(left) == 0 {
		return
	}
	s.rewind(r, left[0].next)
	latest := math.Inf(-1)
	for _, f := range r.files {
		latest = max(latest, f.Now)
		if f.Cache != nil {
			f.Cache.Sealed = f.Cache.Entries.Len
		}
	}
	s.settle(r, latest-undoSeconds)
	for left = s.pending(r); len(left) > 0; {
		f, at := left[0].file, left[0].next
		p := &s.peers[f.index]
		undo, changes := applied{time: at.time, file: int32(f.index), sight: p.sight}, len(s.changes)
		s.apply(r, f, f.Cache.Entries.At(p.next))
		if at.time < latest-undoSeconds {
			s.settled, s.done, s.changes = at, s.done[:0], s.changes[:0]
		} else {
			undo.changes = int32(len(s.changes) - changes)
			s.done = append(s.done, undo)
		}
		p.next++
		if p.next == f.Cache.Entries.Len {
			heap.Pop(&left)
		} else {
			left[0].next.time = f.Cache.Entries.At(p.next).Time
			heap.Fix(&left, 0)
		}
	}
}

func (a applied) moment(r *Run) moment { return moment{a.time, r.files[a.file].order} }

// rewind undoes the entries that come after a moment.
func (s *sweep) rewind(r *Run, to moment) {
	if to.before(s.settled) {
		s.reset(r)
		return
	}
	for n := len(s.done) - 1; n >= 0 && to.before(s.done[n].moment(r)); n-- {
		last, kept := s.done[n], len(s.changes)-int(s.done[n].changes)
		for _, c := range slices.Backward(s.changes[kept:]) {
			c.set.store(c.word, c.was)
		}
		s.done, s.changes = s.done[:n], s.changes[:kept]
		s.peers[last.file].next--
		s.peers[last.file].sight = last.sight
	}
}

// settle forgets how to undo the entries before a time.
func (s *sweep) settle(r *Run, before float64) {
	for len(s.done) > 0 && s.done[0].time < before {
		s.settled, s.changes, s.done = s.done[0].moment(r), s.changes[s.done[0].changes:], s.done[1:]
	}
}

func (s *sweep) apply(r *Run, f *file, e *history.CacheEntry) {
	p := &s.peers[f.index]
	p.begun = p.begun || !math.IsInf(e.Time, -1)
	switch e.Kind {
	case history.CacheGained:
		s.changes = p.held[e.Group+1].put(e.First, e.Len, true, s.changes)
		fallthrough
	case history.CacheHad:
		s.changes = s.ever[e.Group+1].put(e.First, e.Len, true, s.changes)
		if s.everPrefilled != nil && !f.decodes() {
			s.changes = s.everPrefilled[e.Group+1].put(e.First, e.Len, true, s.changes)
		}
		s.changes = s.seen.put(e.First, e.Len, true, s.changes)
	case history.CacheLost:
		s.changes = p.held[e.Group+1].put(e.First, e.Len, false, s.changes)
	case history.CacheNamed:
		s.changes = s.seen.put(e.First, e.Len, true, s.changes)
	case history.CacheAsked:
		s.admit(r, f, history.Ref(e.First))
	case history.SightLost:
		p.hidden, p.dimmed = true, true
	case history.SightGained:
		p.hidden = false
	case history.SightDimmed:
		p.dimmed = true
	case history.SightRecalled:
		p.dimmed = false
	}
}

func (s *sweep) admit(r *Run, f *file, id history.Ref) {
	for f.verdicts.Len <= int32(id) {
		f.verdicts.Add(Verdict{})
	}
	*f.verdicts.At(int32(id)) = s.judge(r, f, id)
	for _, run := range f.Cache.Prompt(id) {
		if run.Down {
			run.First -= int64(run.Len - 1)
		}
		if run.First > 0 {
			s.changes = s.seen.put(run.First, run.Len, true, s.changes)
		}
	}
}
