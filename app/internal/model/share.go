package model

import (
	"cmp"
	"math"
	"net/netip"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/kvreel/kvreel/app/internal/library"
	"github.com/kvreel/kvreel/app/internal/playback"
	"github.com/kvreel/kvreel/app/shell"
	"github.com/kvreel/kvreel/app/view"
	"github.com/kvreel/kvreel/app/work"
	"github.com/kvreel/kvreel/internal/fleet"
)

// Sharing is what has been chosen in the Share dialog.
type Sharing struct {
	Redact       bool // saved copies leave out text and ids
	DropCues     bool // and then the cues and the title too
	PreviewEmbed bool // in place of the picture
	EmbedSize    int  // a place in EmbedSizes
	Wanted       Shot // it is made as soon as its data has come, unless the dialog is closed first
}

// Shot is a kind of saved picture.
type Shot int

// The kinds.
const (
	NoShot Shot = iota
	StillShot
	ClipShot
)

// EmbedSizes lists the widths and heights that an embed is offered in. The style sheet scales the preview of each.
var EmbedSizes = [][2]int{{960, 540}, {640, 400}, {360, 400}}

// SavesCues reports whether a saved copy has the cues and the title.
func (m *Model) SavesCues() bool { return !m.Redact || !m.DropCues }

// ExportArgs says how a saved copy differs from the current recording's file, or from those of its run of replicas.
func (m *Model) ExportArgs() work.ExportArgs {
	r := m.Current()
	cues := r.CuesByFile()
	return work.ExportArgs{Cues: cues[0], LaterCues: cues[1:], Title: r.OwnTitle, Redact: m.Redact, DropCues: m.DropCues}
}

// SavedStem returns the name, without an extension, of what is saved of the current recording or its run of replicas.
func (m *Model) SavedStem() string {
	if run := m.Run(); run.OfReplicas() {
		return cmp.Or(m.openSaveName(), run.Stem(), "run")
	}
	return m.Current().Stem()
}

// PictureStem is SavedStem for a picture or a clip, which may be of one replica.
func (m *Model) PictureStem() string {
	if m.ShowsFleet() {
		return m.SavedStem()
	}
	return m.Current().Stem()
}

// savedFiles names the copies. A file may be named after a model or a customer, so redacted ones get new names.
func (m *Model) savedFiles() (saved []shell.Recording) {
	files := m.Current().Whole()
	for _, r := range files {
		name := r.Stem()
		clashes := slices.ContainsFunc(files, func(other *library.Recording) bool { return other != r && other.Stem() == name })
		if m.Redact {
			name = "recording"
		}
		if h := r.Header(); clashes || (m.Redact && len(files) > 1) {
			name += ".rank" + strconv.Itoa(h.Rank)
			if n := fleet.Restart(h); n > 0 {
				name += ".restart" + strconv.Itoa(n)
			}
		}
		saved = append(saved, shell.Recording{Name: name + ".jsonl.zst"})
	}
	return saved
}

// SavedPage returns the configuration of a single file that holds the current recording, or its run of replicas. It
// opens paused, with the view that is on screen: on the first cue, or with no cues at this moment.
func (m *Model) SavedPage() shell.Config {
	r, v := m.Current(), m.View
	config := shell.Config{Recordings: m.savedFiles()}
	if len(r.Cues) > 0 && m.SavesCues() {
		config.Cues, v = len(r.Cues), m.ViewUnderFirstCue()
		v.Time, v.Step = math.Inf(-1), view.None
	}
	if v.OnStage() {
		v.Mode = view.Stage
	}
	if m.Redact { // a search may be a part of an id
		v.Search = ""
	}
	v.Scene, v.Choice, v.Recap, v.File, v.A, v.B = "", "", false, slices.Index(r.Whole(), r), 0, 1
	if of, _ := m.Selected(); v.OtherReq != 0 && slices.Contains(r.Whole(), of) {
		v.Other = slices.Index(r.Whole(), of)
	} else {
		v.Other, v.OtherReq = 0, 0
	}
	usual := view.Default()
	if len(config.Recordings) > 1 {
		usual.Mode = view.Fleet
	} else if v.Mode == view.Fleet {
		v.Mode = view.Workbench
	}
	v.Playing, v.Loop, v.Theme = false, false, cmp.Or(v.Theme, m.ChosenTheme)
	config.View = v.Encode(usual)
	return config
}

// EmbedFragment returns the fragment of an embed that plays what is on screen in a loop.
func (m *Model) EmbedFragment() string {
	v := m.View
	if !m.Comparing() && !m.Current().CuesEdited { // the embed has the same cues, and what its address names would overrule them
		v = m.OwnView()
	}
	v.Embed, v.Loop, v.Recap, v.Time, v.Step = true, true, false, math.Inf(-1), view.None
	if v.Mode == view.Tour {
		v.Mode = view.Stage
	}
	return m.Link(v) + "&autoplay=1"
}

// OnlyOpensHere reports whether the page's address is a file's, or one that leads every machine to itself.
func (m *Model) OnlyOpensHere() bool {
	u, err := url.Parse(m.Host.PageAddress())
	if err != nil {
		return false
	}
	ip, _ := netip.ParseAddr(u.Hostname()) // a name gives the zero Addr, which is neither
	return u.Scheme == "file" || strings.HasSuffix("."+u.Hostname(), ".localhost") || ip.IsLoopback() || ip.IsUnspecified()
}

// awaitFirstCue has a page that holds a talk open paused on its first cue, unless the address names a moment or plays.
// What else the address or the page names overrules the cue.
func (m *Model) awaitFirstCue(o *opening, named url.Values) {
	if m.Config.Cues == 0 || named.Has("t") || named.Has("step") || (named.Has("autoplay") && o.view.Playing) {
		return
	}
	o.view.Playing = false
	o.advanced = func() {
		r := m.Current()
		if len(r.Cues) < m.Config.Cues && !r.AllRead() { // any of those to come may be the talk's first
			return
		}
		o.advanced = nil
		movedOn := m.View.Playing || (m.View.Time > m.Whole().From && m.Chosen() != 0)
		if len(r.Cues) > 0 && !movedOn {
			m.GoToCue(0)
			playback.CopyCueFields(&m.View, o.view, named.Has)
		}
	}
}
