package panel

import (
	"github.com/kvreel/kvreel/app/internal/listing"
	"github.com/kvreel/kvreel/app/internal/slide"
	"github.com/kvreel/kvreel/app/paint"
	"github.com/kvreel/kvreel/app/words"
	"github.com/kvreel/kvreel/recorder/analysis"
)

// This file poses the panels of a run.

func (p *cards) pose(c *Context, into *paint.PosterPanel) {
	frame, name := p.picture.Frame(&c.Context), ""
	if frame.Prefix != nil {
		name = frame.Prefix.Name
	}
	for i := range frame.Replicas {
		frame.Replicas[i].Focused = false
	}
	into.Keys = paint.FleetLegend(c.Palette, name)
	into.Picture = func(s paint.Surface, area paint.Rect) { new(paint.Fleet).Draw(s, area, frame) }
}

func (p *runFindings) pose(c *Context, into *paint.PosterPanel) {
	digest := p.known(c)
	if digest == nil {
		return
	}
	sum := &digest.Summary
	into.Title, into.Note = words.Plural(sum.Requests, "request"), p.scope(c)
	var shares []listing.Share
	var lines []listing.Line
	for _, class := range sum.PromptClasses {
		shares = append(shares, listing.Share{Class: string(class.Class), Size: float64(class.Tokens)})
		lines = append(lines, reasonLine(string(class.Class), class.Share.Format(analysis.UnitShare), slide.RunClassLabel(&class)))
	}
	write(into, listing.Heading("All prompt tokens"), listing.Row(barCell(float64(sum.PromptTokens), shares...)))
	write(into, lines...)
	if doubt := slide.ElsewhereDoubt(sum); doubt != "" {
		write(into, listing.Paragraph(listing.Muted, doubt))
	}
	poseFindings(c, into, digest.Findings)
}

func (p *replicaFigures) pose(c *Context, into *paint.PosterPanel) {
	digest := p.known(c)
	if digest == nil {
		return
	}
	write(into, listing.Row(muted("Replica", 0), figure("Requests", 80), figure("Share", 70), figure("Hit rate", 70), figure("Cached elsewhere", 130), figure("TTFT p50 / p99", 160)))
	for _, e := range digest.Summary.Engines {
		write(into, listing.Row(listing.Cell{Text: e.Name}, figure(words.Count(e.Requests), 80), figure(e.Share.Format(analysis.UnitShare), 70),
			figure(e.HitRate.Format(analysis.UnitShare), 70), figure(e.ElsewhereTokens.Format(analysis.UnitCount), 130), figure(describeLatency(&e.TTFT), 160)))
	}
}

func (p *otherRequest) pose(c *Context, into *paint.PosterPanel) {
	if d, _ := p.selection.Detail(&c.Context); d != nil {
		into.Title, into.Note = d.Name, "sent to "+d.Engine
		write(into, listing.Paragraph(listing.Strong, d.Elsewhere.Text), listing.Paragraph(listing.Muted, d.Answer.Text))
	}
}
