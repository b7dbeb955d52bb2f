package draft

import (
	"cmp"
	"slices"
	"strings"

	"github.com/kvreel/kvreel/app/internal/slide"
	"github.com/kvreel/kvreel/app/view"
	"github.com/kvreel/kvreel/app/words"
	"github.com/kvreel/kvreel/recorder/analysis"
	"github.com/kvreel/kvreel/recorder/event"
	"github.com/kvreel/kvreel/recorder/experiment"
)

// Draft is all that the cues are made from.
type Draft struct {
	*Facts
	Header *event.Header
	Advice *experiment.Advice // nil if no change was tried
	// Figures holds what the picture Change compares for each of Tries. One that could not be simulated is left out.
	Figures map[string][]analysis.Shift

	// Files has, for each of the latest Cues, the place in the run of the file that it is about.
	Files []int

	cues   []analysis.Cue
	file   int            // that the next cue is about
	charts []string       // that have been shown
	fixes  map[string]int // the place among cues of each change that has been shown, by its Try
}

// advised returns what came of a case's trials, or nil.
func (d *Draft) advised(c *Case) *experiment.AdvisedFinding {
	if d.Advice != nil {
		for i := range d.Advice.Findings {
			if f := &d.Advice.Findings[i]; f.Kind == c.Kind && f.Title == c.Title {
				return f
			}
		}
	}
	return nil
}

// passed returns a case's change, if one has passed its trial.
func (d *Draft) passed(c *Case) map[string]string {
	if f := d.advised(c); f != nil && f.Status == experiment.AdviceHelps {
		return f.Prediction.Settings
	}
	return nil
}

// mainCases returns the findings that get slides: the costliest of each family, or one that is nearly as costly and,
// unlike that, has a fix.
func (d *Draft) mainCases() (told []*Case) {
	const most, nearly = 3, 0.5
	for i := range d.Cases {
		c := &d.Cases[i]
		like := slices.IndexFunc(told, func(other *Case) bool { return storyOf(other.Kind).family == storyOf(c.Kind).family })
		switch {
		case like < 0:
			told = append(told, c)
		case d.passed(told[like]) == nil && d.passed(c) != nil && c.Cost >= nearly*told[like].Cost:
			told[like] = c
		}
	}
	return told[:min(len(told), most)]
}

// Tries returns the changes that have passed their trials and get a slide, as view.View.Try has them.
func (d *Draft) Tries() (tries []string) {
	for _, c := range d.mainCases() {
		if try := slide.Try(d.passed(c)); try != "" && !slices.Contains(tries, try) {
			tries = append(tries, try)
		}
	}
	if len(tries) > 1 && d.Advice.Combined != nil {
		if all := slide.Try(d.Advice.Combined.Settings); !slices.Contains(tries, all) {
			tries = append(tries, all)
		}
	}
	return tries
}

// Title returns one for the talk.
func (d *Draft) Title() string {
	if len(d.Cases) == 0 && d.Run != nil {
		return "A look inside the replicas"
	}
	if len(d.Cases) == 0 {
		return "A look inside the engine"
	}
	return d.mainCases()[0].Title + ": what happened, and why"
}

// Cues returns the talk: the setting, and then each finding's symptom, cause, worst case and fix.
func (d *Draft) Cues() []analysis.Cue {
	d.cues, d.charts, d.fixes = nil, nil, map[string]int{}
	d.Files, d.file = nil, 0
	d.tellSetting()
	told := d.mainCases()
	for i, c := range told {
		d.tellCase(c, [...]string{"The symptom: ", "A second symptom: ", "A third symptom: "}[i])
	}
	switch {
	case len(told) == 0 && d.Run != nil:
		d.tellRunNoFinding()
	case len(told) == 0:
		d.tellNoFinding()
	case len(d.Tries()) > 1 && d.Advice.Combined != nil:
		d.tellAllFixes()
	}
	for i := range d.Cases {
		if c := &d.Cases[i]; !slices.Contains(told, c) {
			d.note("Also found, and given no slide: " + c.Title + ". " + c.evidence())
		}
	}
	return d.cues
}

// add appends a cue. v is the usual view, with what the cue changes.
func (d *Draft) add(t float64, title, caption string, v view.View, notes ...string) {
	cue := event.Cue{Title: title, Caption: strings.TrimSpace(caption), Req: v.Req}
	v.Req = 0
	cue.View = v.Encode(view.Default())
	d.cues = append(d.cues, analysis.Cue{Time: t, Step: d.Steps[stepKey(d.file, t)], Cue: cue})
	d.Files = append(d.Files, d.file)
	d.note(notes...)
}

// note adds paragraphs to the latest cue's notes.
func (d *Draft) note(paragraphs ...string) {
	cue := &d.cues[len(d.cues)-1]
	for _, text := range paragraphs {
		cue.Notes = strings.TrimSpace(cue.Notes + "\n\n" + text)
	}
}

func showing(picture string, spot ...string) view.View {
	v := view.Default()
	v.Picture, v.Spot = picture, strings.Join(spot, ",")
	return v
}

func chart(name string) view.View {
	v := showing(slide.Chart)
	v.Chart = name
	return v
}

func (d *Draft) tellSetting() {
	s, m := &d.Summary, &d.Setting
	notes := []string{
		"This recording is " + string(s.Source) + ". It has " + words.Plural(s.Requests, "request") + " in " + s.Duration.Format(analysis.UnitSeconds) + ".",
		"Time to first token: median " + s.TTFT.P50.Format(analysis.UnitSeconds) + ", p99 " + s.TTFT.P99.Format(analysis.UnitSeconds) +
			". Hit rate: " + s.HitRate.Format(analysis.UnitShare) + ". Preemptions: " + s.Preemptions.Format(analysis.UnitCount) + ".",
	}
	notEnded, noHitCount := s.LeftOut()
	notes = append(append(notes, notEnded, noHitCount), s.Caveats...)
	if d.Run != nil {
		d.tellRunSetting(notes)
		return
	}
	if d.Header.Settings.NumBlocks > 0 {
		d.add(m.Time, "The setting: one engine and its memory",
			"Requests share a KV cache of "+words.Plural(m.Blocks, "block")+". Here: "+describeLoad(m)+".", showing(slide.Pool), notes...)
		return
	}
	caption := "This is what the engine's clients could see."
	if line, i := slide.Highest(slide.FindChart(slide.ChartArrivals).Lines(&d.Series)); line != nil {
		caption = "Requests arrive at up to " + line.Values[i].Format(line.Unit) + "."
	}
	d.add(m.Time, "The setting: the load", caption, chart(slide.ChartArrivals), notes...)
}

func (d *Draft) tellNoFinding() {
	verdict := "kvreel found nothing that cost requests much time."
	switch d.Header.Source {
	case event.Observed:
		verdict = "This recording did not see the engine, so it shows no causes."
	case event.Imported:
		verdict = "This recording has states but no causes, so only preemptions were judged."
	}
	r := d.Slowest
	if r == nil {
		d.add(d.Setting.Time, "No findings", "No request's time to first token is known, so there is little to judge.", chart(slide.ChartArrivals))
		return
	}
	if _, caption, ok := symptom(&d.Series, slide.ChartTTFT, r.Start); ok {
		verdict += " " + caption
	}
	d.add(r.Start, "No findings", verdict, chart(slide.ChartTTFT), "No finding does not mean that nothing could be faster. What if… tries other settings.")
	d.tellRequest("The slowest request", r, r.Start, &story{})
}

// tellEngineCase tells a finding about one engine. In a run, whose symptoms no one engine's chart shows, it starts at the cause.
func (d *Draft) tellEngineCase(c *Case, opening string) {
	story, cause := storyOf(c.Kind), "The cause: "
	if d.Run == nil {
		d.tellSymptom(c, &story, opening)
	} else {
		cause = "On " + c.In.Engine + ": "
	}
	counts, parts := story.counts(&c.Moment)
	if c.Prefilling != nil {
		parts = []string{slide.Request(c.Prefilling.Req), slide.Running}
	}
	title := cause + cmp.Or(story.cause, strings.ToLower(c.Title[:1])+c.Title[1:])
	d.add(c.Moment.Time, title, story.because+" "+counts, showing(slide.Pool, parts...), c.Title+". "+c.evidence())
	if c.Request != nil {
		d.tellRequest("The worst case: "+story.family.worstCase(), c.Request, c.Moment.Time, &story)
	}
}

func (d *Draft) tellCase(c *Case, opening string) {
	d.file = c.Moment.File
	if !d.tellRunCase(c, opening) {
		d.tellEngineCase(c, opening)
	}
	switch f := d.advised(c); {
	case f == nil:
		d.note("No change was tried, so there is no slide for a fix. " + c.Advice)
	case f.Status != experiment.AdviceHelps:
		d.note("No change passed its trial, so there is no slide for a fix. " + f.Advice)
	default:
		d.tellFix("A fix", f.Prediction.Changes(), f.Prediction.Settings, f.Prediction.FigureOf(f).Key, c.Moment.Time, f.Advice)
	}
}

// tellSymptom shows the first of a story's charts that has something to show, and that the talk has not yet used.
func (d *Draft) tellSymptom(c *Case, story *story, opening string) {
	for _, repeat := range []bool{false, true} {
		for _, name := range story.charts {
			t := c.Moment.Time
			if name == slide.ChartTTFT || name == slide.ChartHits { // which go by arrival
				t = c.arrival()
			}
			if title, caption, ok := symptom(&d.Series, name, t); ok && (repeat || !slices.Contains(d.charts, name)) {
				d.charts = append(d.charts, name)
				d.add(t, opening+title, caption, chart(name), "The playhead is at the worst case of the finding “"+c.Title+"”.", describeCost(c))
				return
			}
		}
	}
}

func describeCost(c *Case) string {
	text := ""
	if c.Cost.Known() {
		text = "Requests lost about " + c.Cost.Format(analysis.UnitSeconds) + " to it, added up over all of them. "
	}
	if e := c.Episode; e != nil {
		text += "It was worst from " + words.Stretch(e.From, e.To) + ". "
	}
	return text + c.Figure.Label + ", over the whole recording: " + c.Figure.Value.Format(c.Figure.Unit) + "."
}

// tellRequest shows what a story has cost one request. If the picture would be about something else, it gives no slide.
func (d *Draft) tellRequest(title string, r *analysis.Detail, t float64, story *story) {
	aboutPrompt := story.family == misses
	told := slices.IndexFunc(r.Answer.Causes, func(p analysis.Part) bool { return len(story.spent) == 0 || slices.Contains(story.spent, p.Cause) })
	v, caption := showing(slide.Time), ""
	var evicted *analysis.Tokens // the longest run
	notes := r.Answer.Text
	for i := range r.Prompt {
		if run := &r.Prompt[i]; run.Class == analysis.ClassEvicted && (evicted == nil || run.Tokens > evicted.Tokens) {
			evicted = run
		}
	}
	switch {
	case aboutPrompt && evicted != nil:
		v.Spot = slide.PromptClass(string(evicted.Class))
		caption = words.Count(evicted.Tokens) + " of its " + words.Plural(r.PromptTokens, "prompt token") + " had been in the cache, but were evicted before it needed them."
	case aboutPrompt && r.CachedTokens.Known():
		v.Spot = slide.Prompt
		caption = r.CachedTokens.Format(analysis.UnitCount) + " of its " + words.Plural(r.PromptTokens, "prompt token") + " were found in the cache."
	case told >= 0:
		main := &r.Answer.Causes[told]
		v.Spot = slide.Cause(string(main.Cause))
		caption = "It spent " + words.Duration(main.Seconds) + " of " + words.Duration(r.Answer.Seconds) + " " + spentOn(main) + "."
	default:
		return
	}
	for _, p := range r.Answer.Causes {
		notes += "\n" + words.Duration(p.Seconds) + ": " + p.Text
	}
	v.Req = r.Req
	d.add(t, title, caption, v, unnamed(notes, r.Name, "this request"))
}
