package sketch

import (
	"cmp"
	"slices"

	"github.com/kvreel/kvreel/recorder/event"
)

// Kind says how a prompt differs from an earlier one with which it shares content after they have parted.
type Kind uint8

// The kinds.
const (
	Unlike    Kind = iota // little of what it adds has been seen before, or it has no sketch
	Mixed                 // much has been seen, but in no simple pattern: documents in another order, say
	Value                 // a short stretch differs, and what follows is the same
	Sliding               // a stretch was dropped, the rest moved up, and new text follows
	OtherSalt             // the same from its first token, under another cache salt
	OtherLoRA             // the same from its first token, under another adapter
)

// Likeness is what the samples show of a prompt and the earlier one that is most like it. Places are in the later.
type Likeness struct {
	Kind  Kind
	Other int32 // the earlier prompt's ID
	// Family is the same for prompts that are linked by likenesses of one Kind. If Mixed, it is that of Other, and
	// passes on to Sliding ones, so that windows on one corpus are judged together.
	Family int32
	// The two are equal before From, differ somewhere from there to Resumes, and are alike from there to End.
	From, Resumes, End int32
	Shift              int32 // how much later the alike tokens come than in Other
}

// Lost returns the alike tokens that a prompt could not reuse, given the leading tokens that it shares with any other.
func (l Likeness) Lost(shared int32) int32 { return max(0, l.End-max(l.Resumes, shared)) }

// Prompt is a prompt to compare with those before it.
type Prompt struct {
	ID     int32 // the caller's number for it
	Len    int
	Shared int       // leading tokens that an earlier request had, by their identities
	IDs    event.IDs // of its blocks; they must not change afterwards
	Sketch *event.Sketch
}

// Index finds the earlier prompt that each new one is like. It remembers a bounded number of samples.
type Index struct {
	BlockSize int // the tokens that an identity covers

	added    int                    // prompts
	latest   recent[scoped, *entry] // the latest prompt with each sample, under each salt and adapter
	anyScope recent[int64, *entry]  // the same among all prompts that have a salt or an adapter
}

type scope struct{ salt, lora int }

type scoped struct {
	serial int64
	scope
}

type sample struct {
	at     int
	serial int64
}

// entry is a prompt in the index.
type entry struct {
	scope
	number        int // how many were added before it
	id, family    int32
	kind          Kind
	valueAt       int // where it parts from the prompt that it is like, if kind is Value
	length, width int
	ids           event.IDs
	samples       []sample
}

// newEntry returns nil if the sketch is absent or contradicts itself.
func newEntry(p Prompt) *entry {
	k := p.Sketch
	if k == nil || k.Width < 1 || k.Width > p.Len || len(k.At) == 0 || len(k.At) != k.Serials.Len() {
		return nil
	}
	e := &entry{
		scope: scope{k.Salt, k.LoRA}, id: p.ID, family: p.ID, length: p.Len, width: k.Width, ids: p.IDs,
		samples: make([]sample, len(k.At)),
	}
	for i, serial := range k.Serials.All() {
		at := int(k.At[i])
		if serial <= 0 || at+k.Width > p.Len || (i > 0 && k.At[i] <= k.At[i-1]) {
			return nil
		}
		e.samples[i] = sample{at, serial}
	}
	return e
}

// from returns the samples that start at a token or later.
func (e *entry) from(token int) []sample {
	i, _ := slices.BinarySearchFunc(e.samples, token, func(s sample, token int) int { return cmp.Compare(s.at, token) })
	return e.samples[i:]
}

// between returns the samples that start from one token up to another.
func (e *entry) between(from, to int) []sample {
	samples := e.from(from)
	return samples[:max(0, len(samples)-len(e.from(to)))]
}

// Add compares a prompt with the earlier ones, and then remembers it.
func (x *Index) Add(p Prompt) Likeness {
	e := newEntry(p)
	if e == nil || x.BlockSize < 1 {
		return Likeness{}
	}
	e.number = x.added
	x.added++
	var like Likeness
	if p.Shared+x.BlockSize <= p.Len {
		like = x.search(e, p.Shared)
	}
	for _, s := range e.samples {
		x.latest.set(scoped{s.serial, e.scope}, e)
		if e.scope != (scope{}) {
			x.anyScope.set(s.serial, e)
		}
	}
	return like
}

// search returns the likeness that cost e the most tokens, and makes e one of that family.
func (x *Index) search(e *entry, shared int) (best Likeness) {
	added := e.from(shared)
	var own, foreign poll[*entry]
	for _, s := range added {
		if holder := x.holder(e, s); holder != nil {
			own.vote(holder)
			continue
		}
		for _, holder := range []*entry{x.anyScope.get(s.serial), x.latest.get(scoped{serial: s.serial})} {
			if holder != nil && holder.scope != e.scope {
				foreign.vote(holder)
			}
		}
	}
	const tried = 3 // of each poll's leaders
	for _, other := range slices.Concat(own.leaders(tried), foreign.leaders(tried)) {
		like := x.compare(e, other)
		if like.Lost(int32(shared)) <= best.Lost(int32(shared)) {
			continue
		}
		like.Other, like.Family = other.id, other.id
		if other.kind == like.Kind || (other.kind == Mixed && like.Kind == Sliding) {
			like.Family = other.family
		}
		best, e.kind, e.family, e.valueAt = like, like.Kind, like.Family, int(like.From)
	}
	if best.Kind == Unlike && e.suffices(own.total) && 4*own.total >= len(added) {
		other := own.leaders(1)[0]
		e.kind, e.family = Mixed, other.family
		return Likeness{Kind: Mixed, Other: other.id, Family: other.family}
	}
	return best
}

// holder returns the latest prompt that had a sample under e's salt and adapter, or nil.
func (x *Index) holder(e *entry, s sample) *entry { return x.latest.get(scoped{s.serial, e.scope}) }

// poll counts votes for a few choices.
type poll[T comparable] struct {
	tallies []tally[T]
	total   int
}

type tally[T any] struct {
	choice T
	votes  int
}

func (p *poll[T]) vote(choice T) {
	p.total++
	if i := slices.IndexFunc(p.tallies, func(t tally[T]) bool { return t.choice == choice }); i >= 0 {
		p.tallies[i].votes++
		return
	}
	p.tallies = append(p.tallies, tally[T]{choice, 1})
}

// leaders returns up to n choices, those with most votes first.
func (p *poll[T]) leaders(n int) (choices []T) {
	slices.SortStableFunc(p.tallies, func(a, b tally[T]) int { return b.votes - a.votes })
	for _, t := range p.tallies[:min(n, len(p.tallies))] {
		choices = append(choices, t.choice)
	}
	return choices
}
