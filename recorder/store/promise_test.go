package store_test

import (
	"bytes"
	"fmt"
	"os"
	"regexp"
	"slices"
	"testing"

	"github.com/kvreel/kvreel/recorder/event"
	"github.com/kvreel/kvreel/recorder/state"
	"github.com/kvreel/kvreel/recorder/store"
)

// The files in testdata/v1 are never edited or made again: they stand for those that users keep.
func TestVersion1AlwaysOpens(t *testing.T) {
	type ending struct {
		totals event.Totals
		counts state.Counts
	}
	every := ending{event.Totals{
		Steps: 4, Requests: 2, Finished: 2, Preemptions: 1, Evictions: 2, PromptTokens: 12, CachedPromptTokens: 4, LoadedPromptTokens: 2,
		ScheduledTokens: 11, GeneratedTokens: 7, Lookups: 1, Queries: 9, Hits: 4,
	}, state.Counts{Empty: 6, Used: 1}}
	imported := ending{
		event.Totals{Steps: 3, Requests: 1, Finished: 1, PromptTokens: 6, ScheduledTokens: 8, GeneratedTokens: 3, Queries: 1},
		state.Counts{Empty: 2, Cached: 2, Hashed: 2},
	}
	seen := map[string]bool{}
	for name, want := range map[string]ending{
		"every.jsonl": every, "every.jsonl.zst": every, "snapshots.jsonl": imported, "imported.jsonl": imported, "imported.jsonl.zst": imported,
	} {
		file := fixture(t, name)
		end := sound(t, file)
		if got := (ending{end.Totals, end.Pool.Counts}); got != want {
			t.Errorf("%s ends with %+v", name, got)
		}
		for _, word := range regexp.MustCompile(`"(?:type|op)":"([a-z.]+)"`).FindAllSubmatch(convert(t, file, plain), -1) {
			seen[string(word[1])] = true
		}
		if name[len(name)-4:] == ".zst" {
			must(t, verify(file))
			reel, err := store.OpenReel(name, bytes.NewReader(file))
			must(t, err)
			c, err := reel.NewCursor()
			must(t, err)
			if must(t, c.SeekTime(reel.Index.End)); describe(c.State) != describe(end) {
				t.Errorf("seeking to the end of %s gives\n%s", name, describe(c.State))
			}
		}
	}
	// 14 types, 16 ops, and one annotation that kvreel does not know but keeps.
	if len(seen) != 14+16+1 || !seen["example.power"] {
		t.Errorf("the fixtures have %v", seen)
	}
}

func TestVersion1CuesAreKept(t *testing.T) {
	file := fixture(t, "cues.jsonl.zst")
	must(t, verify(file))
	for name, file := range map[string][]byte{"the file": file, "its copy": convert(t, file, plain)} {
		sound(t, file)
		var got []string
		must(t, open(t, file).Each(func(e *event.Event) error {
			if cue, isCue := e.Payload.(*event.Cue); isCue {
				got = append(got, fmt.Sprintf("%d %v %d %s: %.12s", e.Step, e.Time, cue.Req, cue.Title, cue.Caption))
			}
			return nil
		}))
		if want := []string{
			"2 2.07 2 Both fit, for now: A and B hold", "8 7.59 2 The pool is full: Both replies", "11 10.23 2 Preemption: A needs a bl",
			"12 11.07 2 B's reply stalls: B needs 4 bl", "15 14.13 1 Room again: A finishes a", "16 14.43 2 Resuming costs work: B finds 8 of",
		}; !slices.Equal(got, want) {
			t.Errorf("%s has the cues %q", name, got)
		}
	}
}

func TestFormatPage(t *testing.T) {
	page, err := os.ReadFile("../../docs/reference/format.md")
	must(t, err)
	example := regexp.MustCompile("(?s)```jsonl\n(.*?)```").FindSubmatch(page)[1]
	end := sound(t, example)
	if free := slices.Collect(end.Pool.Free()); end.Totals.GeneratedTokens != 3 || end.Totals.CachedPromptTokens != 4 || !slices.Equal(free, []int32{3, 1, 2, 0}) {
		t.Errorf("the example ends in\n%s", describe(end))
	}
	requireMentions(t, "format.md", "../event", `json:"(\w+)|OpKind = "(\w+)"|\{ return "(\w+)" \}`)
}

func TestCheckPageListsEveryRule(t *testing.T) {
	requireMentions(t, "check.md", "../state", `fault\("(\w+)"`)
}

// requireMentions fails for each word that pattern finds in a package's source, and that a reference page does not quote.
func requireMentions(t *testing.T, name, folder, pattern string) {
	page, err := os.ReadFile("../../docs/reference/" + name)
	must(t, err)
	entries, err := os.ReadDir(folder)
	must(t, err)
	for _, entry := range entries {
		source, _ := os.ReadFile(folder + "/" + entry.Name())
		for _, match := range regexp.MustCompile(pattern).FindAllSubmatch(source, -1) {
			if word := bytes.Join(match[1:], nil); !regexp.MustCompile("[`\"]" + string(word) + "[`\"]").Match(page) {
				t.Errorf("%s does not mention %q, from %s", name, word, entry.Name())
			}
		}
	}
}
