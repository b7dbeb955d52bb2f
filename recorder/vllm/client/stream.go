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
	// Uncounted means that the stream finished with no believable count of its tokens. Tokens then has one for each
	// chunk with text, which is too few if the server put several in a chunk.
	Uncounted bool
	// FirstText is the time of the first text, answer or reasoning; it is 0 if there was none. A token may have no text.
	FirstText time.Duration
	End       time.Duration

	PromptTokens int  // 0 if the server did not say
	Cached       *int // prompt tokens that it reused; nil if it did not say, which in vLLM 0.10.2 may also mean none

	counted bool // the latest chunk with tokens, or the usage after it, said how many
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
	Usage *usage
}

// usage has floats because some gateways write 12 as 12.0.
type usage struct {
	Prompt     *float64 `json:"prompt_tokens"`
	Completion *float64 `json:"completion_tokens"`
	Details    struct {
		Cached *float64 `json:"cached_tokens"`
	} `json:"prompt_tokens_details"`
}

// believable returns a count that the server gave, unless it is absent or lies outside 0 to most.
func believable(count *float64, most int) (n int, ok bool) {
	if count == nil || *count < 0 || *count > float64(most) {
		return 0, false
	}
	return int(*count), true
}

const (
	maxPromptTokens = 1<<31 - 1
	// spareTokens is how far past max_tokens a stream may go. Some gateways leave reasoning out of that limit.
	spareTokens = 1 << 16
)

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
		reply.End = time.Since(start)
		switch {
		case err != nil:
		case !reply.add(data, r.MaxTokens):
			err = fmt.Errorf("the stream has an event that is not a completion chunk: %s", c.excerpt(string(data)))
		case len(reply.Tokens) > r.MaxTokens+spareTokens:
			err = fmt.Errorf("the stream does not end: it has %d tokens, and max_tokens is %d", len(reply.Tokens), r.MaxTokens)
		}
	}
	switch ended := errors.Is(err, io.EOF); {
	case ended && reply.FinishReason == "abort" || reply.FinishReason == "error":
		return reply, fmt.Errorf("the server ended the request with the finish reason %q", reply.FinishReason)
	case ended && reply.FinishReason != "":
		// Only a body that was read to its end leaves the connection fit for the next request.
		defer time.AfterFunc(100*time.Millisecond, cancel).Stop()
		_, _ = io.Copy(io.Discard, x.events.body)
		// As many chunks as the most tokens allowed can only have held one each.
		reply.Uncounted = !reply.counted && len(reply.Tokens) != r.MaxTokens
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
		if len(choice.TokenIDs) > 0 {
			r.counted = r.counted || total == 0
			total += len(choice.TokenIDs)
		} else if hasText {
			r.counted = false
			total++ // the best guess, unless the usage says more
		}
		if choice.FinishReason != "" {
			r.FinishReason = choice.FinishReason
		}
	}
	if u := c.Usage; u != nil {
		if n, ok := believable(u.Prompt, maxPromptTokens); ok {
			r.PromptTokens = max(r.PromptTokens, n)
		}
		if n, ok := believable(u.Details.Cached, maxPromptTokens); ok {
			r.Cached = &n
		}
		// Some servers pad every chunk with a usage of zeros, so zero counts only while nothing has come.
		if n, ok := believable(u.Completion, maxTokens+spareTokens); ok && (n > 0 || total == 0) {
			total, r.counted = n, true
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
