package input

import (
	"errors"
	"io"
	"strings"
	"testing"
)

// endless repeats a text for ever.
type endless struct {
	text string
	at   int
}

func (e *endless) Read(p []byte) (int, error) {
	n := copy(p, e.text[e.at:])
	e.at = (e.at + n) % len(e.text)
	return n, nil
}

func TestEndlessNothingIsRefused(t *testing.T) {
	const object, table = "{\"time\":1}\n", "time,n\n1,2\n"
	for _, c := range []struct{ start, filler, want string }{
		{"", "\n", "t:1: over the limit: too much blank"},
		{object, " \r\n", "t:1: over the limit: too much blank"},
		{object, "xxxxxxxx", "t:2: over the limit: a line is longer"},
		{"a title\n", ",,\n", "t:2: over the limit: too much blank"},
		{table, strings.Repeat(" ", 200) + "\n", "t:3: over the limit: too much blank"},
		{table, "time," + strings.Repeat(" ", 200) + "n\n", "t:3: over the limit: too much blank"},
	} {
		f, err := NewReader("t", io.MultiReader(strings.NewReader(c.start), &endless{text: strings.Repeat(c.filler, 4096)}))
		if err != nil {
			t.Fatal(err)
		}
		rows, err := f.Table(func(r Row) bool { return r.Has("time") })
		for err == nil {
			_, err = rows.Next()
		}
		if !errors.Is(err, ErrLimit) || !strings.HasPrefix(err.Error(), c.want) {
			t.Errorf("%q and then %q: got %v, want %s", c.start, c.filler, err, c.want)
		}
	}
}
