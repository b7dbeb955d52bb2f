package client

import (
	"encoding/json"
	"strconv"

	openai "github.com/sashabaranov/go-openai"
)

// Request is one streamed completion, at temperature 0.
type Request struct {
	ID        string // sent as X-Request-Id; vLLM builds its own id from it
	Session   string // if set, sent as X-Session-Id, by which a router may keep a conversation on one engine
	Model     string
	MaxTokens int
	// Forced makes the server generate exactly MaxTokens.
	Forced bool
	// CountTokens asks for the usage with every chunk, which tells how many tokens it holds. OpenAI lacks the option.
	CountTokens bool
	Seed        *int64
	Priority    int
	Banned      *int // a token that must not be generated
	// CacheSalt, if set, keeps the prompt apart in vLLM's prefix cache from those with another salt.
	CacheSalt string
}

// Prompt is a prompt, encoded ahead of time so that sending it takes no more work.
type Prompt struct {
	chat bool
	json []byte
}

// TokenPrompt returns a prompt of token ids.
func TokenPrompt(tokens []int32) Prompt {
	text := append(make([]byte, 0, 7*len(tokens)+2), '[')
	for i, id := range tokens {
		if i > 0 {
			text = append(text, ',')
		}
		text = strconv.AppendInt(text, int64(id), 10)
	}
	return Prompt{json: append(text, ']')}
}

// TextPrompt returns a prompt of text, or if chat is set a conversation in which the user has said it.
func TextPrompt(text string, chat bool) Prompt {
	var value any = text
	if chat {
		value = messages(text)
	}
	encoded, _ := json.Marshal(value) // strings always encode
	return Prompt{chat, encoded}
}

// Size returns the bytes that p holds.
func (p Prompt) Size() int { return cap(p.json) }

func messages(text string) []map[string]string {
	return []map[string]string{{"role": openai.ChatMessageRoleUser, "content": text}}
}

// extras returns the members that go-openai has no field for, drops, or would refuse.
func (r *Request) extras() map[string]any {
	// The library keeps lists of OpenAI's model names and of what they allow, which a served name must not trip.
	extras := map[string]any{"model": r.Model, "temperature": 0}
	if r.Forced {
		extras["min_tokens"], extras["ignore_eos"] = r.MaxTokens, true
	}
	if r.CountTokens {
		extras["stream_options"] = map[string]bool{"include_usage": true, "continuous_usage_stats": true}
	}
	if r.Seed != nil {
		extras["seed"] = *r.Seed
	}
	if r.CacheSalt != "" {
		extras["cache_salt"] = r.CacheSalt
	}
	if r.Priority != 0 {
		extras["priority"] = r.Priority
	}
	return extras
}

func (r *Request) logitBias() map[string]int {
	if r.Banned == nil {
		return nil
	}
	return map[string]int{strconv.Itoa(*r.Banned): -100}
}
