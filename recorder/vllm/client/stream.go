package client

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"time"

	openai "github.com/sashabaranov/go-openai"
)

// Reply is what a stream delivered, also when it then failed.
type Reply struct {
	ID           string // the server's
	FinishReason string
	// Tokens holds the time of each generated token. Tokens that came in one chunk have the same time.
	Tokens []time.Duration
	// FirstText is the time of the first text, answer or reasoning; it is 0 if there was none. A token may have no text.
	FirstText time.Duration
	End       time.Duration

	PromptTokens int  // 0 if the server did not say
	Cached       *int // prompt tokens that it reused; nil if it did not say, which in vLLM 0.10.2 may also mean none
}

// chunk is an event of either kind of stream. go-openai's types lack token_ids and reasoning, and read no count as 0.
type chunk struct {
	ID      string
	Choices []struct {
		Index int
		Text  string
		Delta struct {
			Content, Reasoning string
			ReasoningContent   string `json:"reasoning_content"`
		}
		TokenIDs     []int64 `json:"token_ids"`
		FinishReason string  `json:"finish_reason"`
	}
	Usage *struct {
		Prompt     int  `json:"prompt_tokens"`
		Completion *int `json:"completion_tokens"`
		Details    struct {
			Cached *int `json:"cached_tokens"`
		} `json:"prompt_tokens_details"`
	}
}

type rawStream interface {
	RecvRaw() ([]byte, error)
	Close() error
}

// Stream sends a request once and reads its reply to the end, timing it from start.
// It calls begun when the reply's headers arrive, or the request fails without any.
// When ctx ends first, the error is its cause.
func (c *Client) Stream(ctx context.Context, r *Request, p Prompt, start time.Time, begun func()) (Reply, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	x := &exchange{request: r, prompt: p}
	stream, err := c.open(context.WithValue(ctx, exchangeKey{}, x), r, p.chat)
	begun()
	if err != nil {
		return Reply{End: time.Since(start)}, err
	}
	defer stream.Close()

	var reply Reply
	for err == nil {
		var data []byte
		data, err = stream.RecvRaw()
		if reply.End = time.Since(start); err == nil && !reply.add(data, r.MaxTokens) {
			err = fmt.Errorf("the stream has an event that is not a completion chunk: %s", c.excerpt(string(data)))
		}
	}
	switch ended := errors.Is(err, io.EOF); {
	case ended && reply.FinishReason == "abort" || reply.FinishReason == "error":
		return reply, fmt.Errorf("the server ended the request with the finish reason %q", reply.FinishReason)
	case ended && reply.FinishReason != "":
		// Only a body that was read to its end leaves the connection fit for the next request.
		defer time.AfterFunc(100*time.Millisecond, cancel).Stop()
		_, _ = io.Copy(io.Discard, x.events.body)
		return reply, nil
	case ctx.Err() != nil:
		return reply, context.Cause(ctx)
	case ended && len(x.events.stray) > 0:
		return reply, fmt.Errorf("the reply is not a stream of events: %s", c.excerpt(errorMessage(x.events.stray)))
	case ended:
		return reply, errors.New("the stream ended without a finish reason")
	case errors.Is(err, io.ErrUnexpectedEOF):
		return reply, errors.New("the connection closed in the middle of the stream")
	}
	return reply, err
}

// open starts the stream. The transport fills in the model and the prompt.
func (c *Client) open(ctx context.Context, r *Request, chat bool) (rawStream, error) {
	options := &openai.StreamOptions{IncludeUsage: true}
	if chat {
		return c.api.CreateChatCompletionStream(ctx, openai.ChatCompletionRequest{
			MaxTokens: r.MaxTokens, StreamOptions: options, LogitBias: r.logitBias(), //nolint:staticcheck // every server takes max_tokens
		})
	}
	return c.api.CreateCompletionStream(ctx, openai.CompletionRequest{
		Prompt: "", MaxTokens: r.MaxTokens, StreamOptions: options, LogitBias: r.logitBias(),
	})
}

// add takes in the event that came at r.End, and reports whether it could be read.
func (r *Reply) add(data []byte, maxTokens int) bool {
	var c chunk
	if json.Unmarshal(data, &c) != nil {
		return false
	}
	if r.ID == "" {
		r.ID = c.ID
	}
	total := len(r.Tokens)
	for _, choice := range c.Choices {
		if choice.Index != 0 {
			continue
		}
		hasText := choice.Text != "" || choice.Delta.Content != "" || choice.Delta.Reasoning != "" || choice.Delta.ReasoningContent != ""
		if hasText && r.FirstText == 0 {
			r.FirstText = max(r.End, 1)
		}
		if total += len(choice.TokenIDs); hasText && len(choice.TokenIDs) == 0 {
			total++ // the best guess, unless the usage says more
		}
		if choice.FinishReason != "" {
			r.FinishReason = choice.FinishReason
		}
	}
	if u := c.Usage; u != nil {
		r.PromptTokens = max(r.PromptTokens, u.Prompt)
		if u.Details.Cached != nil && *u.Details.Cached >= 0 {
			r.Cached = u.Details.Cached
		}
		// Some servers pad every chunk with a usage of zeros. No count may make us allocate without bound.
		if n := u.Completion; n != nil && *n > 0 {
			total = min(*n, max(total, 2*maxTokens+64))
		}
	}
	at := r.End
	if len(c.Choices) == 0 && len(r.Tokens) > 0 {
		at = r.Tokens[len(r.Tokens)-1] // the closing usage reveals tokens that had come with others
	}
	for r.Tokens = r.Tokens[:min(total, len(r.Tokens))]; len(r.Tokens) < total; {
		r.Tokens = append(r.Tokens, at)
	}
	return true
}
