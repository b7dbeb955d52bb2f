package history

import "github.com/kvreel/kvreel/recorder/event"

// CacheLog is what the other engines of a run need to know of this one: what it had cached when, which prompts it
// admitted, and how long its queue was. Only a recording that shares its identities with others keeps one.
type CacheLog struct {
	Entries List[CacheEntry] // in time order
	Prompts List[event.IDs]  // by Ref: the identities of the prompt's whole blocks; it ends at the latest admitted
	Queues  List[Queue]      // each time that either count changed
	// Sealed is how many entries a reader has taken in. Later identities are not joined onto those.
	Sealed int32
}

// CacheEvent is the kind of a CacheEntry.
type CacheEvent uint8

// The kinds.
const (
	CacheGained   CacheEvent = iota // a group has its first copy of the identities
	CacheLost                       // it has lost the last
	CacheNamed                      // a request has the identities, whether or not it has computed them
	CacheHad                        // a group had the identities at some time before the recording
	CacheAsked                      // the request whose Ref is First was admitted for the first time
	SightLost                       // from here on, what the engine caches is not known; this also dims the sight
	SightGained                     // the recording has taken a fresh look at the engine
	SightDimmed                     // from here on, an identity that the recording lacks may be one that the engine had
	SightRecalled                   // the recording was told of all that the engine had before it, so the sight is no longer dim
)

// CacheEntry is one thing that happened to Len identities, which count up from First.
type CacheEntry struct {
	Time  float64
	First int64
	Len   int32
	Group int8 // or AnyGroup
	Kind  CacheEvent
}

// Queue is the length of the running list and of the waiting queue from a time on.
type Queue struct {
	Time             float64
	Running, Waiting int32
}

// Add logs an identity, as a part of the latest entry if it is a neighbour of that one's.
func (l *CacheLog) Add(t float64, kind CacheEvent, group int, identity int64) {
	if last := l.Entries.Last(); l.Entries.Len > l.Sealed && last.Time == t && last.Kind == kind && int(last.Group) == group {
		if identity == last.First-1 || identity == last.First+int64(last.Len) {
			last.First, last.Len = min(last.First, identity), last.Len+1
			return
		}
	}
	l.Entries.Add(CacheEntry{Time: t, First: identity, Len: 1, Group: int8(group), Kind: kind})
}

// Prompt returns the identities of an admitted request's prompt.
func (l *CacheLog) Prompt(id Ref) event.IDs {
	if l == nil || int32(id) >= l.Prompts.Len {
		return nil
	}
	return *l.Prompts.At(int32(id))
}

// QueueAt returns the queue after all that happened up to a time.
func (l *CacheLog) QueueAt(t float64) Queue {
	if n := l.Queues.Search(func(q *Queue) bool { return q.Time > t }); n > 0 {
		return *l.Queues.At(n - 1)
	}
	return Queue{}
}
