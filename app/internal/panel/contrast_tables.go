package panel

import (
	"cmp"
	"slices"
	"strings"

	"github.com/kvreel/kvreel/app/internal/order"
	"github.com/kvreel/kvreel/app/internal/ui"
	"github.com/kvreel/kvreel/app/words"
	"github.com/kvreel/kvreel/app/work"
	"github.com/kvreel/kvreel/recorder/analysis"
)

// figureGroup orders the figures: the first token, the later ones, the whole request, and then the engine's totals.
func figureGroup(s analysis.Shift) int {
	switch kind, _, _ := strings.Cut(s.Key, "_"); kind {
	case "ttft":
		return 0
	case "tpot", "itl":
		return 1
	case "e2e":
		return 2
	}
	return 3
}

// renderShifts is the table of all figures. With a baseline, the file's own values stand before those that are judged.
func renderShifts(shifts []analysis.Shift, baseline *work.Baseline) ui.Node {
	shifts = slices.Clone(shifts)
	order.Sort(shifts, func(s, t analysis.Shift) int { return figureGroup(s) - figureGroup(t) })
	sides := []string{"A", "B"}
	if baseline != nil {
		name := sides[baseline.Side]
		sides[baseline.Side] = name + ", simulated"
		sides = slices.Insert(sides, baseline.Side, name+", as is")
	}
	return ui.Table("shifts pairwise", slices.Concat([]string{"Figure"}, sides, []string{"B is", "Verdict"}), ui.Each(shifts, func(i int, s *analysis.Shift) ui.Part {
		cell := func(class, text string) ui.Part { return ui.Tag("td", class, ui.Text(text)) }
		values := ui.Group{cell("", s.A.Format(s.Unit)), cell("", s.B.Format(s.Unit))}
		if baseline != nil {
			own := analysis.Unknown()
			if at := slices.IndexFunc(baseline.Figures, func(f analysis.Shift) bool { return f.Key == s.Key }); at >= 0 {
				own = baseline.Figures[at].A
			}
			values = slices.Insert(values, baseline.Side, cell("muted", own.Format(s.Unit)))
		}
		return ui.Tag("tr", when(i > 0 && figureGroup(*s) != figureGroup(shifts[i-1]), "first"),
			cell("", s.Label), values, cell("change"+when(s.Verdict == "", " muted"), s.Change), ui.Tag("td", "", renderVerdict(s)))
	}))
}

func renderVerdict(s *analysis.Shift) ui.Node {
	if s.NoVerdict != "" {
		return ui.Span("muted", "no verdict", ui.Title(s.NoVerdict))
	}
	return ui.Span(when(s.Verdict != "", "judged "+s.Verdict), s.Verdict)
}

func renderDifferences(c *analysis.Comparison) ui.Node {
	rows := ui.Each(c.Differences, func(_ int, d *analysis.Difference) ui.Part {
		return ui.Row(ui.Identifier(d.Name), ui.Identifier(d.A), ui.Identifier(d.B))
	})
	return ui.Div("", ui.ID("differences"),
		either(len(rows) > 0, ui.Table("", []string{"What differs", "A", "B"}, rows), ui.P("muted", "Nothing differs in version, settings or workload.")),
		ui.Paragraphs("warning", c.Caveats))
}

// renderSlowest splits the TTFT of each side's slowest requests by cause, the largest first, on one scale.
func renderSlowest(c *analysis.Comparison) ui.Part {
	total := &c.Slowest
	if len(c.SlowestCauses) == 0 || !total.A.Known() || !total.B.Known() {
		return nil
	}
	causes := slices.Clone(c.SlowestCauses)
	order.Sort(causes, func(s, t analysis.Shift) int { return cmp.Compare(max(t.A, t.B), max(s.A, s.B)) })
	var inA, inB []ui.Share
	for _, s := range causes {
		inA, inB = append(inA, ui.Share{Class: s.Key, Size: float64(s.A)}), append(inB, ui.Share{Class: s.Key, Size: float64(s.B)})
	}
	bar := func(side string, sum analysis.Number, shares []ui.Share) ui.Part {
		return ui.Group{ui.B("", side), ui.Bar("", float64(max(total.A, total.B)), shares...), ui.Span("number", sum.Format(total.Unit))}
	}
	return ui.Div("", ui.ID("slowest"),
		ui.H3("", total.Label),
		ui.Div("bars", bar("A", total.A, inA), bar("B", total.B, inB)),
		ui.Table("", []string{"Cause", "A", "B"}, ui.Each(causes, func(_ int, s *analysis.Shift) ui.Part {
			return ui.Row(ui.Key("flat "+s.Key, s.Label), ui.Text(s.A.Format(s.Unit)), ui.Text(s.B.Format(s.Unit)))
		})))
}

func renderImbalance(b *analysis.Imbalance) ui.Node {
	headings := []string{"Figure"}
	for _, rank := range b.Ranks {
		headings = append(headings, "Rank "+itoa(rank))
	}
	return ui.Table("shifts", append(headings, "Highest / mean"), ui.Each(b.Figures, func(_ int, f *analysis.Spread) ui.Part {
		cells := []ui.Part{ui.Text(f.Label)}
		for _, value := range f.Values {
			cells = append(cells, ui.Text(value.Format(f.Unit)))
		}
		return ui.Row(append(cells, ui.Text(either(f.Ratio.Known(), words.Number(float64(f.Ratio)), "–")))...)
	}))
}
