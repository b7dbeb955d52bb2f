package model

import (
	"cmp"
	"fmt"
	"math"
	"net/url"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/kvreel/kvreel/app/internal/library"
	"github.com/kvreel/kvreel/app/internal/story"
	"github.com/kvreel/kvreel/app/view"
	"github.com/kvreel/kvreel/recorder/event"
)

// StoryDialog lists the playground's goals, and all that has happened there.
const StoryDialog = "story"

// firstMoment is where a visit begins, in seconds: the first prompt has been computed, so that sending it again hits.
const firstMoment = 1.2

// Playground is the prompts sent so far. Each change simulates them all again, which gives the same past and a new
// future, so that the result is an ordinary recording that can be scrubbed, analysed and shared.
type Playground struct {
	Script        // of the latest playground on screen; it has no Blocks until there has been one
	Prompt string // that is being typed
}

func isPlayground(r *library.Recording) bool {
	_, is := scriptQuery(r.Ref)
	return is
}

// InPlayground reports whether the current recording is the playground's, on its stage or in the workbench.
func (m *Model) InPlayground() bool { return m.Current() != nil && isPlayground(m.Current()) }

// LinkHoldsPrompts reports whether a link to what is open has in it the text that was typed in the playground.
func (m *Model) LinkHoldsPrompts() bool {
	return slices.ContainsFunc(m.Recordings, func(r *library.Recording) bool { return isPlayground(cmp.Or(r.Base, r)) })
}

// OpenPlayground goes to the playground, with whatever has been sent there on this visit.
func (m *Model) OpenPlayground() {
	if m.Playground.Blocks == 0 {
		m.ClearPlayground()
		return
	}
	m.enterPlayground(m.Playground.Script)
}

// ClearPlayground starts the playground afresh. The browser's Back undoes that.
func (m *Model) ClearPlayground() {
	m.enterPlayground(firstScript())
	if m.View.Mode == view.Playground {
		m.Playground.Prompt = firstPrompt
	}
}

func (m *Model) enterPlayground(s Script) {
	m.ShowDialog("")
	o := &opening{view: view.Default(), jump: true}
	o.view.Mode, o.view.Time, o.view.Playing = view.Playground, max(s.Sent[len(s.Sent)-1].At, firstMoment), !m.ReducedMotion
	m.openRefs([]string{s.ref()}, o)
}

// TypePrompt changes the prompt that is being typed, whose field takes no more than LongestPrompt characters.
func (m *Model) TypePrompt(text string) {
	characters := []rune(text)
	m.Playground.Prompt = string(characters[:min(len(characters), LongestPrompt)])
}

// Send adds prompts, whose times count from the playhead, and plays on. Those that have yet to arrive still do.
func (m *Model) Send(prompts ...Sent) {
	const delay = 0.05 // seconds, so that the arrival is seen
	g, now := m.latestScript(), m.Current().Player.Clamp(m.View.Time)
	if room := MostPrompts - len(g.Sent); len(prompts) > room {
		m.Notice = fmt.Sprintf("Nothing was sent: the playground holds at most %d prompts, and has %d. “Start over” makes room.", MostPrompts, len(g.Sent))
		return
	}
	if m.PromptsToCome() > 0 && m.Current().State().Request(m.View.Req) == nil { // their handles are about to change
		m.View.Req = 0
	}
	prompts = slices.Clone(prompts)
	for i := range prompts {
		prompts[i].At = event.Round(now + delay + prompts[i].At)
	}
	m.Notice = ""
	m.rerun(g.with(prompts...), m.playOn)
}

// ResizePlayground shows the same moment as it would have been with a pool of another size.
func (m *Model) ResizePlayground(blocks int) {
	wasAtEnd := m.View.Time >= m.Current().Index().End
	m.rerun(Script{blocks, m.latestScript().Sent}, func() {
		if wasAtEnd && m.View.Time < m.Current().Index().End {
			m.playOn()
		}
	})
}

func (m *Model) playOn() {
	if !m.View.Playing {
		m.TogglePlaying()
	}
}

// PromptsToCome counts the prompts that have been sent for a moment after the playhead.
func (m *Model) PromptsToCome() (n int) {
	for _, s := range m.Playground.Sent {
		if s.At > m.Current().Player.Time {
			n++
		}
	}
	return n
}

// awaitsRerun reports whether the worker is simulating a change to the playground that is on screen.
func (m *Model) awaitsRerun() bool {
	return m.opening != nil && m.opening.continues && isPlayground(m.opening.recordings[0])
}

// latestScript returns the script that a change builds on: the one that the worker is simulating, or else that on screen.
func (m *Model) latestScript() Script {
	if m.awaitsRerun() {
		return scriptOf(m.opening.recordings[0])
	}
	return m.Playground.Script
}

// rerun puts another script in the place of the one on screen, at the same moment, once the worker has simulated it.
func (m *Model) rerun(s Script, shown func()) {
	r, err := m.playgroundFile(s.ref())
	if err != nil {
		m.Problem = err.Error()
		return
	}
	r.Continue(m.Current())
	m.View.Step, m.View.Block = view.None, min(m.View.Block, s.Blocks)
	m.open(&opening{recordings: []*library.Recording{r}, continues: true, finished: shown})
}

func (m *Model) playgroundFile(ref string) (*library.Recording, error) {
	query, _ := scriptQuery(ref)
	s, err := parseScript(query)
	if err != nil {
		return nil, err
	}
	return m.Library.Playground(ref, story.Script(s)), nil
}

func scriptOf(playground *library.Recording) Script {
	query, _ := scriptQuery(playground.Ref)
	s, _ := parseScript(query) // playgroundFile has accepted it
	return s
}

// followPlayground notes the script of a playground that has come on screen.
func (m *Model) followPlayground() {
	if i := slices.IndexFunc(m.Recordings, isPlayground); i >= 0 {
		m.Playground.Script = scriptOf(m.Recordings[i])
	}
}

// playgroundFragment is Fragment for the playground's stage. shown is the view's own parameters.
func (m *Model) playgroundFragment(shown string) string {
	query, _ := scriptQuery(m.Current().Ref)
	pairs := []string{shown, query}
	if typed := m.Playground.Prompt; typed != firstPrompt {
		pairs = append(pairs, promptParameter+"="+url.QueryEscape(typed))
	}
	return strings.Join(slices.DeleteFunc(pairs, func(pair string) bool { return pair == "" }), "&")
}

// arriveInPlayground completes the view that an address names, and takes from it what was being typed.
func (m *Model) arriveInPlayground(v *view.View, named url.Values) {
	if typed := named.Get(promptParameter); named.Has(promptParameter) {
		if m.TypePrompt(typed); utf8.RuneCountInString(typed) > LongestPrompt {
			m.Notice = fmt.Sprintf("The text that this link puts in the prompt's field was cut to %d characters.", LongestPrompt)
		}
	} else {
		m.Playground.Prompt = firstPrompt
	}
	if math.IsInf(v.Time, -1) && !named.Has(sentParameter) {
		v.Time = firstMoment
	}
}
