package excerpt

import (
	"encoding/json"
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/kvreel/kvreel/recorder/analysis"
	"github.com/kvreel/kvreel/recorder/event"
)

var seeds = flag.Int("seeds", 1, "sessions to simulate for each kind of engine and harm")

const earlierMark = " (before the recording)"

// diverges matches what is said in place of "shares" once the other request has grown, perhaps after a cut's end.
var diverges = regexp.MustCompile(`diverges from (\S+) within tokens (\d+) to \d+`)

// tokensOf returns what is said of each token of a prompt. Who filled a hit is no part of the past.
func tokensOf(d *analysis.RunDetail) (classes []analysis.Class, texts []string) {
	for _, piece := range d.Prompt {
		cut, _ := json.Marshal(piece.Cut)
		text := strings.ReplaceAll(piece.Text, earlierMark, "") + " " + string(cut)
		text = diverges.ReplaceAllString(text, "shares its first $2 tokens with $1")
		if piece.Class == analysis.ClassHit {
			text = ""
		}
		for range piece.Tokens {
			classes, texts = append(classes, piece.Class), append(texts, text)
		}
	}
	return classes, texts
}

// agreement is how closely a part of a run must agree with the whole.
type agreement int

const (
	sameSentences agreement = iota
	sameClasses
	// nothingFalse allows unknown tokens, and what is true of the rest of the run but would have given way to a closer cause.
	nothingFalse
)

func (a agreement) allows(got analysis.Class, text string, want analysis.Class) bool {
	lesser := got == analysis.ClassKeptApart || strings.HasPrefix(text, "cached elsewhere in the run earlier")
	return got == want || (a == nothingFalse && (got == analysis.ClassUnknown || (lesser && want != analysis.ClassNeverSeen)))
}

// compare holds the prompts that were admitted in part of a run, from a time on, to the whole. It counts their tokens
// by class in seen.
func compare(t *testing.T, whole, part *analysis.Run, from float64, level agreement, seen map[string]int) {
	t.Helper()
	for file, a := range part.Files() {
		_, last := a.Extent()
		for _, row := range a.Requests(analysis.TableQuery{}).Rows {
			got, want := part.Request(file, row.Req), whole.Request(file, row.Req)
			if admitted := want.Start + float64(want.Queue); !row.CachedTokens.Known() || !(admitted >= from && admitted < last) {
				continue
			}
			checkLinks(t, a, got)
			classes, texts := tokensOf(got)
			wantClasses, wantTexts := tokensOf(want)
			same := slices.Equal(texts, wantTexts) && got.Elsewhere.Text == want.Elsewhere.Text && fmt.Sprint(got.IdealTokens) == fmt.Sprint(want.IdealTokens)
			for i, class := range classes {
				if !level.allows(class, texts[i], wantClasses[i]) || (level == sameSentences && !same) {
					t.Fatalf("%s in file %d, from %v:\ngot  %s\nwant %s", row.Name, file, from, describe(got), describe(want))
				}
				seen[string(class)]++
			}
			if strings.Contains(describe(got), "earlier, for") && strings.Contains(describe(got), earlierMark) {
				seen["evicted before the recording"]++
			}
		}
	}
}

func describe(d *analysis.RunDetail) string {
	text := fmt.Sprintf("ideal %v; %s", d.IdealTokens, d.Elsewhere.Text)
	for _, piece := range d.Prompt {
		text += fmt.Sprintf("\n\t%d %s: %s %+v", piece.Tokens, piece.Class, piece.Text, piece.Cut)
	}
	return text
}

func checkLinks(t *testing.T, a *analysis.Analysis, d *analysis.RunDetail) {
	t.Helper()
	first, _ := a.Extent()
	for _, piece := range d.Prompt {
		badParty := piece.Party != nil && a.Request(piece.Party.Req) == nil
		badLink := piece.Link != nil && (piece.Link.Time < first || (piece.Link.Block != nil && *piece.Link.Block < 0))
		if badParty || badLink {
			t.Fatalf("%s leads out of the recording: %+v, %+v, %+v", d.Name, piece, piece.Party, piece.Link)
		}
	}
}

// handedOver folds a file with a fresh analysis from each of some times on.
func (r recording) handedOver(t *testing.T, times []float64) *analysis.Analysis {
	reader := r.open(t)
	a, err := analysis.New(reader.Header)
	must(t, err)
	must(t, reader.Each(func(e *event.Event) error {
		for ; len(times) > 0 && e.Time >= times[0]; times = times[1:] {
			old := a
			a, err = analysis.New(reader.Header)
			must(t, err)
			must(t, old.Handover(a.Apply))
		}
		return a.Apply(e)
	}))
	return a
}

func TestPromptsAreExplainedAsInTheWholeRecording(t *testing.T) {
	seen := map[string]int{}
	var seed uint64
	for range *seeds {
		for _, kind := range engineKinds {
			for h := range harms {
				seed++
				ranks := []int{1, 2, 1, 2, 3}[seed%5]
				t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
					t.Logf("%s, harm %d, %d ranks", kind, h, ranks)
					checkSession(t, seed, simulate(t, seed, kind, ranks, h), agreementFor(kind, h, ranks), seen)
				})
			}
		}
	}
	for _, what := range []string{"hit", "loaded", "cached_elsewhere", "evicted", "never_seen", "other_salt_or_lora", "rule", "unknown", "evicted before the recording"} {
		if seen[what] < 100 && !t.Failed() {
			t.Errorf("only %d of the tokens that were compared were %s", seen[what], what)
		}
	}
}

func TestCutsOfRealEnginesAreExplainedAsTheWhole(t *testing.T) {
	paths, err := filepath.Glob("../../recorder/testdata/engine/*.zst")
	must(t, err)
	seen := map[string]int{}
	for _, path := range paths {
		file, err := os.ReadFile(path)
		must(t, err)
		whole := runOf(t, []recording{file})
		if h := whole.Files()[0].Header(); h.Source != event.Recorded {
			continue
		}
		from := whole.Requests(analysis.TableQuery{}).Rows[whole.Requests(analysis.TableQuery{}).Total/2].Start
		cut := recording(file).cut(t, Options{From: from, To: math.Inf(1), Needs: needsOf(t, []recording{file}, from, math.Inf(1))})
		t.Run(filepath.Base(path), func(t *testing.T) { compare(t, whole, runOf(t, []recording{cut}), from, sameSentences, seen) })
	}
	if seen["evicted before the recording"] == 0 || seen["never_seen"] == 0 {
		t.Errorf("too little was compared: %v", seen)
	}
}

func agreementFor(kind string, h harm, ranks int) agreement {
	switch {
	case h == forgetful && ranks > 1: // an engine's past drops what it has not used, though another's use kept the number
		return nothingFalse
	case (h == attached || h == withGap) && strings.Contains(kind, "offload"): // the tier may evict what no request was seen to have
		return sameClasses
	}
	return sameSentences
}

func checkSession(t *testing.T, seed uint64, files []recording, level agreement, seen map[string]int) {
	random, whole := rand.New(rand.NewPCG(seed, 1)), runOf(t, files)
	times := []float64{0.5 + random.Float64()/2, 1 + random.Float64()/2, 1.5 + random.Float64()/2}
	last := times[2]

	var fresh []*analysis.Analysis
	for _, file := range files {
		fresh = append(fresh, file.handedOver(t, times))
	}
	run, err := analysis.NewRun(fresh)
	must(t, err)
	compare(t, whole, run, last, level, seen)

	// Each window rolls at its own time, and a range is then saved from them all.
	windows := make([]recording, len(files))
	for i, file := range files {
		windows[i] = file.cut(t, Options{From: times[0], To: math.Inf(1)}).cut(t, Options{From: times[1] + float64(i)/1000, To: math.Inf(1)})
	}
	compare(t, whole, runOf(t, windows), times[1]+0.01, level, seen)
	o := Options{From: last, To: last + 1, Needs: needsOf(t, windows, last, last+1)}
	saved, apart := make([]recording, len(files)), make([]recording, len(files))
	for i, window := range windows {
		saved[i] = window.cut(t, o)
		apart[i] = window.cut(t, Options{From: o.From, To: o.To, Needs: needsOf(t, windows[i:i+1], o.From, o.To)})
	}
	compare(t, whole, runOf(t, saved), last, level, seen)
	if len(files) > 1 {
		compare(t, whole, runOf(t, apart), last, nothingFalse, map[string]int{})
	}
}
