package playback

import (
	"slices"

	"github.com/kvreel/kvreel/app/view"
)

// This file tells what in a view is the user's own choice from what a cue has set.

// CopyCueFields copies, of the parameters that a cue can set, those that chosen accepts.
func CopyCueFields(to *view.View, from view.View, chosen func(name string) bool) {
	names := slices.DeleteFunc(append(slices.Clone(cueFields), "req"), func(name string) bool { return !chosen(name) })
	if len(names) == 0 {
		return
	}
	order, left := to.Order, to.Left
	to.Apply(from.Encode(*to, names...))
	// A zoom in a query implies an order, and a query cannot hold an infinite time.
	if chosen("order") {
		order = from.Order
	}
	if chosen("left") {
		left = from.Left
	}
	to.Order, to.Left = order, left
}

// OwnView returns the view without what the present cue has set in it, but for the panels, and without the cues' editor.
func (p *Playback) OwnView() view.View {
	v := p.View
	if v.Tab == CuesTab {
		v.Tab = view.Default().Tab
	}
	if i := p.CueIndex(); i >= 0 {
		cued := ViewOf(&p.Current().Cues[i])
		CopyCueFields(&v, view.Default(), func(name string) bool {
			return name != "panels" && (p.View.Encode(cued, name) == "" || name == "spot")
		})
	}
	return v
}

// ViewUnderFirstCue returns OwnView without what the first cue would set, for a page that opens on that cue. There must
// be one.
func (p *Playback) ViewUnderFirstCue() view.View {
	v, first := p.OwnView(), ViewOf(&p.Current().Cues[0])
	CopyCueFields(&v, view.Default(), func(name string) bool {
		return first.Encode(view.Default(), name) != "" || slices.Contains([]string{"picture", "spot", "hide", "chart", "try"}, name)
	})
	return v
}
