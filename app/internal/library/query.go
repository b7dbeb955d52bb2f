package library

import (
	"time"

	"github.com/kvreel/kvreel/app/work"
)

// Asker is whoever has some queries, usually a panel.
type Asker struct {
	Library *Library
	Err     error // of a query that failed; its owner clears it before asking again
	Awaits  bool  // a query has yet to get its answer; its owner clears this too
	Answers int   // counts the changes to what its queries hold
	Reach         // of its answer that covers the least; its owner clears this too
}

// Reach says how much of its recordings an answer covers. The zero value is all of them, or all that there is yet of one
// that is live.
type Reach struct {
	Partial bool    // it was asked for while one was still being read
	Until   float64 // the time that the reading of each had then come to, if so
}

// Query is the worker's latest answer to one question, whose arguments change over time. The zero value has none.
type Query[A comparable, R any] struct {
	Value *R // nil until there is an answer about the recordings last asked about
	Args  A  // that Value answers
	Reach    // of Value

	wanted  A
	err     error // the answer to Args
	about   subject
	version subject   // of the analyses that gave the answer
	asking  bool      // only one call is under way at a time, so a drag cannot queue up work
	rest    time.Time // until then a changed analysis is not asked again, so that reading gets most of the worker's time
}

// subject sums up some recordings, or their versions, in a value that can be compared.
type subject uint64

func (s *subject) add(n int) { *s = (*s+1)*1_000_003 + subject(n) }

// Ask gets a new answer unless the one held is up to date. Call it again whenever anything may have changed.
func (q *Query[A, R]) Ask(asker *Asker, m work.Method[A, R], args A, recordings ...*Recording) {
	var about, version subject
	done, readable, partial := true, true, false
	for _, r := range recordings {
		about.add(r.lineage)
		version.add(r.id)
		version.add(r.version)
		done, readable, partial = done && r.Done, readable && r.version > 0, partial || r.BeingRead()
	}
	if about != q.about {
		*q = Query[A, R]{about: about}
		asker.Answers++
	}
	q.wanted = args
	if q.Partial && (!asker.Partial || q.Until < asker.Until) {
		asker.Reach = q.Reach
	}
	answered := q.version != 0 && q.Args == args
	if answered && q.err != nil {
		asker.Err = q.err
	}
	asker.Awaits = asker.Awaits || !answered || (done && q.version != version)
	if q.asking || !readable || (answered && (q.version == version || (!done && time.Now().Before(q.rest)))) {
		return
	}
	q.asking = true
	start := time.Now()
	Call(asker.Library, m, args, recordings, func(reply Reply[R]) {
		if q.about != about || !reply.Done {
			return
		}
		q.asking = false
		for _, r := range recordings {
			if r.closed { // the one that continues it is asked next
				return
			}
		}
		q.Value, q.Args, q.err, q.version, q.rest = reply.Result, args, reply.Err, version, time.Now().Add(4*time.Since(start))
		q.Reach = Reach{}
		if reply.Err != nil {
			q.Value = nil
		} else if partial {
			q.Reach = Reach{Partial: true, Until: reply.reached}
		}
		asker.Answers++
	})
}

// IsAbout reports whether these are the recordings that were last asked about, in this order.
func (q *Query[A, R]) IsAbout(recordings ...*Recording) bool {
	var about subject
	for _, r := range recordings {
		about.add(r.lineage)
	}
	return about == q.about
}

// Exact returns Value if it answers the arguments last asked with, and otherwise nil.
func (q *Query[A, R]) Exact() *R {
	if q.Args != q.wanted {
		return nil
	}
	return q.Value
}
