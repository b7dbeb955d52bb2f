// Package fleet says, from their headers alone, which recordings are one run, what its engines are called, and whose
// caches can be compared.
package fleet

import (
	"cmp"
	"reflect"
	"slices"
	"strconv"

	"github.com/kvreel/kvreel/recorder/event"
)

// MaxEngines is the most engines in a run that is recorded, simulated or read as one.
const MaxEngines = 256

// OneRun reports whether the recordings are of two or more engines of one run, with no file given twice. An engine that
// restarted with other settings has several files, all with its rank.
func OneRun(headers []*event.Header) bool {
	for i, h := range headers {
		repeated := slices.ContainsFunc(headers[:i], func(earlier *event.Header) bool { return SameFile(earlier, h) })
		if !ShareRun(h, headers[0]) || repeated {
			return false
		}
	}
	return len(Engines(headers)) > 1
}

// ShareRun reports whether two recordings are of one run. One that has no run id shares it with none.
func ShareRun(a, b *event.Header) bool { return a.RunID != "" && a.RunID == b.RunID }

// SameFile reports whether two headers of one run are those of one file, or of copies of it. Files that do not count
// their restarts differ in their settings, since an engine got a new file for nothing else.
func SameFile(a, b *event.Header) bool {
	if a.Rank != b.Rank || Restart(a) != Restart(b) {
		return false
	}
	return a.Replica != nil || (a.EngineVersion == b.EngineVersion && a.Model == b.Model && reflect.DeepEqual(a.Settings, b.Settings))
}

// Restart returns how many files of the engine came before this one, or 0 if the header does not say.
func Restart(h *event.Header) int {
	if h.Replica == nil {
		return 0
	}
	return h.Replica.Restart
}

// Engine is one engine of a run.
type Engine struct {
	Rank  int
	Name  string
	Files []int // places among the headers given, earliest first
}

// Engines groups the files of a run by engine, in the order of their ranks.
func Engines(headers []*event.Header) []Engine {
	places := make([]int, len(headers))
	for i := range places {
		places[i] = i
	}
	slices.SortStableFunc(places, func(a, b int) int { return Compare(headers[a], headers[b]) })
	var engines []Engine
	for _, place := range places {
		if h := headers[place]; len(engines) == 0 || engines[len(engines)-1].Rank != h.Rank {
			engines = append(engines, Engine{Rank: h.Rank, Name: Name(h)})
		}
		last := &engines[len(engines)-1]
		last.Files = append(last.Files, place)
	}
	return engines
}

// Compare orders the files of a run by rank, and an engine's files by time.
func Compare(a, b *event.Header) int {
	return cmp.Or(cmp.Compare(a.Rank, b.Rank), cmp.Compare(Restart(a), Restart(b)))
}

// Name returns what every table, sentence and picture calls the engine of a run.
func Name(h *event.Header) string {
	if h.Replica == nil {
		return "rank " + strconv.Itoa(h.Rank)
	}
	return cmp.Or(h.Replica.Name, "replica "+strconv.Itoa(h.Rank))
}
