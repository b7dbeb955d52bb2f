package pane

import (
	"github.com/kvreel/kvreel/app/internal/library"
	"github.com/kvreel/kvreel/app/paint"
	"github.com/kvreel/kvreel/app/work"
	"github.com/kvreel/kvreel/recorder/analysis"
)

// Details is the analyses of a few requests. The zero value has none.
type Details struct {
	queries map[int]*library.Query[int, *analysis.Detail]
}

// Want has the next Update ask about a request.
func (d *Details) Want(req int) {
	const mostKept = 256
	if d.queries[req] != nil {
		return
	}
	if d.queries == nil || len(d.queries) == mostKept {
		d.queries = map[int]*library.Query[int, *analysis.Detail]{}
	}
	d.queries[req] = new(library.Query[int, *analysis.Detail])
}

// Known returns the analysis of a request, or nil if it has not come.
func (d *Details) Known(req int) *analysis.Detail {
	if q := d.queries[req]; q != nil && q.Value != nil {
		return *q.Value
	}
	return nil
}

// Of is Want and then Known, for a picture that finds out what it needs as it is painted.
func (d *Details) Of(req int) *analysis.Detail {
	d.Want(req)
	return d.Known(req)
}

// Update asks about every request that is wanted.
func (d *Details) Update(c *Context) {
	for req, q := range d.queries {
		q.Ask(c.Asker, work.Request, req, c.Recording)
	}
}

// UpdatePhases is Update, also for the requests whose phase a state cannot tell: see paint.Frame.Phase.
func (d *Details) UpdatePhases(c *Context) {
	st := c.Recording.State()
	for _, r := range st.Running {
		if r.Preemptions > 0 && paint.Phase(st, r) == "prefill" {
			d.Want(r.Req)
		}
	}
	d.Update(c)
}

// Frame returns what to paint, with the analyses that have come.
func (d *Details) Frame(c *Context) *paint.Frame {
	f := c.Frame()
	f.Details = paint.DetailsFunc(d.Known)
	return f
}

// answered reports whether the worker has answered about every request that is wanted.
func (d *Details) answered() bool {
	for _, q := range d.queries {
		if q.Value == nil {
			return false
		}
	}
	return true
}
