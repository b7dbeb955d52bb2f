package pane

import "github.com/kvreel/kvreel/app/paint"

// Budget is the step's tokens, by request.
type Budget struct{ Base }

// Paint implements Pane.
func (b *Budget) Paint(c *Context, s Canvas) {
	s.Clear()
	b.Targets = paint.Budget(s, b.Area, c.Frame())
}
