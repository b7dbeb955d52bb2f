package report

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/kvreel/kvreel/recorder/analysis"
	"github.com/kvreel/kvreel/recorder/event"
)

// provenance goes with any answer that is only part of a report.
type provenance struct {
	File    string       `json:"file"`
	Source  event.Source `json:"source"`
	Caveats []string     `json:"caveats"`
}

func (f *File) provenance() provenance {
	return provenance{f.path, f.Header().Source, f.Caveats()}
}

type requestReport struct {
	provenance
	StartUTC string `json:"start_utc,omitempty"`
	*analysis.Detail
	*analysis.RunDetail // nil unless the request is of a run
}

// inRun returns the engine's part of the request's full name, such as "@2", or "" for a lone recording.
func (r *requestReport) inRun() string {
	if r.RunDetail == nil {
		return ""
	}
	return strings.TrimPrefix(r.FullName, r.Name)
}

// match is a request that an id names.
type match struct {
	run *Run
	analysis.RunRequest
}

func (m match) explain() *requestReport {
	f := m.run.files[m.File]
	if m.run.isLone() {
		d := f.Request(m.Req)
		return &requestReport{provenance: f.provenance(), StartUTC: f.UTC(d.Start), Detail: d}
	}
	d := m.run.Request(m.File, m.Req)
	return &requestReport{provenance{f.path, f.Header().Source, m.run.Caveats()}, f.UTC(d.Start), &d.Detail, d}
}

// Request explains one request, or lists those of a trace. It looks in every file.
func Request(runs []*Run, id string) (Answer, error) {
	const shown = 5
	var all []match
	for _, run := range runs {
		for _, request := range run.Find(id) {
			all = append(all, match{run, request})
		}
	}
	var found []*requestReport
	for _, m := range all[:min(len(all), mostExplained)] {
		found = append(found, m.explain())
	}
	matches := len(all)
	switch traced := slices.IndexFunc(found, func(r *requestReport) bool { return r.isOfTrace(id) }); {
	case matches == 0:
		var hints []string
		for _, run := range runs {
			hints = append(hints, run.searchHint(id))
		}
		return nil, notFound(id, commonHint(hints), "--csv - lists them all")
	case matches == 1:
		return found[0], nil
	case traced >= 0:
		return listTrace(found[traced].TraceID, found, matches), nil
	case matches == len(found) && areOneCall(found):
		return &childrenReport{found}, nil
	}
	var names []string
	for _, r := range found[:min(len(found), shown)] {
		namesake := func(other *requestReport) bool { return other != r && other.File == r.File && other.Name == r.Name }
		if slices.ContainsFunc(found, namesake) { // their client used one id twice
			names = append(names, fmt.Sprintf("%d%s (the handle of one %s in %s)", r.Req, r.inRun(), r.Name, r.File))
		} else {
			names = append(names, fmt.Sprintf("%s (%.60q in %s)", r.Name+r.inRun(), r.ID, r.File))
		}
	}
	return nil, fmt.Errorf("%d requests match %.80q, such as %s: name one", matches, id, strings.Join(names, ", "))
}

// completionPrompt takes apart vLLM's id for a prompt of a completion: the completion's id, and the prompt's index.
var completionPrompt = regexp.MustCompile(`^(?:\d+_)?(cmpl-.*)-(\d{1,7})(?:-[0-9a-f]{8})?$`)

func areOneCall(requests []*requestReport) bool {
	for i, next := range requests {
		if slices.ContainsFunc(requests[:i], func(r *requestReport) bool { return !areSiblings(r.ID, next.ID) }) {
			return false
		}
	}
	return true
}

// areSiblings reports whether two of vLLM's ids come from one call: one with n above 1, or a completion of several prompts.
func areSiblings(a, b string) bool {
	parentA, isChildA := strings.CutPrefix(strings.TrimLeft(a, "0123456789"), "_")
	parentB, isChildB := strings.CutPrefix(strings.TrimLeft(b, "0123456789"), "_")
	if isChildA && isChildB && parentA == parentB {
		return true
	}
	// A client that sends one id twice makes two prompts with the same index.
	x, y := completionPrompt.FindStringSubmatch(a), completionPrompt.FindStringSubmatch(b)
	return x != nil && y != nil && x[1] == y[1] && x[2] != y[2]
}

// childrenReport explains a call with n above 1 or several prompts, which the engine runs as a request for each output.
type childrenReport struct {
	Children []*requestReport `json:"children"`
}

func (r *childrenReport) print(p *page) {
	p.line("The engine ran it as %d requests, one for each of its outputs.", len(r.Children))
	for _, child := range r.Children {
		p.line("")
		child.print(p)
	}
}

type blockReport struct {
	provenance
	analysis.BlockLife
}

// Block tells the life of the contents that a block of an engine had at a time.
func Block(r *Run, engine string, block int32, at float64) (Answer, error) {
	f, err := r.fileAt(engine, at)
	if err != nil {
		return nil, err
	}
	switch blocks := f.Header().Settings.NumBlocks; {
	case blocks == 0:
		return nil, fmt.Errorf("%s is %s and does not show the pool", f.path, f.Header().Source)
	case block < 0 || int(block) >= blocks:
		return nil, fmt.Errorf("%s has blocks 0 to %d", f.path, blocks-1)
	}
	return &blockReport{f.provenance(), f.Block(block, at)}, nil
}

func (r *provenance) printSource(p *page, subject string) {
	p.line("%s in %s (%s)", subject, r.File, r.Source)
	for _, caveat := range r.Caveats {
		p.wrap(2, caveat)
	}
}

func (r *requestReport) print(p *page) {
	r.printSource(p, r.Name)
	if r.RunDetail != nil {
		p.line("  sent to %s; in the run it is %s", r.Engine, r.FullName)
	}
	if r.ID != r.Name && r.ID != "" {
		p.line("  id %s", r.ID)
	}
	if r.TraceID != "" {
		p.line("  trace %s", r.TraceID)
	}
	if properties := r.Properties(); len(properties) > 0 {
		p.line("  %s", strings.Join(properties, "; "))
	}
	arrived := strings.TrimSuffix(fmt.Sprintf("%.3f s, %s", r.Start, r.StartUTC), ", ")
	p.line("  arrived at %s; prompt %s, output %s; priority %d; status %s", arrived, Count(r.PromptTokens), Count(r.GeneratedTokens), r.Priority, r.Status)
	if r.Source != event.Observed {
		who := "engine"
		if r.RunDetail != nil && r.Story != nil {
			who = "this half"
		}
		p.line("  %s: TTFT %s, TPOT %s, end to end %s", who, Seconds(r.TTFT), Seconds(r.TPOT), Seconds(r.E2E))
	}
	if c := r.Client; c != nil {
		p.line("  client: TTFT %s, TPOT %s, end to end %s; its id is %s", Seconds(c.TTFT), Seconds(c.TPOT), Seconds(c.E2E), c.ID)
		if c.Error != "" {
			p.wrap(2, "It failed: "+c.Error)
		}
	}
	p.line("")
	if r.RunDetail != nil && r.Story != nil && printStory(p, r.Story) {
		p.heading("The half on %s", r.Engine)
		p.wrap(2, r.Elsewhere.Text)
		r.printDetails(p)
		return
	}
	p.wrap(0, r.Answer.Text)
	if r.RunDetail != nil {
		p.wrap(0, r.Elsewhere.Text)
	}
	split := func(what string, s *analysis.Split) {
		p.heading("Where its %s %s went", Seconds(s.Seconds), what)
		var rows [][]string
		for _, part := range s.Parts {
			rows = append(rows, []string{Seconds(part.Seconds), part.Text + " (" + showLink(part.Link) + ")"})
		}
		p.table("rl", rows)
	}
	if r.ToFirstToken != nil && r.TTFT.Known() {
		split("to first token", r.ToFirstToken)
	}
	if r.End.Known() {
		split("in all", &r.Life)
	} else {
		split("so far", &r.Life)
	}
	r.printDetails(p)
}

func (r *requestReport) printDetails(p *page) {
	p.heading("Its prompt")
	var rows [][]string
	for _, t := range r.Prompt {
		if t.Class == analysis.ClassEvicted && t.Link != nil {
			t.Text += fmt.Sprintf(" (block %d, %s)", *t.Link.Block, showLink(*t.Link))
		}
		rows = append(rows, []string{Count(t.Tokens), t.Text})
	}
	p.table("rl", rows)
	printDrafts(p, "Its drafts", r.Drafts)
	if len(r.Gaps) > 0 {
		p.heading("Its longest gaps between tokens")
		rows = nil
		for _, g := range r.Gaps {
			rows = append(rows, []string{Seconds(g.Seconds), g.Text + " (" + showLink(g.Link) + ")"})
		}
		p.table("rl", rows)
	}
	if len(r.Preempted) > 0 {
		p.heading("Its preemptions")
		for _, cost := range r.Preempted {
			p.wrap(2, showLink(cost.Link)+": "+cost.Text)
		}
	}
	var output strings.Builder
	for _, piece := range r.Output {
		output.WriteString(piece.Text)
	}
	if r.PromptText != "" || output.Len() > 0 {
		p.heading("Its text (at most 400 characters of each; --json has all)")
		p.line("  prompt: %.400s", r.PromptText)
		p.line("  output: %.400s", output.String())
	}
}

func (r *blockReport) print(p *page) {
	r.printSource(p, fmt.Sprintf("Block %d", r.Block))
	if r.Earlier != nil {
		p.heading("What it held until then")
		printLife(p, r.Earlier)
		p.heading("What it holds from then on")
	} else {
		p.line("")
	}
	printLife(p, &r.BlockLife)
}

func printLife(p *page, r *analysis.BlockLife) {
	var rows [][]string
	for i, e := range r.Events {
		if rows = append(rows, []string{showLink(e.Link), e.Text}); i == 0 && r.Skipped > 0 {
			rows = append(rows, []string{"", Count(r.Skipped) + " more events"})
		}
	}
	if r.More {
		rows = append(rows, []string{"", "and more; a later --at shows them"})
	} else if len(rows) == 0 {
		rows = append(rows, []string{"The recording shows no use of it."})
	}
	p.table("l", rows)
}
