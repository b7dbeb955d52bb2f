package store_test

import (
	"bytes"
	"errors"
	"io"
	"math"
	"math/rand/v2"
	"regexp"
	"slices"
	"testing"

	"github.com/kvreel/kvreel/recorder/analysis"
	"github.com/kvreel/kvreel/recorder/event"
	"github.com/kvreel/kvreel/recorder/input"
	"github.com/kvreel/kvreel/recorder/state"
	"github.com/kvreel/kvreel/recorder/store"
)

// survives gives a file to every consumer. Each must take it or fail with a place, and what is written must read back.
func survives(t *testing.T, file []byte) {
	defer func() {
		if t.Failed() {
			t.Logf("the file:\n%s", file)
		}
	}()
	r, err := tryOpen(file)
	if err == nil && r.Header.Settings.NumBlocks > 1<<12 {
		return // only slow
	}
	if err == nil {
		defer r.Close()
		var copied bytes.Buffer
		checker, err1 := state.NewChecker(r.Header, func(state.Fault) {})
		analyser, err2 := analysis.New(r.Header)
		writer, err3 := store.NewWriter(&copied, r.Header, plain.WithFrameWork(600))
		cut, err4 := store.NewCut(r.Header, r.Start+1.2, math.Inf(1), func(*event.Event) error { return nil })
		must(t, errors.Join(err1, err2, err3, err4))
		exporter, _ := store.NewWriter(io.Discard, r.Header, snapshots) // nil if the recording is observed
		err = r.Each(func(e *event.Event) error {
			err := errors.Join(checker.Apply(e, r.Line()), analyser.Apply(e), writer.Write(e), cut.Write(e))
			if exporter != nil {
				err = errors.Join(err, exporter.Write(e))
			}
			return err
		})
		if must(t, writer.Close()); err == nil {
			if again, _ := check(t, copied.Bytes()); again.Pool.Counts != checker.State.Pool.Counts || again.Totals != checker.State.Totals {
				t.Fatalf("the copy ends in\n%s\nand not\n%s", describe(again), describe(checker.State))
			}
		}
	}
	if _, placed := errors.AsType[*input.Error](err); err != nil && !placed {
		t.Fatalf("the error has no place: %v", err)
	}
}

var damageable = []string{"every.jsonl", "snapshots.jsonl", "imported.jsonl"}

func TestDamagedFiles(t *testing.T) {
	value := regexp.MustCompile(`-?\d+(\.\d+)?|true|false|"[a-z_]*"|\[[\d,]*\]`)
	wrong := []string{"0", "1", "2", "3", "5", "9", "-1", "1000", "4294967297", "-9007199254740992", "1e300", "0.5", "NaN", "null", `""`, "[]", "{}", "[[7,0]]"}
	random := rand.New(rand.NewPCG(7, 8))
	for i := range 1500 {
		lines := slices.Collect(bytes.Lines(fixture(t, damageable[max(i%4-1, 0)])))
		for range 1 + random.IntN(3) {
			n := random.IntN(len(lines))
			line, places := lines[n], value.FindAllIndex(lines[n], -1)
			at, other := places[random.IntN(len(places))], places[random.IntN(len(places))]
			switch random.IntN(5) {
			case 0:
				lines[n] = lines[1+random.IntN(len(lines)-1)]
			case 1:
				lines[n] = slices.Concat(line[:at[0]], line[other[0]:other[1]], line[at[1]:])
			default:
				for try := 0; try < 9 && line[at[1]] == ':'; try++ { // mostly values, and not keys
					at = places[random.IntN(len(places))]
				}
				lines[n] = slices.Concat(line[:at[0]], []byte(wrong[random.IntN(len(wrong))]), line[at[1]:])
			}
		}
		survives(t, bytes.Join(lines, nil))
	}
}

func FuzzReader(f *testing.F) {
	for _, name := range damageable {
		f.Add(fixture(f, name))
	}
	f.Fuzz(survives)
}
