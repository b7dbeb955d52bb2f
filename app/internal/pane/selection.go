package pane

import (
	"github.com/kvreel/kvreel/app/internal/library"
	"github.com/kvreel/kvreel/app/paint"
	"github.com/kvreel/kvreel/app/work"
	"github.com/kvreel/kvreel/recorder/analysis"
)

// Selection is what a run knows of the selected request, whichever of its files has that. The zero value knows nothing.
type Selection struct {
	query    library.Query[work.RequestIn, *analysis.RunDetail]
	prefix   *paint.Prefix
	prefixOf *analysis.RunDetail
}

// selectedIn returns the run of Recording and its selected request, or nil.
func selectedIn(c *Context) (*library.Run, work.RequestIn) {
	if r, req := c.Selected(); r != nil && r.Run != nil && r.Run == c.Recording.Run && !c.Comparing() {
		return r.Run, work.RequestIn{File: r.Run.Index(r), Req: req}
	}
	return nil, work.RequestIn{}
}

// Update asks the worker.
func (s *Selection) Update(c *Context) {
	if run, at := selectedIn(c); run != nil {
		s.query.Ask(c.Asker, work.RunRequest, at, run.Files...)
	}
}

// Detail returns nil until the worker has read to the request's end, and for a request that the run does not have.
func (s *Selection) Detail(c *Context) (d *analysis.RunDetail, answered bool) {
	if run, at := selectedIn(c); run == nil || s.query.Value == nil || s.query.Args != at || !s.query.IsAbout(run.Files...) {
		return nil, false
	}
	d = *s.query.Value
	if s.query.Partial && (d == nil || !d.End.Known()) {
		return nil, false
	}
	return d, true
}

// Prefix returns the request's prompt for finding in a pool, or nil if that is not known.
func (s *Selection) Prefix(c *Context) *paint.Prefix {
	d, _ := s.Detail(c)
	if d == nil || len(d.PromptIDs) == 0 {
		return nil
	}
	if d != s.prefixOf {
		s.prefixOf, s.prefix = d, paint.NewPrefix(d.Name, d.PromptIDs)
	}
	s.prefix.Name = d.Name
	if c.View.OtherReq != 0 && !c.ShowsFleet() { // this replica may have a request of the same name
		s.prefix.Name = d.FullName
	}
	return s.prefix
}
