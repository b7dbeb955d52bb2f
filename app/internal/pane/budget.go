package pane

import "github.com/kvreel/kvreel/app/paint"

// Budget is the step's tokens, by request.
type Budget struct {
	Base
	Details Details
}

// Update implements Pane.
func (b *Budget) Update(c *Context) { b.Details.UpdatePhases(c) }

// Paint implements Pane.
func (b *Budget) Paint(c *Context, s Canvas) {
	s.Clear()
	b.Targets = paint.Budget(s, b.Area, b.Details.Frame(c))
}
