package action

import (
	"slices"

	"github.com/kvreel/kvreel/app/internal/library"
	"github.com/kvreel/kvreel/app/internal/model"
	"github.com/kvreel/kvreel/app/view"
	"github.com/kvreel/kvreel/internal/fleet"
)

// This file has the actions on a run of several engines. They name a file by its ref.

// withFile jumps by calling change with the open recording of that ref, if there is one.
func withFile(m *model.Model, ref string, change func(*library.Recording)) {
	if file := library.Index(m.Recordings, ref); file >= 0 {
		m.ShowDialog("")
		m.Jump("", func() { change(m.Recordings[file]) })
	}
}

// ShowFleet shows all the engines of a file's run, or with no Ref of the current one's, at the same moment and selection.
type ShowFleet struct {
	Ref string `json:",omitempty"`
}

// Do implements Action.
func (a ShowFleet) Do(m *model.Model) {
	if a.Ref == "" {
		a.Ref = m.Current().Ref
	}
	withFile(m, a.Ref, func(r *library.Recording) {
		if r.Run != nil {
			m.ShowInRun(view.Fleet, r)
			m.View.Block, m.Layout.Filling = view.None, ""
		}
	})
}

// Applies implements Conditional.
func (ShowFleet) Applies(m *model.Model) bool { return m.Run() != nil && !m.View.OnStage() }

// OpenReplica goes to the workbench of one file of a run, at the same moment and selection.
type OpenReplica struct{ Ref string }

// Do implements Action.
func (a OpenReplica) Do(m *model.Model) {
	withFile(m, a.Ref, func(r *library.Recording) {
		m.ShowInRun(view.Workbench, r)
		m.Layout.Filling = ""
	})
}

// SelectInRun selects a request of one of the run's files, in a jump that can be retraced.
type SelectInRun struct {
	Ref string
	Req int
}

// Do implements Action.
func (a SelectInRun) Do(m *model.Model) {
	withFile(m, a.Ref, func(r *library.Recording) {
		m.SelectIn(r, a.Req)
		m.Layout.SetCollapsed(model.Inspector, false)
	})
}

// OpenEngine is OpenReplica for the file that records an engine of the current run at the playhead.
type OpenEngine struct{ Rank int }

// Do implements Action.
func (a OpenEngine) Do(m *model.Model) {
	if run := m.Run(); run != nil {
		if i := slices.IndexFunc(run.Engines, func(e fleet.Engine) bool { return e.Rank == a.Rank }); i >= 0 {
			OpenReplica{run.FileAt(i, m.View.Time).Ref}.Do(m)
		}
	}
}

// ShowMoment pauses at a time with the selection kept: in the workbench of one file of the run, or with no Ref in the fleet.
type ShowMoment struct {
	Ref  string `json:",omitempty"`
	Time float64
}

// Do implements Action.
func (a ShowMoment) Do(m *model.Model) {
	mode := view.Workbench
	if a.Ref == "" {
		a.Ref, mode = m.Current().Ref, view.Fleet
	}
	withFile(m, a.Ref, func(r *library.Recording) {
		m.ShowInRun(mode, r)
		m.Pause()
		m.SeekTo(a.Time)
		m.View.Block, m.Layout.Filling = view.None, ""
		if mode == view.Fleet {
			m.View.Tab = view.Default().Tab
		}
	})
}

// Redraw changes nothing in the model. A pane does it when its own state has changed.
type Redraw struct{}

// Do implements Action.
func (Redraw) Do(*model.Model) {}
