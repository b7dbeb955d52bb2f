package action

import (
	"strings"

	"github.com/kvreel/kvreel/app/internal/model"
)

// OpenPlayground shows an empty playground.
type OpenPlayground struct{ anytime }

// Do implements Action.
func (OpenPlayground) Do(m *model.Model) { m.OpenPlayground() }

// TypePrompt changes the playground's prompt.
type TypePrompt struct{ Text string }

// Do implements Action.
func (a TypePrompt) Do(m *model.Model) { m.Playground.Prompt = a.Text }

// WithText implements Input.
func (TypePrompt) WithText(text string) Action { return TypePrompt{text} }

// SendPrompt sends the playground's prompt.
type SendPrompt struct{ Twice bool }

// Do implements Action.
func (a SendPrompt) Do(m *model.Model) {
	const readingTime = 2.5 // seconds: long enough for the first copy's blocks to be cached
	switch prompt := strings.TrimSpace(m.Playground.Prompt); {
	case prompt == "":
		m.Notice = "Type a prompt first."
	case a.Twice:
		m.Send(model.Sent{Prompt: prompt}, model.Sent{Prompt: prompt, At: readingTime})
	default:
		m.Send(model.Sent{Prompt: prompt})
	}
}

// SendBurst sends several prompts at once.
type SendBurst struct{}

// Do implements Action.
func (SendBurst) Do(m *model.Model) {
	m.Send([]model.Sent{
		{Prompt: "You are a helpful guide. What is a token?"}, {Prompt: "You are a helpful guide. Why cache a prefix?"},
		{Prompt: "Write a short poem about memory."}, {Prompt: "You are a helpful guide. What is a batch?"}, {Prompt: "Name three uses of a queue."},
	}...)
}

// SetPlaygroundPool replays what was sent on a pool of another size.
type SetPlaygroundPool struct{ Blocks int }

// Do implements Action.
func (a SetPlaygroundPool) Do(m *model.Model) {
	m.Playground.Blocks = a.Blocks
	m.ReplayPlayground(0)
}
