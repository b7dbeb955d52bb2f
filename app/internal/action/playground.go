package action

import (
	"strings"

	"github.com/kvreel/kvreel/app/internal/model"
)

// OpenPlayground goes to the playground.
type OpenPlayground struct{ anytime }

// Do implements Action.
func (OpenPlayground) Do(m *model.Model) { m.OpenPlayground() }

// ClearPlayground starts the playground afresh.
type ClearPlayground struct{}

// Do implements Action.
func (ClearPlayground) Do(m *model.Model) { m.ClearPlayground() }

// TypePrompt changes the playground's prompt.
type TypePrompt struct{ Text string }

// Do implements Action.
func (a TypePrompt) Do(m *model.Model) { m.TypePrompt(a.Text) }

// WithText implements Input.
func (TypePrompt) WithText(text string) Action { return TypePrompt{text} }

// readingTime is the seconds between a prompt and its second copy: long enough for the first's blocks to be cached.
const readingTime = 2.5

// SendPrompt sends the playground's prompt.
type SendPrompt struct{ Twice bool }

// Do implements Action.
func (a SendPrompt) Do(m *model.Model) {
	switch prompt := strings.TrimSpace(m.Playground.Prompt); {
	case prompt == "":
		m.Notice = "Type a prompt first."
	case a.Twice:
		m.Send(model.Sent{Prompt: prompt}, model.Sent{Prompt: prompt, At: readingTime})
	default:
		m.Send(model.Sent{Prompt: prompt})
	}
}

// SendPair sends one prompt, and then another.
type SendPair struct{ First, Second string }

// Do implements Action.
func (a SendPair) Do(m *model.Model) {
	m.ShowDialog("")
	m.Send(model.Sent{Prompt: a.First}, model.Sent{Prompt: a.Second, At: readingTime})
}

// SendBurst sends more prompts at once than can run together.
type SendBurst struct{}

// Do implements Action.
func (SendBurst) Do(m *model.Model) {
	// Their lengths differ, so that in the first pool one comes to preempt another, and not only itself.
	questions := []string{"What is a KV cache?", "What does a block table point to?", "What is a token?", "Why does a prefix get cached?", "Why do I wait?"}
	var burst []model.Sent
	for _, question := range questions {
		burst = append(burst, model.Sent{Prompt: "Be very brief. " + question})
	}
	m.Send(burst...)
}

// SetPlaygroundPool gives the playground a pool of another size.
type SetPlaygroundPool struct{ Blocks int }

// Do implements Action.
func (a SetPlaygroundPool) Do(m *model.Model) { m.ResizePlayground(a.Blocks) }
