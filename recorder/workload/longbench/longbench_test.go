package longbench

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"flag"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/kvreel/kvreel/internal/parity"
	"github.com/kvreel/kvreel/recorder/input"
)

// Property tests draw the same cases on every run, unless the command line gives another seed.
func init() { _ = flag.Set("rapid.seed", "1") }

func file(t *testing.T, path string) []byte {
	t.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return text
}

func decodeAll[T any](t *testing.T, path string) (all []T) {
	t.Helper()
	for d := json.NewDecoder(bytes.NewReader(file(t, path))); d.More(); {
		var v T
		if err := d.Decode(&v); err != nil {
			t.Fatal(err)
		}
		all = append(all, v)
	}
	return all
}

func read(t *testing.T, text string, s Selection, tokenizer Tokenizer) (*Data, error) {
	t.Helper()
	f, err := input.NewReader("data.json", strings.NewReader(text))
	if err != nil {
		return nil, err
	}
	items, err := Recognise(f)
	if err != nil {
		return nil, err
	}
	d, err := items.Read(t.Context(), s, tokenizer)
	if err == nil {
		t.Cleanup(d.Close)
	}
	return d, err
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

type goldenRecord struct {
	Domain, Difficulty, Prompt string
	Tokens                     int  `json:"context_token_len"`
	Source                     *int `json:"reuse_source_id"`
}

func orNone(id *int) int {
	if id == nil {
		return -1
	}
	return *id
}

// inject makes data whose prompts have the reference's wording.
func inject(t *testing.T, records []goldenRecord) *Data {
	d := must(newData())
	t.Cleanup(d.Close)
	for _, r := range records {
		head := must(d.store(r.Prompt))
		d.Records = append(d.Records, Record{r.Domain, r.Difficulty, r.Tokens, orNone(r.Source), head, "", head.chars})
	}
	return d
}

func TestGoldenRecords(t *testing.T) { parity.Each(t, testGoldenRecords) }

func testGoldenRecords(t *testing.T, root string) {
	data := string(file(t, root+"made/longbench_v2.json"))
	for _, budget := range []int{0, 400, 401, 1000} {
		want := decodeAll[goldenRecord](t, fmt.Sprintf("%sgolden/longbench/records_max%d.jsonl", root, budget))
		d := must(read(t, data, Selection{MaxContextTokens: budget}, Tokenizer{}))
		if len(d.Records) != len(want) {
			t.Fatalf("budget %d: %d records, want %d", budget, len(d.Records), len(want))
		}
		for i, r := range d.Records {
			w := want[i]
			if r.Domain != w.Domain || r.Difficulty != w.Difficulty || r.Tokens != w.Tokens || r.Source != orNone(w.Source) {
				t.Errorf("budget %d, record %d is %+v", budget, i, r)
			}
			document := strings.TrimPrefix(must(d.Prompt(&Spec{Record: i, kept: r.head.chars})), opening)
			if _, rest, _ := strings.Cut(w.Prompt, "\n\n"); !strings.HasPrefix(rest, document+"\n\n") || r.chars != utf8.RuneCountInString(w.Prompt) {
				t.Errorf("budget %d, record %d has another document: %q", budget, i, document)
			}
		}
	}
}

func TestGoldenSchedules(t *testing.T) { parity.Each(t, testGoldenSchedules) }

func testGoldenSchedules(t *testing.T, root string) {
	data := string(file(t, root+"made/longbench_v2.json"))
	for _, path := range parity.Glob(t, root+"golden/longbench/*/case.json") {
		dir := filepath.Dir(path)
		t.Run(filepath.Base(dir), func(t *testing.T) {
			c := decodeAll[struct {
				Records   string
				Seed      int64
				Followups [2]int  `json:"chain_followups"`
				Append    [2]int  `json:"chain_append_tokens"`
				Budget    int     `json:"max_context_tokens"`
				TwoPhase  bool    `json:"two_phase"`
				Rate      float64 `json:"arrival_rate"`
			}](t, path)[0]
			plan := Plan{c.Seed, Range{c.Followups[0], c.Followups[1]}, Range{c.Append[0], c.Append[1]}, c.Budget, c.TwoPhase, c.Rate}
			d := inject(t, decodeAll[goldenRecord](t, filepath.Join(dir, c.Records)))
			specs := must(d.Schedule(plan))
			want := decodeAll[struct {
				ID     int     `json:"request_id"`
				Tokens int     `json:"doc_tokens"`
				Source *int    `json:"reuse_source_id"`
				Prefix int     `json:"reuse_prefix_len"`
				Time   float64 `json:"scheduled_time"`
				Chars  int     `json:"prompt_chars"`
				Digest string  `json:"prompt_sha256"`
			}](t, filepath.Join(dir, "specs.jsonl"))
			if len(specs) != len(want) {
				t.Fatalf("%d requests, want %d", len(specs), len(want))
			}
			for i, w := range want {
				s := &specs[i]
				digest := fmt.Sprintf("%x", sha256.Sum256([]byte(must(d.Prompt(s)))))
				if s.ID != w.ID || s.Tokens != w.Tokens || s.Source != orNone(w.Source) || s.Prefix != w.Prefix ||
					math.Abs(s.Time-w.Time) > 1e-12 || s.Chars() != w.Chars || digest != w.Digest {
					t.Errorf("request %d is %+v with digest %s, want %+v", i, s, digest, w)
				}
			}

			// The table is the same with our own wording, apart from its closing sentence.
			own := must(read(t, data, Selection{MaxContextTokens: c.Budget}, Tokenizer{}))
			var table strings.Builder
			if err := own.WriteSpecs(t.Context(), &table, must(own.Schedule(plan))); err != nil {
				t.Fatal(err)
			}
			got, wanted := strings.Split(table.String(), "\n"), strings.Split(string(file(t, filepath.Join(dir, "debug.txt"))), "\n")
			if diff := cmp.Diff(wanted[:len(wanted)-2], got[:len(got)-2]); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func item(domain, difficulty, document string) string {
	return string(must(json.Marshal(map[string]string{"domain": domain, "difficulty": difficulty, "context": document,
		"question": "100%s?", "choice_A": "None", "choice_B": "b", "choice_C": "", "choice_D": "d"}))) + "\n"
}

// runes takes each code point for a token.
type runes struct{}

func (runes) Tokenize(_ context.Context, text string) ([]int32, error)  { return []rune(text), nil }
func (runes) Detokenize(_ context.Context, ids []int32) (string, error) { return string(ids), nil }

func TestSelection(t *testing.T) {
	data := item("x", "easy", "a b\u3000c\x1fd é") + item("y", "hard", "a b 1 d é") + item("y", "easy", "a b\u3000c\x1fd é") + item("y", "easy", "z")
	for _, c := range []struct {
		s     Selection
		codec Codec
		want  string
	}{
		{Selection{MaxContextTokens: 4}, nil, "4 -1 a b d é|4 -1 a b d é|4 0 a b d é|1 -1 z"},
		{Selection{MaxContextTokens: 3, MaxDocs: 1}, nil, "2 -1 a é"},
		{Selection{MaxContextTokens: 1, MaxDocs: 1}, nil, "5 -1 a b c d é"},
		{Selection{Domain: "y", Difficulty: "easy"}, nil, "5 -1 a b\u3000c\x1fd é|1 -1 z"},
		{Selection{Difficulty: "hard", MaxContextTokens: 7}, runes{}, "6 -1 a bd é"},
	} {
		d := must(read(t, data, c.s, Tokenizer{c.codec}))
		var got []string
		for i, r := range d.Records {
			text := must(d.Prompt(&Spec{Record: i, kept: r.chars}))
			document := strings.TrimSuffix(strings.TrimPrefix(text, opening), fmt.Sprintf(question, "100%s?", "None", "b", "", "d"))
			got = append(got, fmt.Sprint(r.Tokens, r.Source, " ", document))
		}
		if strings.Join(got, "|") != c.want {
			t.Errorf("%+v: got %q, want %q", c.s, got, c.want)
		}
	}
}

func TestBadData(t *testing.T) {
	good := item("x", "easy", "a")
	for text, want := range map[string]string{
		`{"input_length":1}`:           "LongBench v2 items have",
		`{"context":"","question":""}`: "has no choice_A",
		"[" + good + `,{"context":"a`:  "cut short",
		item("x", "easy", ""):          "has no context",
		item("y", "hard", "a"):         `"y, hard"`,
	} {
		if _, err := read(t, text, Selection{Domain: "x"}, Tokenizer{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", text, err, want)
		}
	}
	d := must(read(t, good+`{"question":"q"}`+"\n"+good, Selection{}, Tokenizer{}))
	if len(d.Records) != 2 || d.Skipped.Count != 1 || !strings.Contains(d.Skipped.First.Error(), "data.json:2") {
		t.Errorf("%d records, skipped %+v", len(d.Records), d.Skipped)
	}
}

func TestRange(t *testing.T) {
	for text, want := range map[string]string{"3": "3-3", "2-5": "2-5", "9 - 4": "4-9", "-1": "", "1--2": "", "a": "", "1-9999999999": ""} {
		var r Range
		if err := r.Set(text); (err != nil) != (want == "") || err == nil && r.String() != want {
			t.Errorf("%q: got %v, %v", text, r, err)
		}
	}
}

// Prompts are kept as lengths. This builds them as text, step by step, and compares.
func TestFollowupsEqualPlainText(t *testing.T) {
	d := must(read(t, item("x", "easy", strings.Repeat("é🙂 ", 9))+item("x", "easy", strings.Repeat("word ", 70)), Selection{}, Tokenizer{}))
	rapid.Check(t, func(t *rapid.T) {
		plan := Plan{Seed: rapid.Int64().Draw(t, "seed"), Followups: Range{0, 30}, Append: Range{0, 40},
			Budget: rapid.IntRange(0, 200).Draw(t, "budget"), TwoPhase: rapid.Bool().Draw(t, "two-phase")}
		texts, tokens := map[int][]rune{}, map[int]int{}
		for _, s := range must(d.Schedule(plan)) {
			got := must(d.Prompt(&s))
			texts[s.ID], tokens[s.ID] = []rune(got), s.Tokens
			if s.Source < 0 {
				continue
			}
			source, had := texts[s.Source], tokens[s.Source]
			want := string(source) + "\nhi" + strings.Repeat(" hi", max(0, s.Tokens-had-1))
			if s.Tokens <= had {
				want = string(source[:len(source)*s.Tokens/had])
			}
			if got != want || s.Prefix != min(had, s.Tokens) || plan.Budget > 0 && s.Tokens > max(plan.Budget, had) {
				t.Fatalf("%+v is %q, want %q", s, got, want)
			}
		}
	})
}
