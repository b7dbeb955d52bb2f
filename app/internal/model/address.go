package model

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math"
	"net/url"
	"slices"
	"strings"

	"github.com/kvreel/kvreel/app/internal/library"
	"github.com/kvreel/kvreel/app/view"
)

// openParameter lists the open recordings by ref, where they are neither the page's own nor one scene of the gallery.
const openParameter = "open"

// longestTrail bounds the state that each entry of the browser's history holds.
const longestTrail = 12

// address is what has been written to the browser's current entry.
type address struct {
	fragment, state string
	awaited         *awaited // nil unless the address names files from disk that the user has yet to open again
}

type awaited struct {
	fragment, state string
	refs            []string
}

// Place is somewhere that a jump led.
type Place struct {
	Mode  string  `json:"mode"`
	File  int     `json:"file,omitempty"`
	Req   int     `json:"req,omitempty"`
	Block int     `json:"block"`
	Time  float64 `json:"time"`
	Via   string  `json:"via,omitempty"` // the title of the finding that was followed
}

// baseView returns the view of an address with no fragment, and the parameters that the page and its query string name.
func (m *Model) baseView(fragment string) (view.View, url.Values) {
	v, named := view.Default(), url.Values{}
	for _, query := range []string{m.Config.View, m.search, fragment} {
		for name, values := range v.Apply(query) {
			named[name] = values
		}
	}
	return v, named
}

// Fragment returns the part of an address, after its #, that opens these recordings with a view. It opens paused.
func (m *Model) Fragment(v view.View) string {
	if m.InGallery() {
		return "mode=" + view.Gallery
	}
	if m.InSaves() && len(m.homeRefs()) == 0 {
		return ""
	}
	base, named := m.baseView("")
	v.Playing = base.Playing
	if v.Mode == view.Playground && m.InPlayground() {
		return m.playgroundFragment(v.Encode(base))
	}
	var pairs []string
	if v.Mode == base.Mode && !named.Has("mode") && m.usualMode(m.Recordings, v.Scene) != v.Mode {
		pairs = append(pairs, "mode="+v.Mode)
	}
	if save := m.openSaveName(); save != "" {
		pairs = append(pairs, saveParameter+"="+url.QueryEscape(save))
	} else if refs := refsOf(m.Recordings); v.Scene == "" && !slices.Equal(refs, m.homeRefs()) {
		readable := strings.NewReplacer("%3A", ":", "%40", "@")
		for _, ref := range shortenRefs(refs) {
			pairs = append(pairs, openParameter+"="+readable.Replace(url.QueryEscape(ref)))
		}
		if len(refs) == 0 {
			return openParameter + "="
		}
	}
	return strings.Trim(strings.Join(append(pairs, v.Encode(base)), "&"), "&")
}

// usualMode returns the mode in which recordings open if the address names none.
func (m *Model) usualMode(recordings []*library.Recording, scene string) string {
	switch {
	case library.OneRun(recordings) && recordings[0].Run.OfReplicas():
		return view.Fleet
	case len(recordings) > 1:
		return view.Compare
	case len(recordings) == 1 && scene == "" && recordings[0].Ref == defaultRef && m.Config.TourRun != "" && m.Config.TourRun == recordings[0].Header().RunID:
		return view.Tour // the public site's own file leads to the tour
	}
	return view.Workbench
}

// entry returns the fragment and the state that name what is on screen.
func (m *Model) entry() (fragment, state string) {
	v := m.View
	if m.Following { // so that a reload follows too
		v.Time, v.Step = math.Inf(-1), view.None
	}
	if !m.InIntro() {
		fragment = m.Fragment(v)
	}
	text, _ := json.Marshal(m.Trail) // it holds no value that JSON lacks
	return fragment, string(text)
}

func (m *Model) place(via string) Place {
	v := &m.View
	place := Place{Mode: v.Mode, File: v.File, Req: v.Req, Block: v.Block, Via: via}
	if !math.IsInf(v.Time, 0) {
		place.Time = v.Time
	}
	return place
}

// Places returns the trail, whose last place is the present one even if no jump led there. It is never empty.
func (m *Model) Places() []Place {
	now := m.place("")
	if len(m.Trail) == 0 {
		return []Place{now}
	}
	before, last := m.Trail[:len(m.Trail)-1], m.Trail[len(m.Trail)-1]
	if now.Req == last.Req && now.Block == last.Block && now.Mode == last.Mode && now.File == last.File {
		return m.Trail
	}
	return append(slices.Clone(before), now)
}

// WriteAddress makes the browser's current entry name what is on screen. Browsers limit how often that may happen, so
// the host calls it a few times a second at most.
func (m *Model) WriteAddress() {
	if m.View.Embed || m.Filming != nil || m.Arriving() || len(m.Trail) == 0 {
		return
	}
	m.Trail = m.Places()
	if fragment, state := m.entry(); fragment != m.fragment || state != m.state {
		m.fragment, m.state = fragment, state
		m.Host.Replace(fragment, state)
	}
}

// Jump makes a change that the trail and the browser's Back can undo. via names the finding that it follows, or is "".
func (m *Model) Jump(via string, change func()) {
	if m.Arriving() && !m.awaitsRerun() {
		m.abandon("") // the user would rather go on here than wait for where Back leads
	}
	m.WriteAddress()
	before, _ := m.entry()
	change()
	if after, _ := m.entry(); after != before {
		m.pushEntry(m.Trail[max(len(m.Trail)-longestTrail+1, 0):], via)
	}
}

func (m *Model) pushEntry(trail []Place, via string) {
	if m.View.Embed { // a frame's entries would fill its host's history
		m.Trail = []Place{m.place(via)}
		return
	}
	m.Trail = append(slices.Clone(trail), m.place(via))
	m.fragment, m.state = m.entry()
	m.Host.Push(m.fragment, m.state)
}

// Navigate shows what an entry of the browser's history names: on arrival, after Back or Forward, or after the user has
// changed the address, which leaves the state empty.
func (m *Model) Navigate(fragment, state string) {
	m.fragment, m.state, m.awaited = strings.TrimPrefix(fragment, "#"), state, nil
	v, named := m.baseView(fragment)
	m.Addressed = named
	var trail []Place
	written := json.Unmarshal([]byte(state), &trail) == nil && len(trail) > 0
	if written && len(m.Trail) > 0 { // going back does not undo a change of theme
		v.Theme = m.View.Theme
	}
	m.View.Theme, m.View.Embed = cmp.Or(v.Theme, m.View.Theme), v.Embed || m.View.Embed
	m.ShowDialog("")

	refs := m.namedRefs(&v, named)
	edited := !written && len(m.Recordings) > 0 && !named.Has(openParameter) && m.makeSceneRef(v.Scene, v.Choice) == m.makeSceneRef(m.View.Scene, m.View.Choice) &&
		(v.Mode == view.Playground) == (m.View.Mode == view.Playground) && !named.Has(sentParameter) && !named.Has(poolParameter) && !m.namesGallery(&v) &&
		!named.Has(saveParameter)
	if edited { // a fragment typed by hand is about what is open, even if no link could open that
		refs = refsOf(m.Recordings)
	} else if !named.Has("autoplay") {
		v.Playing = !named.Has("t") && !named.Has("step") && !m.View.Embed && !m.ReducedMotion
	}
	recordings, err := m.resolve(refs)
	if err != nil {
		m.Problem, m.awaited = err.Error()+".", &awaited{fragment, state, refs}
		return
	}
	if v.Mode == view.Playground && !edited {
		m.arriveInPlayground(&v, named)
	}
	keepsFleet := edited && m.usualMode(recordings, v.Scene) == view.Fleet
	o := &opening{recordings: recordings, view: v, named: named, trail: trail, anyMode: (!edited || keepsFleet) && !named.Has("mode")}
	if slices.Equal(refs, m.homeRefs()) && len(m.Config.Recordings) > 0 && !named.Has("session") {
		o.missing = func() { m.openRefs([]string{defaultRef}, &opening{view: v, named: named, anyMode: o.anyMode}) }
	}
	if !edited && slices.Equal(refs, m.homeRefs()) {
		m.awaitFirstCue(o, named)
	}
	m.open(o)
	if v.Scene != "" && len(m.Config.Gallery) == 0 && new(view.View).Apply(fragment).Has("scene") {
		m.Notice = fmt.Sprintf("The address names the scene %.60q, but this site has no scenes. This is its own recording.", v.Scene)
	}
}

// namedRefs returns what an address asks to have open.
func (m *Model) namedRefs(v *view.View, named url.Values) []string {
	switch {
	case m.namesGallery(v):
		return nil
	case v.Mode == view.Playground:
		return []string{scriptRefIn(m.fragment)}
	case named.Has(openParameter):
		return completeRefs(slices.DeleteFunc(named[openParameter], func(ref string) bool { return ref == "" }))
	case named.Has(saveParameter):
		return m.saveRefs(named.Get(saveParameter))
	case v.Scene != "" && (m.Exhibit(v.Scene) != nil || len(m.Config.Gallery) > 0):
		return m.sceneRefs(v.Scene, v.Choice)
	}
	return m.homeRefs()
}

// CameFrom reports whether the trail passes through a mode.
func (m *Model) CameFrom(mode string) bool {
	return slices.ContainsFunc(m.Trail, func(p Place) bool { return p.Mode == mode })
}

// Arriving reports whether the address names something that is not on screen yet, as it does just after Back.
func (m *Model) Arriving() bool { return m.awaitsPicture() && !m.opening.jump }
