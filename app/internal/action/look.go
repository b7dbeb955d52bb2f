package action

import (
	"slices"
	"strings"

	"github.com/kvreel/kvreel/app/internal/model"
	"github.com/kvreel/kvreel/app/view"
)

// This file has the actions that change how something is shown.

// ColourPool sets what the colours of the pool mean.
type ColourPool struct{ By string }

// Do implements Action.
func (a ColourPool) Do(m *model.Model) { m.View.Colour = a.By }

// OrderPool sets how the pool is arranged.
type OrderPool struct{ By string }

// Do implements Action.
func (a OrderPool) Do(m *model.Model) { m.View.Order = a.By }

// MovePool sets the pool's zoom and centre.
type MovePool struct{ Zoom, X, Y float64 }

// Do implements Action.
func (a MovePool) Do(m *model.Model) { m.View.Zoom, m.View.X, m.View.Y = a.Zoom, a.X, a.Y }

// PointAt puts the cursor that the timeline, the lanes and the charts share at a time, or with nil takes it away.
type PointAt struct{ Time *float64 }

// Do implements Action.
func (a PointAt) Do(m *model.Model) { m.Cursor = a.Time }

// ShowTab shows one of the tabs under the pool.
type ShowTab struct{ Name string }

// Do implements Action.
func (a ShowTab) Do(m *model.Model) { m.View.Tab = a.Name }

// Unfold opens or closes one of the inspector's folds. It stays so while the selection changes.
type Unfold struct {
	Name string
	Open bool
}

// Do implements Action.
func (a Unfold) Do(m *model.Model) { m.Unfolded[a.Name] = a.Open }

// SortTable shows the request table in an order.
type SortTable struct {
	By string // a column's key; a leading - turns it round
}

// Do implements Action.
func (a SortTable) Do(m *model.Model) {
	m.View.Tab, m.View.Sort = "table", a.By
	m.Layout.Reveal("requests")
}

// Search filters the request table.
type Search struct{ Text string }

// Do implements Action.
func (a Search) Do(m *model.Model) { m.View.Search = a.Text }

// WithText implements Input.
func (Search) WithText(text string) Action { return Search{text} }

// BreakDown chooses the property that the breakdown goes by.
type BreakDown struct{ By string }

// Do implements Action.
func (a BreakDown) Do(m *model.Model) { m.View.By = a.By }

// ListRequests shows what a search finds in the request table, in a jump that can be retraced.
type ListRequests struct{ Search string }

// Do implements Action.
func (a ListRequests) Do(m *model.Model) {
	m.Jump("", func() { m.View.Tab, m.View.Search = "table", a.Search })
}

// TurnTable shows a page of the request table, counted from 0.
type TurnTable struct{ Page int }

// Do implements Action.
func (a TurnTable) Do(m *model.Model) { m.TurnTableTo(a.Page) }

// TogglePanel puts a panel into the view or leaves it out, for a link, an embed or a cue.
type TogglePanel struct{ Name string }

// Do implements Action.
func (a TogglePanel) Do(m *model.Model) { togglePanel(&m.View, a.Name) }

func togglePanel(v *view.View, panel string) {
	shown := slices.DeleteFunc(slices.Clone(view.Panels), func(name string) bool { return model.HasPanel(v, name) == (name == panel) })
	v.Panels = strings.Join(shown, ",")
	if len(shown) == len(view.Panels)-1 && !slices.Contains(shown, model.EventsPanel) {
		v.Panels = ""
	}
}

// ScrollList notes which part of a long list is in sight.
type ScrollList struct {
	ID       string
	Viewport model.Viewport
}

// Do implements Action.
func (a ScrollList) Do(m *model.Model) { m.Lists[a.ID] = a.Viewport }
