// Package view holds all that decides what the viewer shows of a recording. It round-trips through a URL.
package view

import (
	"math"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/kvreel/kvreel/app/internal/slide"
	"github.com/kvreel/kvreel/recorder/event"
)

// None is the value of Step and Block when there is none.
const None = -1

// Limits of the playback speed and the pool's zoom.
const (
	MinSpeed = 0.05
	MaxSpeed = 100
	MaxZoom  = 2000
)

// The modes.
const (
	Workbench  = "workbench"
	Stage      = "stage"
	Tour       = "tour"
	Playground = "playground"
	Compare    = "compare"
	Gallery    = "gallery"
	Fleet      = "fleet"
)

// Panels lists the workbench's panels.
var Panels = []string{"timeline", "pool", "scheduler", "detail", "requests", "log"}

// View is the viewer's state. docs/guides/viewer.md lists its URL parameters.
type View struct {
	Mode  string
	Scene string // the gallery's recording that is open, if it is one
	// Choice is the value of that scene's control; "" for the usual one.
	Choice string
	Recap  bool // the tour's last page takes the place of the picture
	File   int  // which of the open recordings is shown
	A, B   int  // which of them are compared

	Time     float64 // on the recording's clock; -Inf for its start
	Step     int     // if not None, it overrides Time
	Playing  bool
	Speed    float64
	SkipIdle bool
	Loop     bool
	From, To float64 // the selected time range, if From < To

	Req   int // the selected request's handle, or 0
	Block int
	// OtherReq, if Req is 0, is a selected request of another file of the run: the one at place Other among those open.
	Other, OtherReq int

	Colour     string  // of the pool: state, request, age or reuse
	Order      string  // of the pool: auto, owner, id or eviction
	Zoom, X, Y float64 // of the pool; X and Y are the centre, as shares of its width and height
	Span       float64 // seconds across the timeline, lanes and charts; 0 for the whole recording
	Left       float64 // the time at their left edge; -Inf for a stretch around Time
	Tab        string  // of the bottom panel; a name that it lacks shows its first
	Sort       string  // of the table; a leading - turns it round
	Search     string
	By         string // the property that the breakdown goes by; one in which the requests do not differ shows the first in which they do

	Picture string // on the stage; "" for the usual one for the pool's size
	Spot    string // the parts of that picture to spotlight, between commas
	Hide    string // the parts of it to leave out, between commas
	Chart   string // the series that the picture "chart" shows
	Try     string // the settings that the picture "change" tries, as name=value between commas

	Panels string // those shown, between commas; "" for all
	Embed  bool
	Theme  string // light, dark, or "" for the system's
}

// Default returns the view of an empty URL.
func Default() View {
	return View{
		Mode: Workbench, B: 1, Time: math.Inf(-1), Step: None, Speed: 1, SkipIdle: true, Block: None,
		Colour: "state", Order: "auto", Zoom: 1, X: 0.5, Y: 0.5, Left: math.Inf(-1), Tab: "lanes",
	}
}

// parameter ties a URL parameter to a field. set ignores a value that makes no sense, so that a damaged link still opens.
type parameter struct {
	name string
	get  func() string
	set  func(string)
}

func (v *View) parameters() []parameter {
	const far = event.MaxTimeSeconds
	return []parameter{
		text("mode", &v.Mode, Workbench, Stage, Tour, Playground, Compare, Gallery, Fleet),
		text("scene", &v.Scene),
		text("choice", &v.Choice),
		flag("recap", &v.Recap),
		whole("file", &v.File, 0),
		whole("a", &v.A, 0),
		whole("b", &v.B, 0),
		number("t", &v.Time, -far, far),
		whole("step", &v.Step, None),
		flag("autoplay", &v.Playing),
		number("speed", &v.Speed, MinSpeed, MaxSpeed),
		flag("skip", &v.SkipIdle),
		flag("loop", &v.Loop),
		number("from", &v.From, -far, far),
		number("to", &v.To, -far, far),
		whole("req", &v.Req, 0),
		whole("other", &v.Other, 0),
		whole("other_req", &v.OtherReq, 0),
		whole("block", &v.Block, None),
		text("colour", &v.Colour, "state", "request", "age", "reuse"),
		text("order", &v.Order, "auto", "owner", "id", "eviction"),
		number("zoom", &v.Zoom, 1, MaxZoom),
		number("x", &v.X, 0, 1),
		number("y", &v.Y, 0, 1),
		number("span", &v.Span, 0, far),
		number("left", &v.Left, -far, far),
		text("tab", &v.Tab),
		text("sort", &v.Sort),
		text("q", &v.Search),
		text("by", &v.By, "", "lora", "salt", "priority"),
		text("picture", &v.Picture, "", slide.Blocks, slide.Pool, slide.Time, slide.Chart, slide.Change, slide.Attention, slide.Slabs,
			slide.Groups, slide.Drafts, slide.Tier, slide.Fleet),
		text("spot", &v.Spot),
		text("hide", &v.Hide),
		text("chart", &v.Chart),
		text("try", &v.Try),
		text("panels", &v.Panels),
		flag("embed", &v.Embed),
		text("theme", &v.Theme, "", "light", "dark"),
	}
}

// poolPlace names the parameters that pick a part of the pool's picture. Released links have them without an order, and
// mean block order, so Encode spells out "auto" beside them.
var poolPlace = []string{"zoom", "x", "y"}

// Apply sets the fields that a query string names, and returns the names that it has.
func (v *View) Apply(query string) url.Values {
	values, _ := url.ParseQuery(strings.TrimLeft(query, "#?")) // it returns the pairs that are well formed
	if values.Has("t") {
		v.Step = None
	}
	if v.Order == "auto" && slices.ContainsFunc(poolPlace, values.Has) {
		v.Order = "id" // unless the query names an order
	}
	for _, p := range v.parameters() {
		if values.Has(p.name) {
			p.set(values.Get(p.name))
		}
	}
	return values
}

// Encode returns, as a query string, the fields that differ from base. With names, it looks only at those.
func (v View) Encode(base View, names ...string) string {
	var pairs []string
	if v.Order == "auto" && (v.Zoom != base.Zoom || v.X != base.X || v.Y != base.Y) {
		base.Order = "id"
	}
	usual := base.parameters()
	for i, p := range v.parameters() {
		if value := p.get(); value != usual[i].get() && (len(names) == 0 || slices.Contains(names, p.name)) {
			pairs = append(pairs, p.name+"="+strings.ReplaceAll(url.QueryEscape(value), "%2C", ","))
		}
	}
	return strings.Join(pairs, "&")
}

// Shows reports whether a panel of the workbench is shown. A list that names none shows all.
func (v *View) Shows(panel string) bool {
	chosen := strings.Split(v.Panels, ",")
	return slices.Contains(chosen, panel) || !slices.ContainsFunc(chosen, func(p string) bool { return slices.Contains(Panels, p) })
}

// HasRange reports whether a time range is selected.
func (v *View) HasRange() bool { return v.From < v.To }

// OnStage reports whether the mode is one of those that draw the stage.
func (v *View) OnStage() bool { return v.Mode == Stage || v.Mode == Tour || v.Mode == Playground }

func text(name string, field *string, allowed ...string) parameter {
	return parameter{name, func() string { return *field }, func(value string) {
		if len(allowed) == 0 || slices.Contains(allowed, value) {
			*field = value
		}
	}}
}

func whole(name string, field *int, least int) parameter {
	return parameter{name, func() string { return strconv.Itoa(*field) }, func(value string) {
		if n, err := strconv.Atoi(value); err == nil && n >= least {
			*field = n
		}
	}}
}

func number(name string, field *float64, least, most float64) parameter {
	return parameter{name, func() string { return strconv.FormatFloat(*field, 'f', -1, 64) }, func(value string) {
		if n, err := strconv.ParseFloat(value, 64); err == nil && !math.IsNaN(n) {
			*field = min(max(n, least), most)
		}
	}}
}

func flag(name string, field *bool) parameter {
	get := func() string {
		if *field {
			return "1"
		}
		return "0"
	}
	return parameter{name, get, func(value string) { *field = value != "0" && value != "false" }}
}
