package scene

import (
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/kvreel/kvreel/recorder/event"
	"github.com/kvreel/kvreel/recorder/internal/digits"
	"github.com/kvreel/kvreel/recorder/state"
)

// view returns the viewer's parameters for what a cue shows.
func (n *narrator) view(c *cue) (string, error) {
	spot, err := n.byHandle(c.Spot)
	if err != nil {
		return "", err
	}
	hide, err := n.byHandle(c.Hide)
	if err != nil {
		return "", err
	}
	var pairs []string
	for _, pair := range [][2]string{{"picture", c.Picture}, {"spot", spot}, {"hide", hide}, {"chart", c.Chart}, {"try", c.Try}} {
		if pair[1] != "" {
			pairs = append(pairs, pair[0]+"="+strings.ReplaceAll(url.QueryEscape(pair[1]), "%2C", ","))
		}
	}
	return strings.Join(pairs, "&"), nil
}

// requestParts lists the kinds of part that belong to a request.
var requestParts = []string{"request", "numbers", "times", "tokens", "newest", "table", "blocks"}

// byHandle rewrites a list of a picture's parts, such as "table:A,queue", with handles in place of the requests' ids.
func (n *narrator) byHandle(list string) (string, error) {
	parts := strings.Split(list, ",")
	for i, part := range parts {
		kind, id, owned := strings.Cut(part, ":")
		if !owned || !slices.Contains(requestParts, kind) {
			continue
		}
		r := n.requests[id]
		if r == nil {
			return "", fmt.Errorf("the part %.40q names no request that has arrived by then", part)
		}
		if r.replica != n.state.Header.Rank {
			return "", fmt.Errorf("the part %.40q names a request of another replica than the cue's", part)
		}
		parts[i] = kind + ":" + strconv.Itoa(r.Req)
	}
	return strings.Join(parts, ","), nil
}

// fill replaces each {figure} in the caption. {figure noun} adds the noun, in the singular or the plural,
// {figure:time} writes seconds as the viewer does, with their unit, and {figure:share} a percentage of all prompt tokens.
func (n *narrator) fill(c *cue) (string, error) {
	var out strings.Builder
	for rest := c.Caption; rest != ""; {
		before, after, found := strings.Cut(rest, "{")
		if out.WriteString(before); !found {
			break
		}
		var inside string
		inside, rest, _ = strings.Cut(after, "}")
		name, noun, _ := strings.Cut(inside, " ")
		name, isTime := strings.CutSuffix(name, ":time")
		name, isShare := strings.CutSuffix(name, ":share")
		value, ok := n.figure(c, name)
		if !ok {
			return "", fmt.Errorf("there is no figure %.40q at that moment", name)
		}
		if isTime {
			out.WriteString(digits.Seconds(value))
			continue
		}
		if isShare {
			all, _ := n.figure(c, "prompt_tokens")
			out.WriteString(digits.Percent(value / all))
			continue
		}
		if out.WriteString(number(value)); noun != "" {
			if out.WriteString(" " + noun); value != 1 {
				out.WriteByte('s')
			}
		}
	}
	return out.String(), nil
}

// number writes a count with commas, and seconds to a tenth.
func number(value float64) string {
	whole, tenths, _ := strings.Cut(strconv.FormatFloat(value, 'f', 1, 64), ".")
	whole = digits.Group(whole)
	if tenths != "0" {
		return whole + "." + tenths
	}
	return whole
}

func (n *narrator) figure(c *cue, name string) (float64, bool) {
	if dot := strings.LastIndex(name, "."); dot >= 0 {
		if r := n.requests[name[:dot]]; r != nil {
			return n.requestFigure(r, name[dot+1:])
		}
		return 0, false
	}
	s := n.state
	if name == "seconds" {
		return s.Time, true
	}
	settings, pool := &s.Header.Settings, &s.Pool
	figures := map[string]int{
		"blocks": c.blocks, "block_size": settings.BlockSize, "capacity": pool.Capacity(), "pool": settings.NumBlocks,
		"budget": settings.MaxNumBatchedTokens, "seats": settings.MaxNumSeqs,
		"free": pool.NumFree(), "empty": pool.Empty, "cached": pool.Cached, "shared": pool.Shared, "used": pool.Used + pool.Shared,
		"running": len(s.Running), "waiting": len(s.Waiting), "drafts": settings.NumSpeculativeTokens, "tier_used": n.tierUsed,
	}
	maps.Copy(figures, totalFigures(s))
	if n.chorus != nil {
		n.chorus.addRunFigures(figures)
	}
	for _, g := range s.Header.Groups {
		figures["window"] = max(figures["window"], g.SlidingWindow)
	}
	if s.Last != nil {
		figures["step_tokens"], figures["need"] = s.Last.Tokens, s.Last.Stop.Need
	}
	value, ok := figures[name]
	return float64(value), ok
}

func totalFigures(s *state.State) map[string]int {
	totals := &s.Totals
	return map[string]int{
		"requests": totals.Requests, "steps": totals.Steps, "evictions": totals.Evictions, "preemptions": totals.Preemptions,
		"generated": totals.GeneratedTokens, "prompt_tokens": totals.PromptTokens, "hit_tokens": totals.CachedPromptTokens,
	}
}

func (n *narrator) requestFigure(r *story, name string) (float64, bool) {
	switch name {
	case "waited":
		return r.admitted - r.Queued, r.Admissions > 0
	case "ttft":
		return r.firstToken - r.Queued, r.firstToken > 0
	case "replica":
		return float64(r.replica), n.chorus != nil
	case "elsewhere":
		return float64(r.elsewhere()), n.chorus != nil
	case "here":
		return float64(r.heldHere), n.chorus != nil
	case "holder":
		return float64(r.holder), r.elsewhere() > 0
	}
	if n.chorus != nil {
		n = n.chorus.narrators[r.replica]
	}
	grant := 0
	if step := n.state.Last; step != nil {
		if i := slices.IndexFunc(step.Grants, func(g event.Grant) bool { return g.Req == r.Req }); i >= 0 {
			grant = step.Grants[i].Tokens
		}
	}
	kept, behind := lastTable(r.Request, n.state.Pool.Null)
	value, ok := map[string]int{
		"kept": kept, "behind": behind, "loaded": r.Loaded, "drafted": r.drafted, "accepted": r.accepted, "rejected": r.drafted - r.accepted,
		"prompt": r.PromptLen, "generated": r.Generated, "tokens": r.NumTokens(), "computed": r.Computed,
		"left": r.NumTokens() - r.Computed, "hit": r.Cached, "grant": grant, "blocks": len(r.Tables[0]),
		"spare":      len(r.Tables[0])*n.state.Header.Settings.BlockSize - r.Computed,
		"recomputed": max(min(r.lost, r.Computed)-r.Cached, 0),
		// With no KV cache, each token of the reply would take all the tokens before it. This counts the next one too.
		"uncached": (r.Generated + 1) * (r.PromptLen + r.NumTokens()) / 2,
	}[name]
	return float64(value), ok
}
