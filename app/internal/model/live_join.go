package model

import (
	"math"
	"slices"
	"strconv"

	"github.com/kvreel/kvreel/app/internal/library"
	"github.com/kvreel/kvreel/app/shell"
	"github.com/kvreel/kvreel/app/view"
	"github.com/kvreel/kvreel/internal/fleet"
	"github.com/kvreel/kvreel/internal/livestatus"
)

// This file takes in the files that the recorder begins while the page is open: those of engines that join late, and of
// engines that restart with other settings.

// joining is those files, from when the recorder names them until their headers say what they are.
type joining struct {
	named    map[string]bool // the files that the page has had, or is reading
	replaced []string        // those that gave way to their engine's next, while it was the only one
	arrivals []arrival
}

type arrival struct {
	listed    shell.Recording
	recording *library.Recording
}

// awaitsEngine reports whether the page was served before there was any file.
func (m *Model) awaitsEngine() bool {
	return len(m.Config.Recordings) == 1 && m.Config.Recordings[0].URL == livestatus.Address(0, "")
}

func listLive(n int, file string) shell.Recording {
	return shell.Recording{Name: file, URL: livestatus.Address(n, file), Live: true}
}

// welcomeFiles starts reading each file that is new, and opens those whose headers have come.
func (m *Model) welcomeFiles() {
	if m.awaitsEngine() && len(m.engines) > 0 {
		m.Config.Recordings = nil
		for n, engine := range m.engines {
			m.Config.Recordings = append(m.Config.Recordings, listLive(n, engine.File))
		}
		m.Navigate(m.fragment, m.state)
	}
	if len(m.feeds) == 0 || m.opening != nil {
		return
	}
	for _, listed := range m.Config.Recordings {
		m.named[listed.Name] = true
	}
	for n, engine := range m.engines {
		if !m.named[engine.File] {
			listed := listLive(n, engine.File)
			a := arrival{listed, m.pageFile("", n, listed)}
			m.named[engine.File], m.arrivals = true, append(m.arrivals, a)
			m.Library.Start(a.recording)
		}
	}
	m.arrivals = slices.DeleteFunc(m.arrivals, m.admit)
}

// admit reports whether it has dealt with a new file.
func (m *Model) admit(a arrival) bool {
	r := a.recording
	if r.Player == nil {
		if r.Err != nil {
			m.Problem = "A file of the run is not shown. " + r.Err.Error()
		}
		return r.Err != nil
	}
	h := r.Header()
	var earlier *library.Recording // the engine's latest file so far
	alone := true
	for _, open := range m.Recordings {
		switch {
		case m.feeds[open] == nil:
		case open.Header().Rank != h.Rank:
			alone = false
		case earlier == nil || fleet.Restart(open.Header()) > fleet.Restart(earlier.Header()):
			earlier = open
		}
	}
	switch {
	case earlier == nil || (!alone && h.Replica != nil):
		m.join(a, earlier != nil)
	case fleet.Restart(h) < fleet.Restart(earlier.Header()):
		m.replaced = append(m.replaced, a.listed.Name)
	default:
		m.succeed(earlier, a)
	}
	return true
}

// join adds a file to the run on screen.
func (m *Model) join(a arrival, restarted bool) {
	r, wasAlone := a.recording, len(m.Recordings) == 1
	r.Ref = pageRef + strconv.Itoa(len(m.Config.Recordings))
	m.Config.Recordings = append(m.Config.Recordings, a.listed)
	m.setOpen(append(slices.Clone(m.Recordings), r))
	m.feeds[r] = &feed{file: a.listed.Name}
	if wasAlone && m.Following && m.View.Mode == view.Workbench && r.Run.OfReplicas() {
		m.View.Mode = view.Fleet
	}
	m.Reseek()
	if !restarted {
		m.Notice = fleet.Name(r.Header()) + " has joined the run."
	} else if r.Run != nil && r.Run.FileAt(r.Run.EngineOf(r), math.Inf(1)) == r {
		m.Notice = fleet.Name(r.Header()) + wordRestart(a.listed.Name)
	}
	for _, file := range m.replaced { // the run's figures need them
		delete(m.named, file)
	}
	m.replaced = nil
}

// succeed has a file take the place of its engine's earlier one, as soon as the page wants more than that has.
func (m *Model) succeed(r *library.Recording, a arrival) {
	f := m.feeds[r]
	r.Live = true // its End may have come first
	if f.over && f.followed {
		m.Follow()
	}
	if n := slices.IndexFunc(m.Config.Recordings, func(listed shell.Recording) bool { return listed.Name == f.file }); n >= 0 {
		m.Config.Recordings = slices.Clone(m.Config.Recordings)
		m.Config.Recordings[n] = a.listed
	}
	a.recording.Ref, m.replaced = r.Ref, append(m.replaced, f.file)
	*f = feed{file: a.listed.Name, restarted: true, next: a.recording}
	m.Notice = "The engine" + wordRestart(f.file)
}

func wordRestart(file string) string {
	return " restarted with other settings, and is now recorded to " + file + "."
}
