package library

import (
	"encoding/json"
	"slices"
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

	wanted A
	standing
}

// standing is how up to date a Query is. It is apart from the types, so that the page's program has its code only once.
type standing struct {
	Reach // of Value

	err     error // the answer to Args
	about   subject
	version subject   // of the analyses that gave the answer
	asking  bool      // only one call is under way at a time, so a drag cannot queue up work
	rest    time.Time // until then a changed analysis is not asked again, so that reading gets most of the worker's time
}

// subject sums up some recordings, or their versions, in a value that can be compared.
type subject uint64

func (s *subject) add(n int) { *s = (*s+1)*1_000_003 + subject(n) }

func lineageOf(recordings []*Recording) (about subject) {
	for _, r := range recordings {
		about.add(r.lineage)
	}
	return about
}

func versionOf(recordings []*Recording) (version subject) {
	for _, r := range recordings {
		version.add(r.id)
		version.add(r.version)
	}
	return version
}

// Ask gets a new answer unless the one held is up to date. Call it again whenever anything may have changed.
func (q *Query[A, R]) Ask(asker *Asker, m work.Method[A, R], args A, recordings ...*Recording) {
	if about := lineageOf(recordings); about != q.about {
		*q = Query[A, R]{standing: standing{about: about}}
		asker.Answers++
	}
	q.wanted = args
	if !q.review(asker, q.Args == args, recordings) {
		return
	}
	value := new(R)
	q.ask(asker, m.Name, args, value, recordings, func(valid bool) {
		q.Value, q.Args = nil, args
		if valid {
			q.Value = value
		}
	})
}

// review tells the asker how the answer that is held stands, and reports whether to ask for another.
func (s *standing) review(asker *Asker, sameArgs bool, recordings []*Recording) (due bool) {
	done, readable := true, true
	for _, r := range recordings {
		done, readable = done && r.Done, readable && r.version > 0
	}
	if s.Partial && (!asker.Partial || s.Until < asker.Until) {
		asker.Reach = s.Reach
	}
	answered, current := s.version != 0 && sameArgs, s.version == versionOf(recordings)
	if answered && s.err != nil {
		asker.Err = s.err
	}
	asker.Awaits = asker.Awaits || !answered || (done && !current)
	good := answered && (current || (!done && time.Now().Before(s.rest)))
	return !good && !s.asking && readable
}

// ask calls the worker. Unless the answer comes too late to be of use, it is decoded into value, and keep is called.
func (s *standing) ask(asker *Asker, method string, args, value any, recordings []*Recording, keep func(valid bool)) {
	about, version, partial := s.about, versionOf(recordings), slices.ContainsFunc(recordings, (*Recording).BeingRead)
	s.asking = true
	start := time.Now()
	asker.Library.call(method, args, recordings, func(reply work.Reply, err error) {
		if s.about != about || reply.More {
			return
		}
		s.asking = false
		if slices.ContainsFunc(recordings, func(r *Recording) bool { return r.closed }) { // the one that continues it is asked next
			return
		}
		if err == nil {
			err = json.Unmarshal(reply.Body, value)
		}
		s.Reach, s.err, s.version, s.rest = Reach{}, err, version, time.Now().Add(restAfter(time.Since(start), partial))
		if err == nil && partial {
			s.Reach = Reach{Partial: true, Until: reply.Reached}
		}
		keep(err == nil)
		asker.Answers++
	})
}

// IsAbout reports whether these are the recordings that were last asked about, in this order.
func (s *standing) IsAbout(recordings ...*Recording) bool { return lineageOf(recordings) == s.about }

// Exact returns Value if it answers the arguments last asked with, and otherwise nil.
func (q *Query[A, R]) Exact() *R {
	if q.Args != q.wanted {
		return nil
	}
	return q.Value
}

// restAfter returns how long a query that took some time waits before it follows its recordings again. The page has
// several queries, and while a file is read, all that they take delays its whole answers. That longer rest is
// bounded, since took includes any wait for a busy page, and the figures must be seen to grow.
func restAfter(took time.Duration, partial bool) time.Duration {
	if partial {
		return max(4*took, min(12*took, 2*time.Second))
	}
	return 4 * took
}
