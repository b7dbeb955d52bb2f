package panel

import (
	"cmp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/kvreel/kvreel/app/internal/listing"
	"github.com/kvreel/kvreel/app/internal/pane"
	"github.com/kvreel/kvreel/app/internal/schedule"
	"github.com/kvreel/kvreel/app/internal/slide"
	"github.com/kvreel/kvreel/app/paint"
	"github.com/kvreel/kvreel/app/words"
	"github.com/kvreel/kvreel/recorder/analysis"
	"github.com/kvreel/kvreel/recorder/state"
)

// This file poses the panels that are mostly text.

// mostPosedLines is more of a list than a saved picture can have room for.
const mostPosedLines = 40

func muted(text string, width float64) listing.Cell {
	return listing.Cell{Text: text, Style: listing.Muted, Width: width}
}

func figure(text string, width float64) listing.Cell {
	return listing.Cell{Text: text, Right: true, Width: width}
}

func barCell(total float64, shares ...listing.Share) listing.Cell {
	return listing.Cell{Bar: &listing.Bar{Total: total, Shares: shares}}
}

func wholeHeading(text string) listing.Line {
	line := listing.Heading(text)
	line.Wraps = true
	return line
}

// reasonLine is renderReason for a saved picture.
func reasonLine(class, size, text string) listing.Line {
	return listing.Wrapped(listing.Cell{Key: class, Width: 10}, figure(size, 56), listing.Cell{Text: text})
}

func (s *scheduler) pose(c *Context, into *paint.PosterPanel) {
	f := s.budget.Details.Frame(&c.Context)
	st, set := f.State, &c.Recording.Header().Settings
	into.Note = describeDuration(f)
	meter := func(title string, n, limit int, shares ...listing.Share) listing.Line {
		return listing.Row(muted(title, 48), barCell(float64(cmp.Or(limit, n)), shares...), figure(words.Count(n)+when(limit > 0, " / "+words.Count(limit)), 100))
	}
	var granted []listing.Share
	if step := paint.CurrentStep(st); step != nil {
		for _, grant := range step.Grants {
			phase := either(grant.Decode, "decode", "prefill")
			if r := st.Request(grant.Req); r != nil && !grant.Decode && f.Phase(r) == "recompute" {
				phase = "recompute"
			}
			granted = append(granted, listing.Share{Class: phase, Size: float64(grant.Tokens)})
		}
	}
	stop := schedule.StopOf(st)
	write(into, meter("Tokens", paint.StepTokens(paint.CurrentStep(st)), set.MaxNumBatchedTokens, granted...),
		meter("Seats", len(st.Running), set.MaxNumSeqs, listing.Share{Class: "used", Size: float64(when(set.MaxNumSeqs > 0, len(st.Running)))}),
		listing.Paragraph(listing.Strong, stop.Headline))
	list := func(title, note string, requests []*state.Request, cells func(*state.Request) []listing.Cell) {
		heading := listing.Heading(title+" "+words.Count(len(requests)), listing.Cell{Text: note, Style: listing.Muted, Right: true})
		heading.Cells[0].Width = float64(7 * len(heading.Cells[0].Text))
		section := listing.Section{Lines: []listing.Line{heading}, More: max(len(requests)-mostPosedLines, 0)}
		for _, r := range requests[:len(requests)-section.More] {
			line := listing.Line{Cells: append([]listing.Cell{{Text: paint.Name(r), Width: 76}}, cells(r)...), Selected: r.Req == c.View.Req}
			section.Lines = append(section.Lines, line)
		}
		into.Sections = append(into.Sections, section)
	}
	running := slices.Clone(st.Running)
	slices.Reverse(running)
	list("Running", schedule.Mix(st), running, func(r *state.Request) []listing.Cell {
		p := schedule.ProgressOf(f, r)
		return []listing.Cell{muted(p.Phase, 72), barCell(float64(p.Total), listing.Share{Class: p.Phase, Size: float64(when(p.Total > 0, p.Done))})}
	})
	list("Waiting", describeTotals(st), st.Waiting, func(r *state.Request) []listing.Cell {
		return []listing.Cell{muted(schedule.WhyWaiting(st, r), 0), figure(schedule.Waited(r, f.Time), 68)}
	})
}

func (p *request) pose(c *Context, into *paint.PosterPanel) {
	switch d, answered := p.detail(c); {
	case d != nil:
		into.Title, into.Note = d.Name, describeSize(d)
		if inRun, _ := p.runDetail(c); inRun != nil {
			into.Note = "sent to " + inRun.Engine
			write(into, listing.Paragraph(either(inRun.Elsewhere.Holder != nil, listing.Strong, listing.Muted), inRun.Elsewhere.Text))
		}
	case answered:
		write(into, listing.Paragraph(listing.Muted, "The recording has no such request."))
	}
}

func (p *answer) pose(c *Context, into *paint.PosterPanel) {
	d, _ := p.detail(c)
	if d == nil {
		return
	}
	write(into, listing.Paragraph(listing.Strong, d.Answer.Text))
	var shares []listing.Share
	var lines []listing.Line
	for _, part := range d.Answer.Causes {
		shares = append(shares, listing.Share{Class: string(part.Cause), Size: part.Seconds})
		text := either(part.Cause == analysis.CauseSmaller, strings.Join(d.Answer.Gathered, ", "), part.Text)
		lines = append(lines, reasonLine(string(part.Cause), words.Duration(part.Seconds), text))
	}
	if len(shares) > 0 {
		write(into, listing.Line{Cells: []listing.Cell{barCell(d.Answer.Seconds, shares...)}, Apart: true})
		write(into, lines...)
	}
	shares, lines = nil, nil
	for _, t := range d.Prompt {
		shares = append(shares, listing.Share{Class: string(t.Class), Size: float64(t.Tokens)})
		lines = append(lines, reasonLine(string(t.Class), words.Count(t.Tokens), t.Text))
	}
	if len(shares) > 0 {
		write(into, listing.Heading(slide.PromptTitle(d)), listing.Row(barCell(float64(d.PromptTokens), shares...)))
		write(into, lines...)
	}
}

func shiftLine(label string, s *analysis.Shift) listing.Line {
	text := describeShift(s)
	return listing.Wrapped(muted(label, 0), figure(text, 7.2*float64(utf8.RuneCountInString(text))))
}

func (p *effect) pose(c *Context, into *paint.PosterPanel) {
	t := c.trials()
	if !t.Ended || t.Advice.Combined == nil || p.effect.Value == nil || *p.effect.Value == nil || p.effect.Args != effectArgs(c) {
		return
	}
	e := *p.effect.Value
	write(into, wholeHeading("With "+t.Advice.Combined.Changes()))
	for i := range e.Request {
		write(into, shiftLine("This request's "+e.Request[i].Label, &e.Request[i]))
	}
	for i := range e.All {
		write(into, shiftLine("All: "+e.All[i].Label, &e.All[i]))
	}
	write(into, listing.Paragraph(listing.Muted, strings.TrimSpace(describeBasis(&t.Advice.Trials)+" "+e.Doubt)))
}

func entryLine(link analysis.Link, text string, future bool) listing.Line {
	return listing.Wrapped(muted(words.Clock(link.Time, 2), 62), listing.Cell{Text: text, Style: when(future, listing.Muted)})
}

func (p *block) pose(c *Context, into *paint.PosterPanel) {
	st, b := c.Recording.State(), c.View.Block
	into.Title = "Block " + itoa(b)
	if b < 0 || b >= len(st.Pool.Refs) {
		write(into, listing.Paragraph(listing.Muted, "The recording has no such block."))
		return
	}
	write(into, listing.Paragraph(listing.Strong, pane.BlockState(&st.Pool, b)))
	if owners := paint.Owners(st, int32(b)); len(owners) > 0 {
		write(into, listing.Paragraph(listing.Muted, "Held by "+paint.Name(owners[0])+when(len(owners) > 1, " and "+words.Count(len(owners)-1)+" more")))
	}
	life := p.life.Value
	if life == nil || int(life.Block) != b {
		return
	}
	tell := func(title string, life *analysis.BlockLife) {
		write(into, listing.Heading(title))
		for i, e := range life.Events {
			write(into, entryLine(e.Link, e.Text, e.Time > c.Recording.Player.Time))
			if i == 0 && life.Skipped > 0 {
				write(into, listing.Paragraph(listing.Muted, words.Plural(life.Skipped, "event")+" left out"))
			}
		}
	}
	if life.Earlier != nil {
		tell("The contents that it has just lost", life.Earlier)
		tell("Its new contents", life)
	} else if len(life.Events) > 0 {
		tell(either(life.Past > 0, "The life of its contents", "Its first contents, later on"), life)
	}
}

func (p *findings) pose(c *Context, into *paint.PosterPanel) {
	digest, slowest := p.digest.Value, p.slowest.Value
	if digest == nil || slowest == nil {
		return
	}
	sum := &digest.Summary
	into.Title, into.Note = words.Plural(sum.Requests, "request"), p.scope(c)
	for i, r := range slowest.Rows {
		if i == 0 && r.TTFT.Known() {
			write(into, listing.Row(listing.Cell{Text: "Slowest to their first token", Style: listing.Strong}))
		}
		if r.TTFT.Known() {
			write(into, listing.Row(listing.Cell{Text: r.Name, Width: 76}, figure(r.TTFT.Format(analysis.UnitSeconds), 60), muted(slowest.Glances[i].Mostly, 0)))
		}
	}
	latency := func(name string, d *analysis.Distribution) listing.Line {
		return listing.Row(muted(name, 0), figure(describeLatency(d), 150))
	}
	notEnded := describeNotEnded(c, sum)
	write(into, listing.Heading("Latency, p50 / p99, timed by the "+sum.TTFT.TimedBy),
		latency("TTFT", &sum.TTFT), latency("TPOT", &sum.TPOT), latency("End to end", &sum.E2E))
	if notEnded != "" {
		write(into, listing.Paragraph(listing.Muted, notEnded))
	}
	poseFindings(c, into, digest.Findings)
}

func poseFindings(c *Context, into *paint.PosterPanel, findings []analysis.Finding) {
	for _, f := range findings {
		write(into, wholeHeading(f.Title), listing.Paragraph(listing.Muted, f.Evidence))
	}
	if t := c.trials(); len(findings) > 0 && t.Ended && t.Advice.Combined != nil {
		write(into, wholeHeading("With "+t.Advice.Combined.Changes()), listing.Paragraph(listing.Muted, describeBasis(&t.Advice.Trials)))
		for _, shift := range t.Advice.Combined.Figures {
			write(into, shiftLine(shift.Label, &shift))
		}
	}
}

func (t *table) pose(c *Context, into *paint.PosterPanel) {
	q, table := t.answer(c)
	if table == nil {
		return
	}
	into.Note = words.Plural(table.total, "request") + when(c.View.Search != "", " with “"+c.View.Search+"”") + when(q.Offset > 0, ", from row "+words.Count(q.Offset+1))
	widths := map[string]float64{"main_cause": 120, "max_itl_s": 66, "preemptions": 70} // the others share the rest
	line := func(style listing.Style, text func(*column) string) (l listing.Line) {
		for i := range columns {
			if col := &columns[i]; col.title != "Id" && col.suits(c) {
				isWords := col.title == "Request" || strings.HasPrefix(col.class, "words")
				l.Cells = append(l.Cells, listing.Cell{Text: text(col), Style: style, Right: !isWords, Width: widths[col.key]})
			}
		}
		return l
	}
	write(into, line(listing.Muted, func(col *column) string { return col.title }))
	for i := range table.rows {
		r := &table.rows[i]
		row := line(listing.Plain, func(col *column) string {
			if col.awaitsRest(c, r) {
				return notYet
			}
			switch cmp.Or(col.key, col.title) {
			case "Request":
				return r.Name
			case "Replica":
				return r.Engine
			case "Elsewhere":
				return r.elsewhere.Format(analysis.UnitCount)
			case "start":
				return words.Clock(r.Start, 1)
			case "main_cause":
				return cmp.Or(r.glance.Mostly, "unknown")
			case "status":
				return r.Status
			}
			return r.Figure(col.key).Format(either(strings.HasSuffix(col.key, "_s"), analysis.UnitSeconds, analysis.UnitCount))
		})
		row.Selected = r.isSelected(c)
		write(into, row)
	}
	into.Sections[0].More = max(table.total-q.Offset-len(table.rows), 0)
}

func (p *breakdown) pose(c *Context, into *paint.PosterPanel) {
	_, shown, known := p.answer(c)
	if shown == nil {
		into.Note = when(known, describeNoBreakdown(c))
		return
	}
	into.Note = shown.Caveat
	write(into, listing.Row(muted("By "+shown.Label, 0), figure("Requests", 80), figure("TTFT p50 / p99", 160), figure("ITL p50 / p99", 160), figure("Hit rate", 70)))
	for _, g := range shown.Groups {
		write(into, listing.Row(listing.Cell{Text: g.Label}, figure(words.Count(g.Requests), 80), figure(describeLatency(&g.TTFT), 160),
			figure(describeLatency(&g.ITL), 160), figure(g.HitRate.Format(analysis.UnitShare), 70)))
	}
}

func (p *prefixes) pose(_ *Context, into *paint.PosterPanel) {
	if p.list.Value == nil {
		return
	}
	into.Note = either(len(*p.list.Value) > 0, "What holds the cache now, most useful first", "No block is known to be cached at this moment.")
	for _, prefix := range *p.list.Value {
		write(into, listing.Wrapped(figure(prefix.Share.Format(analysis.UnitShare), 48), listing.Cell{Text: prefix.Text}))
	}
}

func (e *events) pose(_ *Context, into *paint.PosterPanel) {
	if log := e.log.Value; log != nil {
		into.Note = "newest first"
		for i, entry := range slices.Backward(log.Entries) {
			write(into, entryLine(entry.Link, when(i >= log.Past, "Next: ")+entry.Text, i >= log.Past))
		}
	}
}
