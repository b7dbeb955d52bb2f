package model

import (
	"slices"

	"github.com/kvreel/kvreel/app/internal/draft"
	"github.com/kvreel/kvreel/app/internal/library"
	"github.com/kvreel/kvreel/app/words"
	"github.com/kvreel/kvreel/app/work"
	"github.com/kvreel/kvreel/recorder/analysis"
	"github.com/kvreel/kvreel/recorder/event"
)

// Drafting is a talk that is being drafted, and what that waits for.
type Drafting struct {
	Stage       string
	Done, Total int64 // of the stage; Total is 0 if it is not known

	recording *library.Recording
	run       *library.Run
	edits     int // that the talk had at the start
	facts     library.Query[struct{}, draft.Facts]
	asker     library.Asker
}

// StartDraft begins to draft a talk about the whole of the current recording, or of its run of replicas.
func (m *Model) StartDraft() {
	m.Pause()
	m.Recover() // so that trials which failed are run again
	m.Drafting = &Drafting{recording: m.Current(), edits: len(m.Current().Undoable), asker: library.Asker{Library: m.Library}}
}

// advanceDraft follows every change. It asks for what the draft still lacks, and adds the cues once it has all.
func (m *Model) advanceDraft() {
	w, r := m.Drafting, m.Current()
	if w == nil {
		return
	}
	if r == nil || library.Index(r.Whole(), w.recording.Ref) < 0 {
		m.Drafting, m.Notice = nil, "No talk was drafted, since "+w.recording.Name+" is no longer shown."
		return
	}
	w.recording = r     // a live recording goes on in another
	if r.Run != w.run { // a file has joined, so the facts name others
		w.run, w.facts = r.Run, library.Query[struct{}, draft.Facts]{}
	}
	m.Library.Start(m.ChangeSubject())
	d, err := m.gatherDraft(w, m.ChangeSubject())
	switch {
	case err != nil:
		m.Drafting, m.Problem = nil, "No talk was drafted: "+err.Error()+"."
	case d != nil && !m.awaitsPicture() && m.Filming == nil:
		m.Drafting = nil
		m.takeDraft(d, len(r.Undoable) == w.edits)
	}
}

// gatherDraft returns nil while it has to wait.
func (m *Model) gatherDraft(w *Drafting, r *library.Recording) (*draft.Draft, error) {
	if r.BeingRead() || (r.Lost() && m.Opening()) {
		w.Stage, w.Done, w.Total = "reading the recording", r.Progress.Done, r.Progress.Total
		return nil, nil
	}
	if w.facts.Value == nil {
		w.Stage, w.Done, w.Total = "looking for findings", 0, 0
		w.facts.Ask(&w.asker, work.Outline, struct{}{}, r)
		return nil, w.asker.Err
	}
	d := &draft.Draft{Facts: w.facts.Value, Header: m.Current().Header(), Figures: map[string][]analysis.Shift{}}
	if len(d.Cases) == 0 || !r.Done { // changes are tried only once a recording has ended
		return d, nil
	}
	m.Library.Try(r, analysis.Range{})
	if t := &r.Trials; !t.Ended {
		w.Stage, w.Done, w.Total = "trying changes in the simulator", t.Done, t.Total
		return nil, t.Err
	}
	d.Advice = r.Trials.Advice
	for _, try := range d.Tries() {
		m.Library.Predict(r, try)
		p := r.PredictionOf(try)
		if !p.Ended {
			w.Stage, w.Done, w.Total = "simulating "+try, p.Done, p.Total
			return nil, nil
		}
		d.Figures[try] = p.Figures
	}
	return d, nil
}

// takeDraft adds the cues after those that there are, as one edit. With show it goes to the first of them.
func (m *Model) takeDraft(d *draft.Draft, show bool) {
	r := m.Current()
	own := len(r.Cues)
	cues, files := d.Cues(), m.ChangeSubject().Files()
	for i := range cues {
		file := files[d.Files[i]]
		cues[i].Time = file.Player.Clamp(cues[i].Time)
		file.Claim(&cues[i])
	}
	cues = slices.DeleteFunc(cues, func(drafted analysis.Cue) bool {
		return slices.ContainsFunc(r.Cues, func(c analysis.Cue) bool { return c.Caption == drafted.Caption && c.Title == drafted.Title })
	})
	if len(cues) == 0 {
		m.Notice = "The talk already has every cue of the draft."
		return
	}
	m.EditTalk("drafting", func() {
		if h := r.Header(); own == 0 && r.OwnTitle == "" && (h.Title == "" || h.Source == event.Simulated) { // whose title is only its workload
			r.SetTitle(d.Title())
		}
		r.SetCues(slices.Concat(r.Cues, cues))
		if show {
			m.View.From, m.View.To = 0, 0 // the captions are about all of it
			m.GoToCue(own)
		}
	})
	if own > 0 || !m.Editing() {
		m.Notice = "The draft has added " + words.Plural(len(cues), "cue") + " at the end of the talk. Ctrl+Z takes that back."
	}
}
