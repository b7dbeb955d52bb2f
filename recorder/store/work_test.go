package store

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/kvreel/kvreel/recorder/event"
	"github.com/kvreel/kvreel/recorder/input"
)

func TestASmallFileCannotNameEndlessWork(t *testing.T) {
	const header = `{"type":"header","step":0,"timestamp":0,"payload":{"version":1,"source":"recorded",` +
		`"settings":{"block_size":1,"num_blocks":4000000},"groups":[{"kind":"full_attention","block_size":1}]}}` + "\n"
	line := func(kind, payload string) string {
		return fmt.Sprintf(`{"type":%q,"step":0,"timestamp":0,"payload":{%s}}`+"\n", kind, payload)
	}
	read := func(text string) (events int, err error) {
		f, err := input.NewReader("small", strings.NewReader(header+text))
		if err != nil {
			t.Fatal(err)
		}
		r, err := NewReader(f)
		if err != nil {
			t.Fatal(err)
		}
		err = r.Each(func(*event.Event) error { events++; return nil })
		return events, err
	}
	plain := strings.Repeat(line("schedule", ""), 10000)
	for _, large := range []string{
		line("request", `"req":1,"prompt_len":60000000,"ids":[[1,4000000]]`),
		line("client", `"id":"a","ids":[[1,4000000]]`),
		line("schedule", `"ops":[{"op":"hash","req":1,"ids":[[1,4000000]]}]`),
		line("complete", `"ops":[{"op":"evict","blocks":[[0,3999999]]}]`),
		line("change", `"ops":[{"op":"reset"}]`),
		line("keyframe", `"sync":true`),
	} {
		events, err := read(plain + strings.Repeat(large, 60))
		if events -= 10000; !errors.Is(err, input.ErrLimit) || events < 16 || events > 18 {
			t.Errorf("after %d times %s: %v", events, large, err)
		}
	}
	// The same pool is fine with a Writer's keyframes, a few steps apart.
	if _, err := read(strings.Repeat(line("keyframe", "")+strings.Repeat(line("schedule", ""), 4), 1000)); err != nil {
		t.Error(err)
	}
}
