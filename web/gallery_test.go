package web

import (
	"bytes"
	"io"
	"regexp"
	"strings"
	"testing"

	"github.com/kvreel/kvreel/recorder/event"
	"github.com/kvreel/kvreel/recorder/input"
	"github.com/kvreel/kvreel/recorder/store"
)

func unpacked(t *testing.T, name string) *input.File {
	packed, err := realRecordings.ReadFile("gallery/" + name + ".jsonl.zst")
	check(t, err)
	file, err := input.NewReader(name, bytes.NewReader(packed))
	check(t, err)
	return file
}

func TestTheRealRecordingsNameNoMachine(t *testing.T) {
	trace := regexp.MustCompile(`[/\\]|(?i:localhost|hostname|\.cache|\.sock|"pid")|\d+\.\d+\.\d+\.\d+`)
	for _, e := range realExhibits {
		text, err := io.ReadAll(unpacked(t, e.Name))
		check(t, err)
		for line := range strings.Lines(strings.NewReplacer(`\n`, "", `\u003c`, "<", `\u003e`, ">", `\u0026`, "&").Replace(string(text))) {
			if found := trace.FindString(line); found != "" {
				t.Errorf("%s has %q in %.300s", e.Name, found, line)
			}
		}
		if len(text) == 0 {
			t.Errorf("%s is empty", e.Name)
		}
	}
}

func TestTheChatsAreRealAndHaveTheirText(t *testing.T) {
	reader, err := store.NewReader(unpacked(t, "chats"))
	check(t, err)
	defer reader.Close()
	if h := reader.Header; h.Source != event.Recorded || !strings.Contains(h.Note, "CPU with no GPU") || !strings.HasPrefix(h.Model, "SmolLM2") {
		t.Errorf("its header is %+v", h)
	}
	replies := map[int]string{}
	check(t, reader.Each(func(e *event.Event) error {
		switch p := e.Payload.(type) {
		case *event.Request:
			if len(p.Pieces) != p.PromptLen || strings.Join(p.Pieces, "") != p.Prompt {
				t.Errorf("the %d tokens of %q are given as %q", p.PromptLen, p.Prompt, p.Pieces)
			}
		case *event.Text:
			replies[p.Req] += p.Text
		}
		return nil
	}))
	if len(replies) != 6 || !strings.HasPrefix(replies[1], "The capital of France is Paris.") { // as its title and a caption say
		t.Errorf("the replies are %v", replies)
	}
}
