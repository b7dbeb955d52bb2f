package replay

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/kvreel/kvreel/recorder/event"
)

// match is the engine's side of one of the driver's requests.
type match struct {
	handle
	engineID string
	cached   *int         // tokens reused at its first admission
	held     *event.Event // the client's event, while the tap has yet to report the request
	written  bool         // that event has been
	doubtful bool         // its engine's file has had a gap since, so the request may have gone on to another
}

type handle struct{ rank, req int }

// joiner ties the driver's requests to those that a tap reports. Either side may come first.
type joiner struct {
	write func(rank int, e *event.Event)
	home  int // the rank whose file takes the requests that no tap reports

	mu        sync.Mutex
	matches   map[string]*match // by the driver's id
	strangers map[string]*match // those that have none of the driver's ids, by the one that they may have been sent with
	queued    map[handle]*match // those that have yet to be admitted
}

func newJoiner(write func(int, *event.Event)) *joiner {
	return &joiner{write: write, matches: map[string]*match{}, strangers: map[string]*match{}, queued: map[handle]*match{}}
}

// expect announces a request that is about to be sent.
func (j *joiner) expect(id string) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.matches[id] = &match{handle: handle{rank: j.home}}
}

// clientIDs returns the ids from which vLLM could have made this one: cmpl-ID-0 or chatcmpl-ID,
// to which newer versions add a hyphen and 8 random characters.
func clientIDs(engineID string) (ids []string) {
	forms := []string{engineID}
	if cut := len(engineID) - 9; cut > 0 && engineID[cut] == '-' {
		forms = append(forms, engineID[:cut])
	}
	for _, form := range forms {
		if id, isChat := strings.CutPrefix(form, "chatcmpl-"); isChat {
			ids = append(ids, id)
		} else if id, isText := strings.CutPrefix(form, "cmpl-"); isText && strings.HasSuffix(id, "-0") {
			ids = append(ids, id[:len(id)-2])
		}
	}
	return ids
}

// see takes an event that the tap has written.
func (j *joiner) see(rank int, e *event.Event) {
	switch p := e.Payload.(type) {
	case *event.Request:
		j.arrive(rank, p)
	case *event.Keyframe: // which has the requests that arrived during a gap
		for _, r := range slices.Concat(p.Running, p.Waiting) {
			j.arrive(rank, &r.Request)
		}
	case *event.Gap:
		j.eachOpen(rank, func(m *match) { m.doubtful = true })
	case *event.Schedule:
		for i := range p.Ops {
			if op := &p.Ops[i]; op.Kind == event.OpAdmit {
				j.admit(handle{rank, op.Req}, op.Tokens+op.Loaded)
			}
		}
	}
}

func (j *joiner) arrive(rank int, r *event.Request) {
	if r.Half != nil && !r.Half.Decode {
		return // the client's tokens come from the other half
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	ids := clientIDs(r.ID)
	var m *match
	if i := slices.IndexFunc(ids, func(id string) bool { return j.matches[id] != nil }); i >= 0 {
		m = j.matches[ids[i]]
	} else {
		m = new(match)
		for _, id := range ids {
			j.strangers[strings.Clone(id)] = m
		}
	}
	// A router sends a request again when its engine fails, and the last engine to get it is the one that answered.
	if retried := !m.written && (m.doubtful || m.rank != rank); m.engineID != "" && !retried {
		return
	}
	if arrived := (handle{rank, r.Req}); m.handle != arrived {
		delete(j.queued, m.handle)
		m.handle, m.engineID, m.cached = arrived, strings.Clone(r.ID), nil
		if !r.Unseen && r.Half == nil { // a decode half loads its whole prompt, which is no reuse
			j.queued[arrived] = m
		}
	}
	m.doubtful = false
	j.release(m)
}

// eachOpen visits the requests that an engine has reported, and whose client's event is still to be written.
func (j *joiner) eachOpen(rank int, visit func(*match)) {
	j.mu.Lock()
	defer j.mu.Unlock()
	for _, matches := range []map[string]*match{j.matches, j.strangers} {
		for _, m := range matches {
			if m.rank == rank && m.req != 0 && !m.written {
				visit(m)
			}
		}
	}
}

// restart is called before an engine's file is closed. In its next file, the handles so far mean other requests.
func (j *joiner) restart(rank int) {
	j.eachOpen(rank, func(m *match) {
		j.release(m)
		m.req, m.doubtful = 0, true
	})
	j.mu.Lock()
	defer j.mu.Unlock()
	maps.DeleteFunc(j.queued, func(h handle, _ *match) bool { return h.rank == rank })
}

// answered finds a request by its reply's id, where a router has put an id of its own in place of the driver's.
func (j *joiner) answered(id, replyID string) {
	j.mu.Lock()
	defer j.mu.Unlock()
	given, ok := strings.CutPrefix(strings.TrimPrefix(replyID, "chat"), "cmpl-")
	switch {
	case !ok || j.matches[id].engineID != "" || j.matches[given] != nil:
	case j.strangers[given] != nil:
		j.matches[id] = j.strangers[given]
		delete(j.strangers, given)
	default:
		j.matches[given] = j.matches[id]
	}
}

func (j *joiner) admit(h handle, cached int) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if m := j.queued[h]; m != nil {
		m.cached = &cached
		delete(j.queued, h)
	}
}

// add takes the client's event for an expected request. Unless the server refused the request,
// the event is held until the tap has reported it.
func (j *joiner) add(e *event.Event, refused bool) {
	j.mu.Lock()
	defer j.mu.Unlock()
	c := e.Payload.(*event.Client)
	m := j.matches[c.ID]
	m.held = e
	if refused || (m.req != 0 && (!m.doubtful || c.Error != "")) {
		j.release(m)
	}
}

func (j *joiner) release(m *match) {
	if m.held != nil {
		m.held.Payload.(*event.Client).Req = m.req
		j.write(m.rank, m.held)
		m.held, m.written = nil, true
	}
}

// flush writes the events of requests that the tap never reported.
func (j *joiner) flush() {
	j.mu.Lock()
	defer j.mu.Unlock()
	var left []*match
	for _, m := range j.matches {
		if m.held != nil {
			left = append(left, m)
		}
	}
	slices.SortFunc(left, func(a, b *match) int { return cmp.Compare(a.held.Time, b.held.Time) })
	for _, m := range left {
		j.release(m)
	}
}

// find returns what the tap saw of a request; its req is 0 if that is nothing.
func (j *joiner) find(id string) match {
	j.mu.Lock()
	defer j.mu.Unlock()
	if m := j.matches[id]; m != nil {
		return *m
	}
	return match{}
}
