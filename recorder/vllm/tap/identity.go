package tap

import (
	"github.com/kvreel/kvreel/recorder/event"
	"github.com/kvreel/kvreel/recorder/state"
)

// generationSize is how many identities make a generation, unless the pool is larger. Two take about 70 MB.
const generationSize = 1 << 20

// identities numbers hashes in first-seen order. It keeps two generations, and drops the older when the newer is full.
type identities struct {
	recent, older map[hash]int64
	last          int64
	room          int     // the size at which recent becomes older
	since         float64 // when recent began
}

func (t *identities) of(h hash) int64 {
	id, known := t.recent[h]
	if known || h == 0 {
		return id
	}
	if id, known = t.older[h]; known {
		delete(t.older, h)
	} else {
		t.last++
		id = t.last
	}
	t.recent[h] = id
	return id
}

func (t *identities) list(hashes []hash) (ids event.IDs) {
	for _, h := range hashes {
		ids = ids.Append(t.of(h))
	}
	return ids
}

// age starts a new generation if one is due, and says what that forgot. Identities that s holds are never forgotten.
func (t *identities) age(s *state.State, size int) *event.Forget {
	if len(t.recent) < max(t.room, size) {
		return nil
	}
	held := map[int64]bool{}
	for _, id := range s.Pool.IDs {
		held[id] = true
	}
	for _, list := range [][]*state.Request{s.Running, s.Waiting} {
		for _, r := range list {
			for _, id := range r.IDs.All() {
				held[id] = true
			}
		}
	}
	forget, next := &event.Forget{IdleSince: t.since}, map[hash]int64{}
	for h, id := range t.older {
		if held[id] {
			next[h] = id
		} else {
			forget.Count++
		}
	}
	t.older, t.recent, t.room, t.since = t.recent, next, len(next)+size, s.Time
	if forget.Count == 0 {
		return nil
	}
	return forget
}
