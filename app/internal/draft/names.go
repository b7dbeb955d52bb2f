package draft

import (
	"strings"
	"unicode"
)

// evidence is the finding's, without the names of the requests that its pictures show. Redacting changes those.
func (c *Case) evidence() string {
	text := c.Evidence
	if c.Request != nil {
		text = unnamed(text, c.Request.Name, "the worst-hit request")
	}
	if c.Prefilling != nil {
		text = unnamed(text, c.Prefilling.Name, "the request in prefill")
	}
	return text
}

// unnamed puts a phrase in place of a request's name. It leaves a name that could be a word or a number of the text.
func unnamed(text, name, phrase string) string {
	if !strings.ContainsFunc(name, unicode.IsLetter) || !strings.ContainsFunc(name, unicode.IsDigit) {
		return text
	}
	words := strings.Split(text, " ")
	for i, word := range words {
		rest, found := strings.CutPrefix(word, name)
		switch {
		case !found || strings.TrimRight(strings.TrimPrefix(rest, "'s"), ".,;:)") != "":
		case i == 0 || strings.HasSuffix(words[i-1], "."):
			words[i] = capitalized(phrase) + rest
		default:
			words[i] = phrase + rest
		}
	}
	return strings.Join(words, " ")
}

func capitalized(phrase string) string { return strings.ToUpper(phrase[:1]) + phrase[1:] }
