package input

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
)

func TestSkippingWordsPassesNoStop(t *testing.T) {
	for c := range 256 {
		for at := range 64 {
			text := []byte(strings.Repeat("7,", 48))
			text[at] = byte(c)
			if n := skipPlain(text, 0); (n <= at) != stopsOutside[c] || n < at&^7 {
				t.Fatalf("with byte %#x at %d, skipPlain goes to %d", c, at, n)
			}
			if n := skipToNewline(text, 0); (n <= at) != (c == '\n') || n < at&^31 {
				t.Fatalf("with byte %#x at %d, skipToNewline goes to %d", c, at, n)
			}
		}
	}
}

func TestNextIfEqualsNext(t *testing.T) {
	spared := 0
	read := func(r io.Reader, guess bool) (log []string) {
		f, err := NewReader("f", r)
		if err != nil {
			return []string{err.Error()}
		}
		for s := f.Records(); err == nil || errors.Is(err, ErrMalformed); {
			var record []byte
			if err = nil; guess && s.NextIf(func(line []byte) bool { record = line; return json.Valid(line) }) {
				spared++
			} else {
				record, err = s.Next()
			}
			log = append(log, fmt.Sprintln(strings.TrimSpace(string(record)), s.Line(), s.Offset(), err))
		}
		return log
	}
	parts := append([]string{"\n", "\n", "\n", "\n", "\r\n", "{\n}", `{"a":`, " ", ",", "[", "]", "x"}, slices.Repeat(sample, 3)...)
	random := rand.New(rand.NewPCG(1, 2))
	for i := range 2000 {
		text := "{}\n"
		for range random.IntN(16) {
			text += parts[random.IntN(len(parts))]
		}
		var r io.Reader = strings.NewReader(text)
		if i%2 == 0 {
			r = iotest.OneByteReader(r)
		}
		if got, want := read(r, true), read(strings.NewReader(text), false); !slices.Equal(got, want) {
			t.Fatalf("%q gives\n%q and not\n%q", text, got, want)
		}
	}
	if spared < 100 {
		t.Errorf("only %d records were spared the scan", spared)
	}
}

func TestNextIfDoesNotWaitForANewline(t *testing.T) {
	f, err := NewReader("live", io.MultiReader(strings.NewReader("{}\n"+sample[0]), iotest.ErrReader(errors.New("read past the record"))))
	if err != nil {
		t.Fatal(err)
	}
	s := f.Records()
	if _, err := s.Next(); err != nil || s.NextIf(json.Valid) || s.readErr != nil {
		t.Errorf("got %v, %v", err, s.readErr)
	}
}
