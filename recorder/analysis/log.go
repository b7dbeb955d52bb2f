package analysis

import (
	"cmp"
	"fmt"
	"iter"
	"slices"
)

type noteKind uint8

const (
	noteArrive noteKind = iota
	noteAdmit
	noteResume
	noteBlocked
	noteEvict
	notePreempt
	noteFinish
	noteReset
	noteGap
)

var noteKinds = [...]string{"arrive", "admit", "resume", "blocked", "evict", "preempt", "finish", "reset", "gap"}

// note is an entry of the event log.
type note struct {
	time  float64
	step  int32 // index
	req   ref
	count int32 // tokens, blocks, a word or the index of a preemption, by kind
	kind  noteKind
}

func (a *Analysis) note(n note) {
	n.time, n.step = a.now, a.steps.len-1
	a.notes.add(n)
}

// smallPool is the most blocks that a pool may have for the eviction of one to be notable.
const smallPool = 1024

// noteEviction joins the evictions of one step. In a large, full pool every decoding request evicts a block now and
// then, which would flood the log, so those are left to the block's own life.
func (a *Analysis) noteEviction(id ref, blocks int32) {
	if blocks == 1 && a.header.Settings.NumBlocks > smallPool {
		return
	}
	last := a.notes.last()
	if last == nil || last.kind != noteEvict || last.step != a.steps.len-1 || last.time != a.now || (last.req != id && blocks > 1) {
		a.note(note{kind: noteEvict, req: id, count: blocks})
		return
	}
	if last.count += blocks; last.req != id {
		last.req = 0
	}
}

// Entry is one notable event.
type Entry struct {
	Link
	// Kind is arrive, admit, resume, blocked, evict, preempt, finish, reset or gap.
	Kind string `json:"kind"`
	Text string `json:"text"`
}

// Log is the notable events around a time, in order.
type Log struct {
	Entries []Entry `json:"entries"`
	Past    int     `json:"past"` // how many of them are at or before the time
}

// Log returns the last `past` notable events at or before t, and the `next` that follow.
func (a *Analysis) Log(t float64, past, next int) Log {
	a.settleClients()
	at := int(a.notes.search(func(n *note) bool { return n.time > t }))
	from, to := at-min(max(past, 0), at), at+min(max(next, 0), int(a.notes.len)-at)
	log := Log{Entries: make([]Entry, 0, to-from), Past: at - from}
	for i := from; i < to; i++ {
		log.Entries = append(log.Entries, a.entry(a.notes.at(int32(i))))
	}
	return log
}

// Entries yields every notable event of these kinds, in order.
func (a *Analysis) Entries(kinds ...string) iter.Seq[Entry] {
	return func(yield func(Entry) bool) {
		a.settleClients()
		for i := range a.notes.len {
			if n := a.notes.at(i); slices.Contains(kinds, noteKinds[n.kind]) && !yield(a.entry(n)) {
				return
			}
		}
	}
}

func (a *Analysis) entry(n *note) Entry {
	return Entry{a.linkStep(n.time, n.step, n.req), noteKinds[n.kind], a.describeNote(n)}
}

func (a *Analysis) describeNote(n *note) string {
	r, name := a.request(n.req), a.name(n.req)
	switch n.kind {
	case noteArrive:
		return fmt.Sprintf("%s arrives with %s", name, plural(r.promptLen, "prompt token"))
	case noteAdmit:
		return name + " is admitted" + describeReuse(r)
	case noteResume:
		if n.count < 0 {
			return name + " resumes"
		}
		return fmt.Sprintf("%s resumes, with %s still cached", name, plural(n.count, "token"))
	case noteBlocked:
		return name + " is " + describeBlocked(a.words[n.count])
	case noteEvict:
		if n.req == 0 {
			return plural(n.count, "cached block") + " evicted"
		}
		return fmt.Sprintf("%s evicted for %s", plural(n.count, "cached block"), name)
	case notePreempt:
		return a.describePreemption(&a.preemptions[n.count])
	case noteFinish:
		if r.lostEnd {
			return name + " ended during the gap"
		}
		return fmt.Sprintf("%s finishes after %s (%s)", name, plural(r.generated, "token"), cmp.Or(a.words[r.reason], "reason unknown"))
	case noteReset:
		return "the prefix cache is reset, dropping " + plural(n.count, "block")
	}
	if reason := a.words[n.count]; reason != "" {
		return "events are lost from here (" + reason + ")"
	}
	return "events are lost from here"
}

func describeReuse(r *request) string {
	switch {
	case r.hit < 0:
		return ""
	case r.loaded > 0:
		return fmt.Sprintf(": %s of %s hit, %s loaded", count(r.hit), plural(r.promptLen, "token"), count(r.loaded))
	case r.hit == 0:
		return " with no cache hit"
	}
	return fmt.Sprintf(": %s of %s hit", count(r.hit), plural(r.promptLen, "token"))
}

func (a *Analysis) describePreemption(p *preemption) string {
	text := a.name(p.victim) + " is preempted"
	if p.served == p.victim {
		text += ", having no block to grow into"
	} else if p.served != 0 {
		text += " to make room for " + a.name(p.served)
	}
	if p.discarded >= 0 {
		text += ", and gives up " + plural(p.discarded, "computed token")
	}
	return text
}
