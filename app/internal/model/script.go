package model

import (
	"cmp"
	"fmt"
	"math"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/kvreel/kvreel/app/internal/order"
	"github.com/kvreel/kvreel/app/internal/story"
	"github.com/kvreel/kvreel/recorder/event"
)

// The playground's bounds, which also keep its link short and each change quick.
const (
	MostPrompts   = 40
	LongestPrompt = 160 // characters
)

// The playground's parameters in an address.
const (
	poolParameter   = "pool"
	sentParameter   = "sent" // once for each prompt: its time, a colon and its text
	promptParameter = "prompt"
)

// PlaygroundPools lists the sizes that the playground's pool can have, in usable blocks.
var PlaygroundPools = []int{8, 12, 16, 24}

// Script is a story.Script that an address can hold.
type Script story.Script

// Sent is a prompt, and when it arrives.
type Sent = story.Sent

const firstPrompt = "Why does my second question get a faster answer?"

// firstScript is what a visitor finds. Its pool is the largest in which the stage has room to show the words.
func firstScript() Script { return Script{12, []Sent{{Prompt: firstPrompt, At: 0.05}}} }

// ref returns the name of the script's recording, which holds the whole script.
func (s Script) ref() string {
	var pairs []string
	first := firstScript()
	if s.Blocks != first.Blocks {
		pairs = append(pairs, poolParameter+"="+strconv.Itoa(s.Blocks))
	}
	if !slices.Equal(s.Sent, first.Sent) {
		for _, sent := range s.Sent {
			pairs = append(pairs, sentParameter+"="+strconv.FormatFloat(sent.At, 'f', -1, 64)+":"+url.QueryEscape(sent.Prompt))
		}
	}
	return playgroundRefOf(pairs)
}

func playgroundRefOf(pairs []string) string {
	return strings.TrimSuffix(playgroundRef+":"+strings.Join(pairs, "&"), ":")
}

// scriptRefIn returns the ref that a fragment's parameters make. They stay as written, so that damage is not lost.
func scriptRefIn(fragment string) string {
	return playgroundRefOf(slices.DeleteFunc(strings.Split(fragment, "&"), func(pair string) bool {
		name, _, _ := strings.Cut(pair, "=")
		return name != poolParameter && name != sentParameter
	}))
}

// scriptQuery returns the parameters in a ref, and reports whether it is one of the playground's.
func scriptQuery(ref string) (query string, ok bool) {
	name, query, _ := strings.Cut(ref, ":")
	return query, name == playgroundRef
}

// parseScript reads the parameters of a ref. It takes all of them or none.
func parseScript(query string) (Script, error) {
	const latest = 1e6 // seconds
	refuse := func(format string, args ...any) (Script, error) {
		return Script{}, fmt.Errorf("this link to the playground was not opened, because "+format, args...)
	}
	if n := strings.Count("&"+query, "&"+sentParameter+"="); n > MostPrompts {
		return refuse("it has %d prompts, and the most is %d", n, MostPrompts)
	}
	values, err := url.ParseQuery(query)
	if err != nil {
		return refuse("its text is damaged")
	}
	s := firstScript()
	if values.Has(poolParameter) {
		s.Blocks, _ = strconv.Atoi(values.Get(poolParameter)) // 0 is refused below
	}
	if !slices.Contains(PlaygroundPools, s.Blocks) {
		return refuse("it has no pool of %.20q blocks", values.Get(poolParameter))
	}
	if values.Has(sentParameter) {
		s.Sent = nil
	}
	for i, value := range values[sentParameter] {
		when, prompt, _ := strings.Cut(value, ":")
		at, err := strconv.ParseFloat(when, 64)
		switch {
		case err != nil || math.IsNaN(at) || at < 0 || at > latest || strings.TrimSpace(prompt) == "" || !utf8.ValidString(prompt):
			return refuse("its prompt %d is damaged", i+1)
		case utf8.RuneCountInString(prompt) > LongestPrompt:
			return refuse("its prompt %d has more than %d characters", i+1, LongestPrompt)
		}
		s.Sent = append(s.Sent, Sent{Prompt: prompt, At: event.Round(at)})
	}
	return s.with(), nil
}

// with returns the script with further prompts.
func (s Script) with(prompts ...Sent) Script {
	s.Sent = slices.Concat(s.Sent, prompts)
	order.Sort(s.Sent, func(a, b Sent) int { return cmp.Compare(a.At, b.At) })
	return s
}
