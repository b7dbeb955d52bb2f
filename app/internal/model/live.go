package model

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/kvreel/kvreel/app/internal/library"
	"github.com/kvreel/kvreel/app/view"
	"github.com/kvreel/kvreel/internal/livestatus"
)

// This file keeps up with recordings that are being made. Package livestatus says how their streams end.

// LiveState is how the picture stands to the engine.
type LiveState int

// The states of a live view.
const (
	NotLive    LiveState = iota // the recording is a file, or is over
	UpToDate                    // it plays the newest events
	Behind                      // it is paused, or plays earlier ones
	EngineLost                  // the recorder is waiting for the engine to come back
)

// live is what the page knows of the recorder.
type live struct {
	listening bool
	engines   livestatus.Status
	feeds     map[*library.Recording]*feed // of the open recordings that are, or were, live
}

// feed is the source of one open recording.
type feed struct {
	file      string             // the name that the recorder gave it; "" until that is known
	next      *library.Recording // the file that has replaced it on the server, while that is not on screen
	restarted bool               // the engine has come back with other settings, and is recorded to another file
	over      bool               // its end has been announced
	followed  bool               // the page was following when it ended
}

// LiveState returns the state of the recordings on screen.
func (m *Model) LiveState() LiveState {
	state := NotLive
	for _, r := range m.Shown() {
		switch f := m.feeds[r]; {
		case !r.Live || (f != nil && f.over):
		case m.engineOf(r).Lost:
			return EngineLost
		case m.Following && m.View.Playing:
			state = UpToDate
		default:
			state = Behind
		}
	}
	return state
}

// engineOf returns what the recorder last said of a live recording, or the zero value.
func (m *Model) engineOf(r *library.Recording) livestatus.Recording {
	if n, err := strconv.Atoi(strings.TrimPrefix(r.Ref, pageRef)); err == nil && n < len(m.engines) {
		return m.engines[n]
	}
	return livestatus.Recording{}
}

// listen reads the recorder's news for as long as it sends any. If that fails, so do the recordings, which report it.
func (m *Model) listen() {
	m.listening, m.feeds = true, map[*library.Recording]*feed{}
	source := m.Host.URL(livestatus.Path)
	go func() {
		stream, err := source.Open()
		if err != nil {
			return
		}
		defer stream.Close()
		for lines := json.NewDecoder(stream); ; {
			var status livestatus.Status
			if lines.Decode(&status) != nil {
				return
			}
			m.Host.Post(func() { m.engines = status })
		}
	}()
}

// keepLive follows every change, so that the order in which the streams bring their news does not matter.
func (m *Model) keepLive() {
	maps.DeleteFunc(m.feeds, func(r *library.Recording, _ *feed) bool { return !slices.Contains(m.Recordings, r) })
	for _, r := range m.Recordings {
		if r.Live && !m.listening {
			m.listen()
		}
		if r.Live && m.feeds[r] == nil {
			m.feeds[r] = new(feed)
		}
		if f := m.feeds[r]; f != nil {
			m.noticeRestart(r, f)
			m.advanceFeed(r, f)
		}
	}
	if m.Following && m.LiveState() == NotLive {
		m.Following = false
	}
}

func (m *Model) noticeRestart(r *library.Recording, f *feed) {
	file := m.engineOf(r).File
	if f.file = cmp.Or(f.file, file); file == f.file {
		return
	}
	r.Live = true // its End may have come first
	if f.over && f.followed {
		m.Follow()
	}
	*f = feed{file: file, restarted: true, next: m.Library.Successor(r, file)}
	m.Library.Start(f.next)
	m.Notice = "The engine restarted with other settings, and is now recorded to " + file + "."
}

func (m *Model) advanceFeed(r *library.Recording, f *feed) {
	if !r.Live {
		return
	}
	if f.next != nil && m.mayReplace(r, f) {
		if !f.restarted || m.mayLose(slices.DeleteFunc(slices.Clone(m.Recordings), func(other *library.Recording) bool { return other == r })) {
			m.replace(r, f)
		}
		return
	}
	switch latest := cmp.Or(f.next, r); {
	case latest.Err != nil && !f.over:
		f.over, m.Problem = true, "The live view has stopped, and keeps what had arrived. "+latest.Err.Error()
	case latest.Progress.End != nil && !f.over:
		f.over, f.followed, m.Notice = true, m.Following, m.wordEnd(r, latest)
	case latest.Done && !f.over: // --keep has cut the file
		f.next = m.Library.Again(latest)
		m.Library.Start(f.next)
	}
	if f.over {
		r.Live, f.next = !r.Done || r.Lost(), nil // a new worker can connect again
	}
}

func (m *Model) wordEnd(r, latest *library.Recording) string {
	text := "The recording has ended"
	if len(m.Recordings) > 1 {
		text = r.Name + " has ended"
	}
	if reason := latest.Progress.End.Reason; reason != "" && reason != "stopped" {
		text += ": " + strings.TrimSuffix(reason, ".")
	}
	if latest != r {
		text += ". This page keeps the earlier part that you are looking at"
	}
	return text + "."
}

// mayReplace reports whether the next file can take r's place without taking away the moment that is being looked at.
func (m *Model) mayReplace(r *library.Recording, f *feed) bool {
	next, now := f.next, m.View.Time+m.Offset(r)
	if next.Player == nil || next.Err != nil || m.opening != nil {
		return false
	}
	wantsMore := m.Following || (m.View.Playing && now >= r.Index().End)
	if f.restarted {
		return wantsMore
	}
	caughtUp := next.Done || next.Index().End >= r.Index().End
	return caughtUp && (wantsMore || now >= next.Index().Start)
}

func (m *Model) replace(r *library.Recording, f *feed) {
	next, recordings := f.next, slices.Clone(m.Recordings)
	recordings[slices.Index(recordings, r)] = next
	m.setOpen(recordings)
	m.feeds[next] = &feed{file: f.file}
	m.Reseek()
	if !f.restarted {
		next.Continue(r) // cues may have been edited meanwhile
	}
	switch start, _ := m.Extent(); {
	case f.restarted && next == m.Current(): // its requests, its blocks and perhaps its clock are others
		v := &m.View
		v.Req, v.Block, v.From, v.To = 0, view.None, 0, 0
		m.Follow()
	case m.Following && m.View.Time < start:
		m.Follow()
	case m.View.Time < start:
		m.SeekTo(start)
	}
	m.advanceFeed(next, m.feeds[next]) // it may have ended already
}

// successors returns the recordings that are being read to take the place of open ones.
func (l *live) successors() (all []*library.Recording) {
	for _, f := range l.feeds {
		if f.next != nil {
			all = append(all, f.next)
		}
	}
	return all
}
