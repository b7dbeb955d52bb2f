package model

import (
	"cmp"
	"encoding/json"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/kvreel/kvreel/app/internal/library"
	"github.com/kvreel/kvreel/app/shell"
	"github.com/kvreel/kvreel/app/view"
	"github.com/kvreel/kvreel/internal/fleet"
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
	joining
}

// feed is the source of one open recording.
type feed struct {
	file      string             // the name that the recorder gave it
	next      *library.Recording // the file that has replaced it on the server, while that is not on screen
	restarted bool               // the engine has come back with other settings, and is recorded to another file
	over      bool               // its end has been announced
	followed  bool               // the page was following when it ended
}

// LiveState returns the state of the recordings on screen. A fleet goes on while any of its engines is there.
func (m *Model) LiveState() LiveState {
	lost := m.LostEngines()
	switch there := len(slices.DeleteFunc(slices.Clone(m.Shown()), func(r *library.Recording) bool { return !m.isRecorded(r) })) - len(lost); {
	case len(lost) > 0 && (there == 0 || !m.ShowsFleet()):
		return EngineLost
	case there == 0:
		return NotLive
	case m.Following && m.View.Playing:
		return UpToDate
	}
	return Behind
}

// isRecorded reports whether more may be added to a recording.
func (m *Model) isRecorded(r *library.Recording) bool {
	f := m.feeds[r]
	return r.Live && (f == nil || !f.over)
}

// EngineIsLost reports whether the recorder is waiting for the engine of a live recording to come back. A server
// that only follows the files cannot say so, but the file then ends in a gap.
func (m *Model) EngineIsLost(r *library.Recording) bool {
	f := m.feeds[r]
	return f != nil && m.isRecorded(r) && (r.Progress.EndsInGap || slices.Contains(m.engines, livestatus.Recording{File: f.file, Lost: true}))
}

// LostEngines returns the recordings on screen whose engines are lost.
func (m *Model) LostEngines() []*library.Recording {
	return slices.DeleteFunc(slices.Clone(m.Shown()), func(r *library.Recording) bool { return !m.EngineIsLost(r) })
}

// listen reads the recorder's news for as long as it sends any. If that fails, so do the recordings, which report it.
func (m *Model) listen() {
	m.listening, m.feeds, m.named = true, map[*library.Recording]*feed{}, map[string]bool{}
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
	if !m.listening && slices.ContainsFunc(m.Config.Recordings, func(listed shell.Recording) bool { return listed.Live }) {
		m.listen()
	}
	for _, r := range m.Recordings {
		if n, err := strconv.Atoi(strings.TrimPrefix(r.Ref, pageRef)); err == nil && r.Live && m.feeds[r] == nil {
			m.feeds[r] = &feed{file: m.Config.Recordings[n].Name}
		}
	}
	m.welcomeFiles()
	for _, r := range m.Recordings {
		if f := m.feeds[r]; f != nil {
			m.advanceFeed(r, f)
		}
	}
	if m.Following && m.LiveState() == NotLive {
		m.Following = false
	}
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
		f.over, f.followed = true, m.Following
		m.Notice = cmp.Or(m.wordEnd(r, latest), m.Notice)
	case latest.Done && !f.over: // --keep has cut the file
		f.next = m.Library.Again(latest)
		m.Library.Start(f.next)
	}
	if f.over {
		r.Live, f.next = !r.Done || r.Lost(), nil // a new worker can connect again
	}
}

// wordEnd says that r has ended, or nothing if its engine goes on in another file.
func (m *Model) wordEnd(r, latest *library.Recording) string {
	text := "The recording has ended"
	switch run := r.Run; {
	case run.OfReplicas() && !slices.ContainsFunc(run.Files, m.isRecorded):
	case run.OfReplicas() && run.FileAt(run.EngineOf(r), math.Inf(1)) != r:
		return ""
	case run.OfReplicas():
		text = "The recording of " + fleet.Name(r.Header()) + " has ended"
	case len(m.Recordings) > 1:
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
	if !f.restarted {
		next.Continue(r) // cues may have been edited meanwhile
	}
	m.setOpen(recordings)
	m.feeds[next] = &feed{file: f.file}
	m.Reseek()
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

// successors returns the recordings that are being read to join the open ones, or to take their place.
func (l *live) successors() (all []*library.Recording) {
	for _, f := range l.feeds {
		if f.next != nil {
			all = append(all, f.next)
		}
	}
	for _, a := range l.arrivals {
		all = append(all, a.recording)
	}
	return all
}
