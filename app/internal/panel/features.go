package panel

import (
	"slices"
	"strings"

	"github.com/kvreel/kvreel/app/internal/lesson"
	"github.com/kvreel/kvreel/app/internal/slide"
	"github.com/kvreel/kvreel/app/internal/ui"
	"github.com/kvreel/kvreel/app/paint"
	"github.com/kvreel/kvreel/app/words"
	"github.com/kvreel/kvreel/recorder/analysis"
	"github.com/kvreel/kvreel/recorder/state"
)

// This file has what the panels add for an engine with cache groups, drafts or a CPU tier.

// renderGroupTables is a fold with the request's table in each cache group. r is nil unless the scheduler has it.
func (p *request) renderGroupTables(c *Context, r *state.Request) ui.Node {
	h, pool := c.Recording.Header(), &c.Recording.State().Pool
	if r == nil {
		return c.fold("block-table", "Block tables: no blocks to show now", func() ui.Part { return nil })
	}
	counts, held := make([]slide.TableCounts, len(r.Tables)), 0
	for n, table := range r.Tables {
		counts[n] = slide.CountTable(pool, table)
		held += counts[n].Held
	}
	p.groups = resized(p.groups, len(counts))
	return c.fold("block-table", "Block tables: "+words.Plural(held, "block")+" in "+words.Plural(len(counts), "group"), func() ui.Part {
		return ui.Group{
			ui.Each(counts, func(n int, count *slide.TableCounts) ui.Part {
				name, about := slide.GroupName(h, n), count.Describe(h.Groups[n])
				p.groups[n].Group = n
				return ui.Div("group-table", ui.P("clip", "", ui.Title(name+": "+about), ui.B("", name), ui.Span("muted number", " "+about)),
					c.Picture("group", p.groups[n], name+": "+about))
			}),
			ui.Div("legend", ui.Key("shared", "hit or shared"), ui.Key("used", "in use"), ui.Key("prefill", "prefill"), ui.Key("hatched", "no block"),
				ui.Key("hash", "in the prefix cache"), ui.If(slices.ContainsFunc(h.Groups, slide.IsMamba), ui.Key("round", "Mamba state"))),
		}
	})
}

// describePlace says where a request has a block, and in which group if there are several.
func describePlace(st *state.State, r *state.Request, b int32) string {
	text := " has it at place " + words.Count(paint.Position(r, b)) + " of its table"
	if n := slices.IndexFunc(r.Tables, func(table []int32) bool { return slices.Contains(table, b) }); n >= 0 && slide.HasGroups(st.Header) {
		text += " in " + slide.GroupName(st.Header, n)
	}
	return text
}

func renderDrafts(d *analysis.Drafts) ui.Part {
	return ui.Group{
		ui.Tag("dl", "figures", ui.Figure("Proposed", words.Count(d.Proposed)), ui.Figure("Acceptance rate", d.AcceptanceRate.Format(analysis.UnitShare)),
			ui.Figure("Tokens a step", either(d.Checks > 0, words.Number(float64(d.TokensPerStep)), "unknown"))),
		ui.P("muted", slide.Verdict(d.Proposed, d.Accepted)),
	}
}

// renderFeatures is the figures of a range for drafts and the CPU tier.
func renderFeatures(sum *analysis.Summary) (sections ui.Group) {
	if sum.Drafts != nil {
		sections = append(sections, ui.Div("", ui.ID("drafts-summary"), ui.H3("", "Drafts"), renderDrafts(sum.Drafts)))
	}
	if sum.CPUTier != nil {
		sections = append(sections, ui.Div("", ui.ID("tier-summary"), ui.H3("", "CPU tier"), ui.P("", sum.CPUTier.String())))
	}
	return sections
}

// renderStepDrafts gives the drafts of the step in flight, and the verdict of the latest step that has checked some.
func (s *scheduler) renderStepDrafts(c *Context) ui.Node {
	st, verdict, title := c.Recording.State(), "", "The drafts that this step has yet to check"
	if latest := s.drafts.Value; latest != nil && *latest != nil {
		verdict = " · last " + slide.Verdict((*latest).Proposed, (*latest).Accepted)
		title += ", and what step " + words.Count((*latest).Step) + " made of its own: " + slide.Verdict((*latest).Proposed, (*latest).Accepted)
	}
	text := words.Count(slide.DraftsInFlight(st.Header, st.Last, 0)) + " now" + verdict
	return ui.Div("feature-line", ui.ID("step-drafts"), ui.Title(title), ui.Span("muted", "Drafts"), ui.Span("number clip", text))
}

// renderTier is the CPU tier at the playhead, under the pool. level is nil until the worker has answered.
func renderTier(level *analysis.TierLevel) ui.Node {
	parts := ui.Group{ui.ID("tier"), ui.Span("muted", "CPU tier")}
	switch {
	case level == nil:
	case !level.Used.Known():
		parts = append(parts, ui.Span("clip", slide.TierUnknown))
	default:
		text := slide.TierFill(level) + " · storing " + words.Count(level.Storing) + " · loading " + words.Count(level.Loading)
		if level.Capacity.Known() {
			parts = append(parts, ui.Bar("thin", float64(level.Capacity), ui.Share{Class: "cached", Size: float64(level.Used)}))
		}
		parts = append(parts, ui.Span("number clip", text, ui.Title(text+"\n"+describeTierTotals(level))))
	}
	return ui.Div("feature-line", parts)
}

func describeTierTotals(level *analysis.TierLevel) string {
	return "So far: " + words.Plural(level.Stored, "block") + " stored, " + words.Count(level.Loaded) + " loaded, " + words.Count(level.Evicted) + " evicted."
}

// describeFeature is the text equivalent of the pictures groups, drafts and tier.
func describeFeature(picture string, cast *paint.Cast, f *paint.Frame) string {
	st := f.State
	var sentences []string
	if level := cast.Tier; level != nil {
		sentences = append(sentences, "GPU memory has "+describePool(&st.Pool), "CPU tier: "+slide.TierFill(level)+".",
			when(level.Used.Known(), "Storing "+words.Count(level.Storing)+", loading "+words.Count(level.Loading)+". "+describeTierTotals(level)))
	}
	r := st.Request(lesson.Featured(st, f.View.Req))
	if r == nil {
		return strings.Join(append(sentences, "No request is shown."), " ")
	}
	sentences = append(sentences, paint.Name(r)+" has "+words.Plural(r.PromptLen, "prompt token")+", "+words.Count(r.Cached)+" hit"+
		when(picture == slide.Tier, ", "+words.Count(r.Loaded)+" loaded")+", and "+words.Count(r.Generated)+" written.")
	switch picture {
	case slide.Groups:
		for n, table := range r.Tables {
			sentences = append(sentences, "In "+slide.GroupName(st.Header, n)+": "+slide.CountTable(&st.Pool, table).Describe(st.Header.Groups[n])+".")
		}
	case slide.Drafts:
		_, proposed, accepted := slide.ChecksUntil(cast.Drafts, f.Time)
		sentences = append(sentences, "Its drafts so far: "+slide.Verdict(proposed, accepted)+"; "+
			words.Count(slide.DraftsInFlight(st.Header, st.Last, r.Req))+" being checked.")
	}
	return strings.TrimSpace(strings.Join(sentences, " ") + " " + when(r.Admissions > 0, slide.MissOf(f.Details.Request(r.Req))))
}
