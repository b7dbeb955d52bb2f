package tap

import (
	"cmp"
	"slices"
	"sync"

	"github.com/kvreel/kvreel/recorder/event"
	"github.com/kvreel/kvreel/recorder/internal/sketch"
	"github.com/kvreel/kvreel/recorder/state"
)

// generationSize is how many identities make a generation, unless the pools are larger. Two take about 45 MB.
const generationSize = 1 << 20

// numbering gives the hashes of one engine or many their identities, in first-seen order. It keeps two generations,
// and drops the older when the newer is full.
type numbering struct {
	// changing is held for reading while a stream changes its state, and for writing while all the states are searched
	// for what must not be forgotten. No file is written under it, so one that stalls does not hold up the others.
	changing  sync.RWMutex
	states    []*state.State
	blocks    int          // in all their pools
	smallest  int          // the least size of a generation
	since     float64      // when recent began
	forgotten event.Forget // all so far

	mu            sync.Mutex
	recent, older table
	last          int64
	kept          int // the identities that recent began with

	scopes sketch.Scopes
}

func newNumbering() *numbering { return &numbering{smallest: generationSize} }

// identities is one stream's use of a numbering.
type identities struct {
	*numbering
	// model is mixed into each hash. vLLM's cover only tokens, but another model's blocks have other contents.
	model hash
	told  int // of the forgotten identities, how many the stream's file knows of
}

// join protects the identities that s holds from being forgotten, until leave.
func (n *numbering) join(s *state.State, model hash) identities {
	n.changing.Lock()
	defer n.changing.Unlock()
	n.states, n.blocks = append(n.states, s), n.blocks+len(s.Pool.IDs)
	return identities{numbering: n, model: model, told: n.forgotten.Count}
}

func (n *numbering) leave(s *state.State) {
	n.changing.Lock()
	defer n.changing.Unlock()
	if i := slices.Index(n.states, s); i >= 0 {
		n.states, n.blocks = slices.Delete(n.states, i, i+1), n.blocks-len(s.Pool.IDs)
	}
}

func (t *identities) of(h hash) int64 {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.number(h)
}

func (t *identities) list(hashes []hash) event.IDs {
	ids, _ := t.listAfter(hashes)
	return ids
}

// listAfter also returns the highest identity that there was before. The new ones follow it with no other engine's
// among them, so that a file can hold them as one range.
func (t *identities) listAfter(hashes []hash) (ids event.IDs, known int64) {
	t.mu.Lock()
	defer t.mu.Unlock()
	known = t.last
	for _, h := range hashes {
		ids = ids.Append(t.number(h))
	}
	return ids, known
}

func (t *identities) number(h hash) int64 {
	if h == 0 {
		return 0
	}
	h = cmp.Or(h^t.model, h)
	id := t.recent.entry(h)
	if *id == 0 {
		*id = t.older.take(h)
	}
	if *id == 0 {
		t.last++
		*id = t.last
	}
	return *id
}

// change runs f, which may change the stream's state and number hashes. It returns what was forgotten before that and
// is news to the stream's file, or nil.
func (t *identities) change(f func()) *event.Forget {
	t.changing.RLock()
	defer t.changing.RUnlock()
	f()
	if t.told == t.forgotten.Count {
		return nil
	}
	news := &event.Forget{Count: t.forgotten.Count - t.told, IdleSince: t.forgotten.IdleSince}
	t.told = t.forgotten.Count
	return news
}

// isFull reports whether a new generation is due. The caller holds changing.
func (n *numbering) isFull() bool {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.recent.used >= n.kept+max(n.smallest, n.blocks)
}

// age starts a new generation if one is due. Identities that any engine holds are never forgotten.
func (n *numbering) age(now float64) {
	n.changing.Lock()
	defer n.changing.Unlock()
	if !n.isFull() {
		return // another stream came first
	}
	held, next, count := n.held(), []slot(nil), 0
	for h, id := range n.older.all() {
		if held[id] {
			next = append(next, slot{h, id})
		} else {
			count++
		}
	}
	if count > 0 {
		n.forgotten = event.Forget{Count: n.forgotten.Count + count, IdleSince: n.since}
	}
	n.older.reset(next)
	n.older, n.recent, n.kept, n.since = n.recent, n.older, len(next), now
}

func (n *numbering) held() map[int64]bool {
	held := make(map[int64]bool, n.blocks)
	for _, s := range n.states {
		for _, id := range s.Pool.IDs {
			held[id] = true
		}
		for _, r := range slices.Concat(s.Running, s.Waiting) {
			for _, id := range r.IDs.All() {
				held[id] = true
			}
		}
	}
	return held
}
