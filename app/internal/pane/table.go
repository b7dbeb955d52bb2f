package pane

import (
	"github.com/kvreel/kvreel/app/internal/action"
	"github.com/kvreel/kvreel/app/paint"
)

// BlockTable is the selected request's block tables.
type BlockTable struct{ Base }

// Paint implements Pane.
func (t *BlockTable) Paint(c *Context, s Canvas) {
	s.Clear()
	t.Targets = nil
	if r := c.Recording.State().Request(c.View.Req); r != nil {
		t.Targets = paint.Table(s, t.Area, c.Frame(), r)
	}
}

// Click implements Pane. Beside the blocks it keeps the request, whose panel this is in.
func (t *BlockTable) Click(c *Context, g *Gesture) {
	if t.Targets.At(g.Start) == nil {
		c.Do(action.SelectRequest(c.View.Req))
		return
	}
	t.Base.Click(c, g)
}

// GroupTable is the selected request's block table in one of several cache groups.
type GroupTable struct {
	BlockTable
	Group int
}

// Paint implements Pane.
func (t *GroupTable) Paint(c *Context, s Canvas) {
	s.Clear()
	t.Targets = nil
	if r := c.Recording.State().Request(c.View.Req); r != nil && t.Group < len(r.Tables) {
		t.Targets = paint.GroupTable(s, t.Area, c.Frame(), r, t.Group)
	}
}
