package report

import "github.com/kvreel/kvreel/recorder/analysis"

// printStory prints a request that was prefilled on one engine and decoded on another, and reports whether it had both halves.
func printStory(p *page, s *analysis.Story) (whole bool) {
	if s.Prefill == nil || s.Decode == nil {
		p.wrap(0, s.Text)
		return false
	}
	p.line("Prefilled on %s as %s, and decoded on %s as %s", s.Prefill.Engine, s.Prefill.FullName, s.Decode.Engine, s.Decode.FullName)
	p.line("  both halves: TTFT %s, end to end %s", Seconds(s.TTFT), Seconds(s.E2E))
	p.line("")
	p.wrap(0, s.Text)
	if s.TTFT.Known() {
		printStoryParts(p, "to first token", s.ToFirstToken)
	} else {
		printStoryParts(p, "in the recording", s.ToFirstToken)
	}
	printStoryParts(p, "after that", s.AfterFirstToken)
	return true
}

func printStoryParts(p *page, what string, parts []analysis.StoryPart) {
	if len(parts) == 0 {
		return
	}
	var rows [][]string
	seconds := 0.0
	for _, part := range parts {
		where := ""
		if part.Engine != "" {
			where = "on " + part.Engine
		}
		seconds += part.Seconds
		rows = append(rows, []string{Seconds(part.Seconds), where, part.Text + " (" + showLink(part.Link) + ")"})
	}
	p.heading("Where its %s %s went", Seconds(seconds), what)
	p.table("rl", rows)
}
