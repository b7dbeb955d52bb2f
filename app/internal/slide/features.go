package slide

import (
	"slices"
	"strconv"

	"github.com/kvreel/kvreel/app/words"
	"github.com/kvreel/kvreel/recorder/analysis"
	"github.com/kvreel/kvreel/recorder/event"
	"github.com/kvreel/kvreel/recorder/state"
)

// This file has what the stage and the workbench share about cache groups, drafts and the CPU tier.

// The pictures that only some engines have a use for.
const (
	Groups = "groups" // one request's block table in each cache group
	Drafts = "drafts" // one request's latest steps, with the drafts accepted and rejected
	Tier   = "tier"   // the pool beside the CPU tier
)

// Their parts.
const (
	Window    = "window"    // the tokens that a sliding window covers
	Behind    = "behind"    // the entries of a table that have no block
	Miss      = "miss"      // why the request's hit was cut short
	Accepted  = "accepted"  // drafts
	Rejected  = "rejected"  // drafts
	Checking  = "checking"  // the drafts of the step in flight
	CPU       = "cpu"       // the CPU tier
	Transfers = "transfers" // between the pool and the tier
)

// Group names the row of one cache group.
func Group(n int) string { return "group:" + strconv.Itoa(n) }

// HasGroups reports whether an engine has more than one plain block table for a request.
func HasGroups(h *event.Header) bool {
	return len(h.Groups) > 1 || slices.ContainsFunc(h.Groups, func(g event.Group) bool { return g.SlidingWindow > 0 || IsMamba(g) })
}

// IsMamba reports whether a group's blocks hold states, and not tokens.
func IsMamba(g event.Group) bool { return g.Kind == "mamba" }

// Speculates reports whether a recording can show drafts.
func Speculates(h *event.Header) bool {
	return h.Settings.NumSpeculativeTokens > 0 && (h.Source == event.Recorded || h.Source == event.Simulated)
}

// Suits reports whether an engine has what a picture is about.
func Suits(picture string, h *event.Header) bool {
	switch picture {
	case Groups:
		return HasGroups(h)
	case Drafts:
		return Speculates(h)
	case Tier:
		return analysis.Offloads(h)
	}
	return true
}

// Usual is Choose for an engine: a small one with cache groups, drafts or a CPU tier gets the picture of that.
func Usual(picture string, h *event.Header) string {
	chosen := Choose(picture, h.Settings.NumBlocks)
	for _, other := range []string{Groups, Drafts, Tier} {
		if picture == "" && chosen == Blocks && Suits(other, h) {
			return other
		}
	}
	return chosen
}

// featureCharts lists the charts that only some engines have, with the picture that suits the same engines.
var featureCharts = []struct {
	NamedChart
	picture string
}{
	{NamedChart{"drafts", "Drafts", []string{"draft_acceptance_rate"}}, Drafts},
	{NamedChart{"tier", "CPU tier", []string{"cpu_tier_blocks"}}, Tier},
	{NamedChart{"transfers", "CPU transfers", []string{"cpu_loaded_per_s", "cpu_stored_per_s"}}, Tier},
}

// ChartsOf returns Charts, and those of the engine's drafts and CPU tier.
func ChartsOf(h *event.Header) []NamedChart {
	charts := slices.Clip(Charts)
	for _, c := range featureCharts {
		if Suits(c.picture, h) {
			charts = append(charts, c.NamedChart)
		}
	}
	return charts
}

// GroupName names a cache group by its number and kind.
func GroupName(h *event.Header, n int) string {
	return "group " + strconv.Itoa(n) + ", " + analysis.GroupKind(h.Groups[n])
}

// TableCounts counts the entries of a request's table in one group.
type TableCounts struct{ Held, Shared, Null int }

// CountTable counts a table's entries. A null one has no block: the group has let it go, or never needed it.
func CountTable(pool *state.Pool, table []int32) (n TableCounts) {
	for _, b := range table {
		if b == pool.Null {
			n.Null++
			continue
		}
		if n.Held++; pool.Refs[b] > 1 {
			n.Shared++
		}
	}
	return n
}

// Describe words the counts of a table in a group.
func (n TableCounts) Describe(g event.Group) string {
	text := words.Plural(n.Held, "block")
	if IsMamba(g) {
		text = words.Plural(n.Held, "state")
	}
	if n.Shared > 0 {
		text += ", " + words.Count(n.Shared) + " shared"
	}
	if n.Null > 0 {
		text += ", " + DescribeNulls(g, n.Null)
	}
	return text
}

// DescribeNulls says why that many entries of a table have no block.
func DescribeNulls(g event.Group, entries int) string {
	if IsMamba(g) {
		return words.Count(entries) + " not kept"
	}
	return words.Count(entries) + " left behind"
}

// MissOf says which tokens a request had to compute again because its hit was cut short, or "". d may be nil.
func MissOf(d *analysis.Detail) string {
	for i := 0; d != nil && i < len(d.Prompt); i++ {
		if t := &d.Prompt[i]; t.Cut != nil {
			return words.Plural(t.Tokens, "token") + " missed: " + t.Text + "."
		}
	}
	return ""
}

// ChecksUntil returns those of a request's steps that had completed by a time, and the drafts that they had.
func ChecksUntil(checks []analysis.DraftCheck, t float64) (past []analysis.DraftCheck, proposed, accepted int) {
	for i, c := range checks {
		if c.Time > t {
			return checks[:i], proposed, accepted
		}
		proposed, accepted = proposed+c.Proposed, accepted+c.Accepted
	}
	return checks, proposed, accepted
}

// DraftsInFlight returns the drafts that a step has yet to check: those of one request, or of all for 0.
func DraftsInFlight(h *event.Header, step *state.Step, req int) (drafts int) {
	if step == nil || step.Done {
		return 0
	}
	for _, g := range step.Grants {
		if req == 0 || g.Req == req {
			drafts += analysis.DraftsIn(h, g)
		}
	}
	return drafts
}

// Verdict words what became of some drafts.
func Verdict(proposed, accepted int) string {
	return words.Count(accepted) + " accepted, " + words.Count(proposed-accepted) + " rejected"
}

// TierUnknown is said in place of a CPU tier's contents.
const TierUnknown = "unknown: the recording does not show it here"

// TierFill says how full the CPU tier is.
func TierFill(level *analysis.TierLevel) string {
	switch {
	case !level.Used.Known():
		return TierUnknown
	case !level.Capacity.Known():
		return words.Plural(int(level.Used), "block")
	}
	return words.Count(int(level.Used)) + " of " + words.Plural(int(level.Capacity), "block")
}
