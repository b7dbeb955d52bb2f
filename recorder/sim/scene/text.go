package scene

import (
	"errors"
	"hash/fnv"
	"slices"
	"strings"
	"unicode"

	"github.com/kvreel/kvreel/recorder/event"
	"github.com/kvreel/kvreel/recorder/sim"
)

// Tokenize is the stand-in tokenizer. A token is a word, or a single other character, with the spaces before it.
// Long words are split. The tokens join up to the text again.
func Tokenize(text string) []string {
	const longestWord = 10
	var tokens []string
	start, letters, closed := 0, 0, false
	for i, r := range text {
		inWord := (unicode.IsLetter(r) || unicode.IsDigit(r)) && !unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana)
		if !unicode.IsMark(r) && (closed || letters > 0 && (!inWord || letters >= longestWord)) {
			tokens, start, letters, closed = append(tokens, text[start:i]), i, 0, false
		}
		if inWord {
			letters++
		} else if !unicode.IsSpace(r) && !unicode.IsMark(r) {
			closed = true
		}
	}
	if start < len(text) {
		tokens = append(tokens, text[start:])
	}
	return tokens
}

var replies = []string{
	" No model runs here, so this reply is a stand-in.",
	" These words are made up, but the blocks that hold them follow real rules.",
	" Each word of this stand-in reply takes one more slot.",
	" A real model would answer you. This one only fills blocks, one token a step.",
	" Send that again, and watch the cache remember it.",
}

// standInReply depends on the prompt alone, like a model at temperature 0.
func standInReply(prompt string) string {
	sum := fnv.New32a()
	_, _ = sum.Write([]byte(prompt)) // a hash takes every write
	return replies[sum.Sum32()%uint32(len(replies))]
}

// namer gives blocks of text their prefix-chained identities.
type namer struct {
	blockSize int
	ids       map[link]int64
}

type link struct {
	parent int64
	tokens string
}

// canName refuses an engine whose identities cover more than a block's own tokens.
func canName(c *sim.Config) error {
	if c.Speculation.HashLookahead > 0 {
		return errors.New(`this drafter's block hashes look ahead, which a scene with text cannot follow: set "speculative_method" to "ngram"`)
	}
	return nil
}

func newNamer(blockSize int) *namer { return &namer{blockSize, map[link]int64{}} }

// request tokenizes a prompt and its reply, which is a stand-in if it is "".
func (n *namer) request(id string, arrival float64, prompt, reply string) sim.Request {
	if reply == "" {
		reply = standInReply(prompt)
	}
	r := sim.Request{ID: id, Arrival: arrival, Prompt: Tokenize(prompt), Reply: Tokenize(reply)}
	r.PromptLen, r.OutputLen = len(r.Prompt), len(r.Reply)
	r.MaxTokens = (r.OutputLen/8 + 1) * 8 // above the reply, so that the model stops by itself
	var parent int64
	for block := range slices.Chunk(slices.Concat(r.Prompt, r.Reply), n.blockSize) {
		if len(block) < n.blockSize {
			break
		}
		key := link{parent, strings.Join(block, "\xff")}
		if parent = n.ids[key]; parent == 0 {
			parent = int64(len(n.ids) + 1)
			n.ids[key] = parent
		}
		r.IDs = r.IDs.AppendRun(event.Run{First: parent, Len: 1})
	}
	return r
}
