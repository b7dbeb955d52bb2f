//go:build js

package app

import (
	"cmp"
	"errors"
	"math"
	"slices"
	"strconv"
	"strings"

	goapp "github.com/maxence-charriere/go-app/v10/pkg/app"

	"github.com/kvreel/kvreel/app/browser"
	"github.com/kvreel/kvreel/app/view"
	"github.com/kvreel/kvreel/app/words"
	"github.com/kvreel/kvreel/recorder/event"
	"github.com/kvreel/kvreel/recorder/sim/scene"
	"github.com/kvreel/kvreel/recorder/store"
)

const (
	firstPrompt    = "Why does my second question get a faster answer?"
	playgroundPool = 24 // usable blocks
)

var burstPrompts = []string{
	"You are a helpful guide. What is a token?", "You are a helpful guide. Why cache a prefix?",
	"Write a short poem about memory.", "You are a helpful guide. What is a batch?", "Name three uses of a queue.",
}

// playground is the prompts sent so far. Each change simulates them all again, which gives the same past and a new
// future, so that the result is an ordinary recording that can be scrubbed, analysed and shared.
type playground struct {
	sent   []sent
	blocks int
}

type sent struct {
	prompt string
	at     float64
}

func (p *page) openPlayground() {
	p.dialog, p.playground, p.form["prompt"] = "", playground{blocks: playgroundPool}, firstPrompt
	p.simulatePlayground(0)
}

func (p *page) doPlayground(action, arg string) (known bool) {
	g, now := &p.playground, max(p.view.Time, 0)
	switch action {
	case "send", "send-twice", "burst":
		prompt := strings.TrimSpace(p.form["prompt"])
		if prompt == "" && action != "burst" {
			p.notice = "Type a prompt first."
			return true
		}
		g.sent = slices.DeleteFunc(g.sent, func(s sent) bool { return s.at > now && !p.view.Playing }) // going back rewrites the future
		g.send(action, prompt, now+0.05)
	case "pool":
		g.blocks, _ = strconv.Atoi(arg)
		now = 0
	default:
		return false
	}
	p.simulatePlayground(now)
	return true
}

func (g *playground) send(action, prompt string, at float64) {
	const readingTime = 2.5 // seconds: long enough for the first copy's blocks to be cached
	switch action {
	case "burst":
		for _, prompt := range burstPrompts {
			g.sent = append(g.sent, sent{prompt, at})
		}
	case "send-twice":
		g.sent = append(g.sent, sent{prompt, at}, sent{prompt, at + readingTime})
	default:
		g.sent = append(g.sent, sent{prompt, at})
	}
	slices.SortStableFunc(g.sent, func(a, b sent) int { return cmp.Compare(a.at, b.at) })
}

// simulatePlayground shows the new run, playing from a time.
func (p *page) simulatePlayground(from float64) {
	var file browser.BlobWriter
	if err := p.playground.write(&file); err != nil {
		p.problem = err.Error()
		return
	}
	s := p.newSession("playground", browser.Source{Value: file.Blob("")})
	if old := p.current(); old != nil && p.view.Mode == view.Playground {
		for slot, a := range old.answers { // the past is the same, so nothing need blink while the worker catches up
			s.answers[slot] = &answer{value: a.value, args: a.args}
		}
	}
	s.stageMode = view.Playground
	v := view.Default()
	v.Mode, v.Time, v.Playing = view.Playground, from, len(p.playground.sent) > 0
	p.open(&opening{sessions: []*session{s}, view: v, linkable: true})
}

func (g *playground) write(file *browser.BlobWriter) error {
	var w *store.Writer
	engine, err := scene.NewPlayground(map[string]string{"num_blocks": itoa(g.blocks + 1)}, func(e *event.Event) error { return w.Write(e) })
	if err != nil {
		return err
	}
	if w, err = store.NewWriter(file, engine.Header, store.Options{}); err != nil {
		return err
	}
	if err := w.Write(&event.Event{Payload: &event.Change{}}); err != nil { // so that it starts at 0 whenever the first prompt comes
		return err
	}
	for _, s := range g.sent {
		if _, err := engine.Send(s.prompt, event.Round(s.at)); err != nil {
			return err
		}
	}
	return errors.Join(engine.RunUntil(math.Inf(1)), w.Close())
}

func (p *page) renderPlayground(s *session) goapp.UI {
	totals, story := &s.player.State.Totals, p.narration(s)
	if strings.Contains(story, event.FinishRejected) {
		story += ": it needs more blocks than the whole pool has."
	}
	var sizes []string
	for _, blocks := range []int{playgroundPool, 16, 12, 8} {
		sizes = append(sizes, itoa(blocks), "Pool of "+itoa(blocks)+" blocks")
	}
	return div("",
		div("caption short", attr{"id", "caption"},
			para("", cmp.Or(story, "Send a prompt, and then send it again: the second one finds its blocks in the cache.")),
			para("muted number", attr{"id", "totals"}, words.Count(totals.CachedPromptTokens)+" of "+words.Plural(totals.PromptTokens, "prompt token")+
				" came from the cache · "+words.Plural(totals.Evictions, "block")+" evicted · "+words.Plural(totals.Preemptions, "preemption")),
		),
		tag("form", "controls", does{"send"},
			p.field("prompt", label("Prompt"), attr{"maxlength", "160"}),
			tag("button", "primary", "Send"), button("", does{"send-twice"}, "Send twice"), button("", does{"burst"}, "Send a burst"),
			choice("Pool size; a change replays what you sent", itoa(p.playground.blocks), does{"pool"}, sizes...),
			p.playButton(), button("", does{"playground"}, "Clear"),
		),
	)
}
