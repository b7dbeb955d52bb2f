package longbench

import (
	"context"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Codec is a model's tokenizer.
type Codec interface {
	Tokenize(ctx context.Context, text string) ([]int32, error)
	Detokenize(ctx context.Context, tokens []int32) (string, error)
}

// Tokenizer counts and cuts documents. The zero Tokenizer takes each word for a token.
type Tokenizer struct{ Codec Codec }

// fit returns a document, without its middle if it has more tokens than a positive budget, and the tokens left.
func (t Tokenizer) fit(ctx context.Context, document string, budget int) (string, int, error) {
	if t.Codec == nil {
		if n := countWords(document); budget == 0 || n <= budget {
			return document, n, nil
		}
		words := ends(strings.FieldsFunc(document, isSpace), budget)
		return strings.Join(words, " "), len(words), nil
	}
	tokens, err := t.Codec.Tokenize(ctx, document)
	if err == nil && budget > 0 && len(tokens) > budget {
		tokens = ends(tokens, budget)
		document, err = t.Codec.Detokenize(ctx, tokens)
	}
	return document, len(tokens), err
}

// ends keeps half the budget at each end. A budget of 1 keeps everything, as it does in the original benchmark.
func ends[T any](tokens []T, budget int) []T {
	half := budget / 2
	if half == 0 {
		return tokens
	}
	return slices.Concat(tokens[:half], tokens[len(tokens)-half:])
}

// isSpace is what Python's str.split splits at.
func isSpace(r rune) bool {
	if r < utf8.RuneSelf {
		return r <= ' ' && (r >= 0x1c || r >= '\t' && r <= '\r')
	}
	return unicode.IsSpace(r)
}

func countWords(text string) int {
	n, inWord := 0, false
	for _, r := range text {
		was := inWord
		if inWord = r > ' ' && r < utf8.RuneSelf || !isSpace(r); inWord && !was {
			n++
		}
	}
	return n
}
