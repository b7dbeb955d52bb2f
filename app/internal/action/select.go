package action

import (
	"github.com/kvreel/kvreel/app/internal/library"
	"github.com/kvreel/kvreel/app/internal/model"
	"github.com/kvreel/kvreel/app/view"
	"github.com/kvreel/kvreel/recorder/analysis"
)

func setSelection(m *model.Model, req, block int) {
	m.View.Req, m.View.Block, m.View.Other, m.View.OtherReq = req, block, 0, 0
	m.Layout.SetCollapsed(model.Inspector, false)
}

// Select selects a request, a block, both or neither, in a jump that can be retraced.
type Select struct {
	Req   int // 0 for none
	Block int // view.None for none
}

// Do implements Action.
func (a Select) Do(m *model.Model) { m.Jump("", func() { setSelection(m, a.Req, a.Block) }) }

// SelectRequest returns the action of selecting one request, or with 0 nothing.
func SelectRequest(req int) Select { return Select{Req: req, Block: view.None} }

// SelectIn goes from a comparison to the workbench of one of its recordings, and selects something there.
type SelectIn struct {
	File int
	Select
}

// Do implements Action.
func (a SelectIn) Do(m *model.Model) {
	m.Jump("", func() {
		m.ShowFile(a.File)
		setSelection(m, a.Req, a.Block)
	})
}

// PickBlock moves the selection to another block. It is no jump, since a held key picks many.
type PickBlock struct{ Block int }

// Do implements Action.
func (a PickBlock) Do(m *model.Model) { m.View.Block = a.Block }

// Go follows one of the analysis's links and pauses there, in a jump that can be retraced.
type Go struct {
	Link analysis.Link
	Via  string `json:",omitempty"` // the title of the finding that it belongs to, for the trail
	In   string `json:",omitempty"` // the ref of the run's file that it leads into, if that may not be the current one
}

// Do implements Action.
func (a Go) Do(m *model.Model) {
	m.Jump(a.Via, func() {
		m.Pause()
		if file := library.Index(m.Recordings, a.In); file >= 0 && m.Recordings[file] != m.Current() {
			if a.Link.Req != 0 { // or the fleet would go back to the file of the request that is selected now
				m.SelectIn(m.Recordings[file], a.Link.Req)
			}
			m.ShowInRun(m.View.Mode, m.Recordings[file])
		}
		if a.Link.Block != nil && m.View.Mode == view.Fleet { // only a workbench shows single blocks
			m.ShowInRun(view.Workbench, m.Current())
		}
		if step := a.Link.Step; step != nil {
			m.SeekToStepAt(a.Link.Time, *step)
		} else {
			m.SeekTo(a.Link.Time)
		}
		req, block := m.View.Req, view.None
		if a.Link.Req != 0 {
			req = a.Link.Req
		}
		if a.Link.Block != nil {
			block = int(*a.Link.Block)
		}
		setSelection(m, req, block)
	})
}

// Retrace goes back along the trail.
type Retrace struct{ Jumps int }

// Do implements Action.
func (a Retrace) Do(m *model.Model) {
	m.WriteAddress()
	m.Host.Go(-a.Jumps)
}

// SelectRange selects a stretch of the view's clock, or with two zeros none.
type SelectRange struct{ From, To float64 }

// Do implements Action.
func (a SelectRange) Do(m *model.Model) { m.View.From, m.View.To = a.From, a.To }

// GoToRange selects a stretch of time and pauses at its start, in a jump that can be retraced.
type GoToRange struct {
	From, To float64
	Via      string `json:",omitempty"` // as in Go
}

// Do implements Action.
func (a GoToRange) Do(m *model.Model) {
	m.Jump(a.Via, func() {
		m.Pause()
		m.SeekTo(a.From)
		m.View.From, m.View.To = a.From, a.To
	})
}

// StartRange makes the selected range begin at the playhead.
type StartRange struct{}

// Do implements Action.
func (StartRange) Do(m *model.Model) {
	v := &m.View
	if _, end := m.Extent(); !v.HasRange() || v.To <= v.Time {
		v.To = end
	}
	v.From = m.Current().Player.Time
}

// EndRange makes the selected range end at the playhead.
type EndRange struct{}

// Do implements Action.
func (EndRange) Do(m *model.Model) {
	v := &m.View
	if start, _ := m.Extent(); !v.HasRange() || v.From >= v.Time {
		v.From = start
	}
	v.To = m.Current().Player.Time
}

// Escape dismisses messages, and undoes one thing: a panel filling the window, the selection, or else the range.
type Escape struct{ anytime }

// Do implements Action.
func (Escape) Do(m *model.Model) {
	m.Problem, m.Notice = "", ""
	switch v := &m.View; {
	case v.OnStage() && m.CueIndex() >= 0 && m.HasViewOf(m.CueIndex()): // a clicker sends Escape, and the cue needs its selection
	case m.Layout.Filling != "":
		m.Layout.Filling = ""
	case v.Req != 0 || v.OtherReq != 0 || v.Block != view.None:
		m.Jump("", func() { v.Req, v.Block, v.Other, v.OtherReq = 0, view.None, 0, 0 })
	default:
		v.From, v.To = 0, 0
	}
}
