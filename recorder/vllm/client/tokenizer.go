package client

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"
	"unicode/utf8"
)

const tokenizeTimeout = 10 * time.Minute

// ErrNoTokenizer means that the server has no /tokenize or /detokenize, or none like vLLM's, SGLang's or llama.cpp's.
var ErrNoTokenizer = errors.New("the server does not offer its tokenizer")

// Tokenizer is the server's tokenizer for one model. It is not safe for concurrent use.
type Tokenizer struct {
	client  *Client
	model   string
	refused int // the bytes of the shortest text that was too long for the server; 0 if none was
	// readsContent is set once the server has shown that, like llama.cpp, it looks for the text in "content".
	readsContent bool
}

// Tokenizer returns the tokenizer of a model that the server offers.
func (c *Client) Tokenizer(model string) *Tokenizer { return &Tokenizer{client: c, model: model} }

func (t *Tokenizer) call(ctx context.Context, path string, body map[string]any, into any) error {
	body["model"] = t.model
	err := t.client.callJSON(ctx, tokenizeTimeout, t.client.root+path, body, into)
	if code := status(err); code == http.StatusNotFound || code == http.StatusMethodNotAllowed || code == http.StatusNotImplemented {
		return fmt.Errorf("%w (%s: %w)", ErrNoTokenizer, path, err)
	} else if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return nil
}

var errNoTokens = fmt.Errorf("%w (/tokenize gave no tokens for a text)", ErrNoTokenizer)

// tokenize asks for the tokens of something that has some.
func (t *Tokenizer) tokenize(ctx context.Context, body map[string]any) ([]int32, error) {
	var reply struct{ Tokens []int32 }
	err := t.call(ctx, "/tokenize", body, &reply)
	if err == nil && len(reply.Tokens) == 0 {
		return nil, errNoTokens
	}
	return reply.Tokens, err
}

// tokenizeText makes one request, or two if the server turns out to be llama.cpp, which takes vLLM's for an empty text.
func (t *Tokenizer) tokenizeText(ctx context.Context, text string, addSpecial bool) ([]int32, error) {
	body := map[string]any{"prompt": text, "add_special_tokens": addSpecial}
	if t.readsContent {
		body = map[string]any{"content": text, "add_special": addSpecial}
	}
	tokens, err := t.tokenize(ctx, body)
	switch {
	case !errors.Is(err, errNoTokens):
		return tokens, err
	case strings.TrimSpace(text) == "":
		return nil, nil
	case t.readsContent:
		return nil, err
	}
	t.readsContent = true
	return t.tokenizeText(ctx, text, addSpecial)
}

// Tokenize returns a text's tokens, without special ones such as BOS.
//
// Newer vLLM refuses to tokenize much more than its context length, and a proxy may refuse a large body.
// Such a text is tokenized in parts.
func (t *Tokenizer) Tokenize(ctx context.Context, text string) ([]int32, error) {
	const smallest, overlap = 4096, 64
	if t.refused == 0 || len(text) < t.refused {
		tokens, err := t.tokenizeText(ctx, text, false)
		if code := status(err); len(text) < smallest || code != http.StatusBadRequest && code != http.StatusRequestEntityTooLarge {
			return tokens, err
		}
		t.refused = len(text)
	}
	cut := boundary(text, len(text)/2)
	lead := boundary(text[:cut], cut-overlap)
	// The second part is led in by the end of the first, because some tokenizers treat the start of a text specially.
	var parts [3][]int32
	for i, part := range []string{text[:cut], text[lead:cut], text[lead:]} {
		var err error
		if parts[i], err = t.Tokenize(ctx, part); err != nil {
			return nil, err
		}
	}
	return slices.Concat(parts[0], parts[2][min(len(parts[1]), len(parts[2])):]), nil
}

// boundary returns a place at or soon after from that no token spans, if it finds one: the space before a word.
func boundary(text string, from int) int {
	for i := from; i < min(len(text)-1, from+1024); i++ {
		if text[i] == ' ' && text[i-1] > ' ' && text[i+1] > ' ' {
			return i
		}
	}
	for from < len(text) && !utf8.RuneStart(text[from]) {
		from++
	}
	return from
}

// Detokenize returns the text of tokens, with that of any special ones.
func (t *Tokenizer) Detokenize(ctx context.Context, tokens []int32) (string, error) {
	var reply struct{ Prompt, Text, Content string } // as vLLM, SGLang and llama.cpp answer
	err := t.call(ctx, "/detokenize", map[string]any{"tokens": tokens}, &reply)
	if err == nil && reply.Prompt == "" && reply.Content == "" {
		// SGLang drops special tokens unless it is told not to. vLLM would log a warning about the option.
		err = t.call(ctx, "/detokenize", map[string]any{"tokens": tokens, "skip_special_tokens": false}, &reply)
	}
	text := cmp.Or(reply.Prompt, reply.Text, reply.Content)
	if err == nil && text == "" && len(tokens) > 0 {
		return "", fmt.Errorf("%w (/detokenize gave no text in prompt, text or content)", ErrNoTokenizer)
	}
	return text, err
}

// Overhead returns how many tokens the server adds to a text prompt: its chat template's, or special ones.
func (t *Tokenizer) Overhead(ctx context.Context, chat bool) (int, error) {
	const sample = "Read"
	bare, err := t.Tokenize(ctx, sample)
	if err != nil {
		return 0, err
	}
	var whole []int32
	switch {
	case !chat:
		whole, err = t.tokenizeText(ctx, sample, true)
	case t.readsContent:
		var templated struct{ Prompt string }
		err = t.call(ctx, "/apply-template", map[string]any{"messages": messages(sample)}, &templated)
		if err == nil {
			whole, err = t.tokenizeText(ctx, templated.Prompt, true)
		}
	default:
		whole, err = t.tokenize(ctx, map[string]any{"messages": messages(sample)})
	}
	return max(0, len(whole)-len(bare)), err
}
