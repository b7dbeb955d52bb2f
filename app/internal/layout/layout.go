// Package layout holds how the user has arranged the workbench's panels. It is remembered by the browser, and is no
// part of a link.
package layout

import (
	"maps"
	"math"
	"slices"
)

// Divider lies between two panels, and sets the size of one of them as a share of the row or column that holds both.
type Divider struct {
	Name        string // of the panel that it sizes
	Vertical    bool   // it stands between a left and a right panel
	SizesFirst  bool   // that panel is the left or upper one
	Usual       float64
	Least, Most float64
}

// Dividers lists the workbench's dividers. The usual sizes are for a window of 1366 × 650.
var Dividers = []Divider{
	{Name: "detail", Vertical: true, Usual: 0.285, Least: 0.15, Most: 0.6},
	{Name: "timeline", SizesFirst: true, Usual: 0.16, Least: 0.13, Most: 0.45},
	{Name: "scheduler", Vertical: true, Usual: 0.335, Least: 0.18, Most: 0.7},
	{Name: "requests", Usual: 0.34, Least: 0.15, Most: 0.7},
}

// Find returns the divider that sizes a panel, or the zero Divider.
func Find(name string) Divider {
	if i := slices.IndexFunc(Dividers, func(d Divider) bool { return d.Name == name }); i >= 0 {
		return Dividers[i]
	}
	return Divider{}
}

// Layout is the user's arrangement. The zero value is the usual one.
type Layout struct {
	Shares    map[string]float64 `json:"shares,omitempty"` // by Divider.Name
	Collapsed []string           `json:"collapsed,omitempty"`
	// Filling is the panel that fills the window. It is not remembered: a link would open on one panel for no clear reason.
	Filling string `json:"-"`
}

// Share returns the size that a divider gives its panel.
func (l *Layout) Share(d Divider) float64 {
	if share, set := l.Shares[d.Name]; set {
		return min(max(share, d.Least), d.Most)
	}
	return d.Usual
}

// Resize sets the size that a divider gives its panel, within its limits.
func (l *Layout) Resize(d Divider, share float64) {
	shares := map[string]float64{}
	maps.Copy(shares, l.Shares)
	shares[d.Name] = math.Round(min(max(share, d.Least), d.Most)*1000) / 1000
	l.Shares = shares
}

// IsCollapsed reports whether a panel shows only its title.
func (l *Layout) IsCollapsed(panel string) bool { return slices.Contains(l.Collapsed, panel) }

// SetCollapsed collapses a panel, or opens it again.
func (l *Layout) SetCollapsed(panel string, collapsed bool) {
	l.Collapsed = slices.DeleteFunc(slices.Clone(l.Collapsed), func(name string) bool { return name == panel })
	if collapsed {
		l.Collapsed, l.Filling = append(l.Collapsed, panel), ""
	}
}

// Reveal makes sure that a panel can be seen.
func (l *Layout) Reveal(panel string) {
	l.SetCollapsed(panel, false)
	if l.Filling != panel {
		l.Filling = ""
	}
}
