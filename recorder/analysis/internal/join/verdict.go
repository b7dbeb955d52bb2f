package join

import (
	"github.com/kvreel/kvreel/recorder/analysis/internal/history"
)

// Verdict is what the run knew of a prompt at its first admission. Lengths are in tokens, from the prompt's start.
type Verdict struct {
	// Reach is the longest hit that another engine would have given, if that is more than the request got, or else 0.
	// Of several such engines, Holder is the file of the one with the shortest queue.
	Reach, Holder int32
	// Masked is the longest hit that an engine may have given whose cache could not be read, by what was last seen there.
	Masked int32
	Cached int32 // the hit that all the engines' caches would have given, had they never evicted
	// Reachable is Cached without the caches of decode engines, unless the request is on one.
	Reachable int32
	Seen      int32 // the whole blocks that an earlier request had, on any engine

	// Doubt says why Reach may be too short, and Doubted is the file of the engine that it is about, if any.
	Doubt   Doubt
	Doubted int32
	// Dim says that an engine may have had contents that the run does not show.
	Dim    bool
	Judged bool // false if the recording lacks the admission, or the identities
}

// Doubt is a reason why another engine may have had more of a prompt than the run shows.
type Doubt uint8

// The doubts.
const (
	Sure         Doubt = iota
	OutOfSight         // the engine had died, was in a gap, or was not yet recorded
	Incomparable       // its hashes cannot be compared
	NoFile             // its file was not given
	UnknownGroup       // it had blocks of the prompt, and the recording does not say in which cache groups
	UnknownRule        // the engines pass over some cached blocks, by a rule that is not known here
)

// current returns the file that stands for an engine now: the latest that has begun.
func (s *sweep) current(r *Run, engine int) *file {
	files := r.Engines[engine].Files
	for i := len(files) - 1; i > 0; i-- {
		if s.peers[files[i]].begun {
			return r.files[files[i]]
		}
	}
	return r.files[files[0]]
}

// judge looks a prompt up everywhere.
func (s *sweep) judge(r *Run, f *file, id history.Ref) Verdict {
	l, request := &s.lookup, f.Request(id)
	l.reset(f, id)
	_, cached := l.hit(s.ever)
	v := Verdict{Judged: true, Cached: int32(cached), Seen: int32(s.seen.prefix(l.ids) * l.size), Dim: r.Missing > 0 || f.uncovered(r)}
	v.Reachable = v.Cached
	if s.everPrefilled != nil && !f.decodes() {
		_, reachable := l.hit(s.everPrefilled)
		v.Reachable = int32(reachable)
	}
	for i, p := range s.peers {
		v.Dim = v.Dim || (p.dimmed && (p.begun || r.Engines[r.files[i].engine].Files[0] == i)) || (p.begun && f.apart[i]) || r.files[i].followsAbsent
	}
	done := request.Hit + request.Loaded
	if int(done) >= l.longest() || request.NoLookup || request.Role() == history.Decodes {
		return v
	}
	if r.Missing > 0 {
		v.Doubt = NoFile
	}
	for engine := range r.Engines {
		if other := s.current(r, engine); engine != f.engine && !f.servesOthers(other) {
			s.ask(r, f, other, request, &v)
		}
	}
	if own, _ := l.hit(s.peers[f.index].held); v.Reach > 0 && own > int(done) {
		if int(v.Reach) > own {
			v.Doubt, v.Doubted, v.Masked = UnknownRule, v.Holder, max(v.Masked, v.Reach)
		}
		v.Reach = 0
	}
	if int(v.Reach) == l.longest() {
		v.Doubt = Sure
	}
	v.Dim = v.Dim || v.Doubt == Incomparable
	return v
}

// ask adds to a verdict what one other engine had.
func (s *sweep) ask(r *Run, f, other *file, request *history.Request, v *Verdict) {
	p, done := &s.peers[other.index], request.Hit+request.Loaded
	var least, most int
	if !f.alien[other.index] && v.Cached > done {
		least, most = s.lookup.hit(p.held)
	}
	doubt := Sure
	switch {
	case p.hidden || (other.followsAbsent && !p.begun):
		doubt, least = OutOfSight, 0
	case f.apart[other.index]:
		doubt = Incomparable
	case most > max(least, int(done)) && s.lookup.dropped > 0:
		doubt = UnknownRule
	case most > max(least, int(done)):
		doubt = UnknownGroup
	}
	if most > least {
		v.Masked = max(v.Masked, int32(most))
	}
	if doubt != Sure && v.Doubt != Incomparable && (v.Doubt == Sure || doubt == Incomparable) {
		v.Doubt, v.Doubted = doubt, int32(other.index)
	}
	waiting := func(file int) int32 { return r.Files[file].Cache.QueueAt(request.Admitted).Waiting }
	if reach := int32(least); reach > max(v.Reach, done) || (reach > done && reach == v.Reach && waiting(other.index) < waiting(int(v.Holder))) {
		v.Reach, v.Holder = reach, int32(other.index)
	}
}

// Verdict returns what the run knew of a request's prompt.
func (r *Run) Verdict(p Place) Verdict {
	if f := r.files[p.File]; int32(p.Ref) < f.verdicts.Len {
		return *f.verdicts.At(int32(p.Ref))
	}
	return Verdict{}
}

// Elsewhere returns the tokens of a prompt that only another engine had cached, and whether there can have been no more.
func (r *Run) Elsewhere(p Place) (tokens int32, sure bool) {
	v, request := r.Verdict(p), r.Files[p.File].Request(p.Ref)
	if len(r.Engines) == 1 && r.Missing == 0 {
		return 0, true
	}
	return max(0, v.Reach-max(request.Hit, 0)-request.Loaded), v.Judged && v.Doubt == Sure
}
