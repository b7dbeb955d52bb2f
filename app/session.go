//go:build js

package app

import (
	"encoding/json"
	"errors"
	"time"

	"github.com/kvreel/kvreel/app/browser"
	"github.com/kvreel/kvreel/app/paint"
	"github.com/kvreel/kvreel/app/player"
	"github.com/kvreel/kvreel/app/work"
	"github.com/kvreel/kvreel/recorder/analysis"
	"github.com/kvreel/kvreel/recorder/event"
	"github.com/kvreel/kvreel/recorder/store"
)

// session is one open recording. The page seeks in it, and the worker analyses it.
type session struct {
	id        int
	name      string
	source    browser.Source
	live      bool     // it is being recorded
	stageMode string   // to go back to from the workbench
	origin    *session // whose workload it simulates, if it is a what-if

	player   *player.Player // nil until there is something to show
	copied   *store.Buffer  // the worker's seekable copy, if the file has no index
	progress work.Progress
	done     bool // the worker has read it all
	version  int  // counts the changes to the analysis
	answers  map[string]*answer
	trials   *trials

	cues       []analysis.Cue // in time order
	cuesEdited bool
	cuesSaved  bool // since they were last edited
	pool       paint.Pool
	heat       *analysis.PoolUse // what pool.Heat was made from
	heatColour string
}

func (p *page) newSession(name string, source browser.Source) *session {
	p.serial++
	return &session{id: p.serial, name: name, source: source, answers: map[string]*answer{}}
}

func (s *session) header() *event.Header { return s.player.Reel.Header }
func (s *session) index() *store.Index   { return s.player.Reel.Index }

// growing reports whether the recording's end has yet to arrive.
func (s *session) growing() bool { return s.copied != nil && !s.done }

func (s *session) hasUnsavedCues() bool { return s.cuesEdited && !s.cuesSaved }

func (s *session) title() string {
	if title := s.header().Title; title != "" {
		return title
	}
	return s.name
}

// call asks the worker. handle gets each reply, with its data; the last has done set, and may have an error.
func call[A, R any](p *page, m work.Method[A, R], args A, sessions []*session, handle func(result *R, data []byte, done bool, err error)) {
	text, err := json.Marshal(args)
	if err != nil {
		handle(nil, nil, true, err)
		return
	}
	c := work.Call{Method: m.Name, Args: text}
	for _, s := range sessions {
		c.Recordings = append(c.Recordings, s.id)
	}
	p.worker.Send(c, sessions[0].source, func(reply work.Reply) {
		var result *R
		var err error
		if len(reply.Body) > 0 {
			result = new(R)
			err = json.Unmarshal(reply.Body, result)
		}
		if reply.Error != "" {
			err = errors.New(reply.Error)
		}
		handle(result, reply.Data, !reply.More, err)
	})
}

func (p *page) close(sessions ...*session) {
	if len(sessions) > 0 {
		call(p, work.Close, struct{}{}, sessions, func(*struct{}, []byte, bool, error) {})
	}
}

// answer is the latest that the worker has said to one question, whose arguments change over time.
type answer struct {
	value   any
	args    any // that value answers
	version int
	asking  bool
	rest    time.Time // until then a changed analysis is not asked again, so that its fold gets most of the worker's time
}

// ask returns the latest answer in a slot, or nil, and whether it is for these arguments. If it is out of date, ask
// gets a new one and the page is drawn again.
func ask[A comparable, R any](p *page, slot string, m work.Method[A, R], args A, sessions ...*session) (result *R, current bool) {
	s, version := sessions[0], 0
	for _, other := range sessions {
		version += other.version + other.id<<20
	}
	a := s.answers[slot]
	if a == nil {
		a = new(answer)
		s.answers[slot] = a
	}
	result, _ = a.value.(*R)
	current = a.args == any(args)
	if a.asking || s.version == 0 || (current && (a.version == version || (!s.done && time.Now().Before(a.rest)))) {
		return result, current
	}
	a.asking = true
	start := time.Now()
	call(p, m, args, sessions, func(result *R, _ []byte, _ bool, err error) {
		if *a = (answer{args: args, version: version, rest: time.Now().Add(4 * time.Since(start))}); err == nil {
			a.value = result
		}
		p.refresh()
	})
	return result, current
}

// askExactly is ask for questions whose answer to other arguments would mislead.
func askExactly[A comparable, R any](p *page, slot string, m work.Method[A, R], args A, sessions ...*session) *R {
	result, current := ask(p, slot, m, args, sessions...)
	return when(current, result)
}

// detail returns what is known of a request, or nil.
func (p *page) detail(s *session, slot string, req int) *analysis.Detail {
	if d := askExactly(p, slot, work.Request, req, s); d != nil {
		return *d
	}
	return nil
}

// within returns the selected time range, or all.
func (p *page) within() analysis.Range {
	return when(p.view.HasRange(), analysis.Range{From: p.view.From, To: p.view.To})
}
