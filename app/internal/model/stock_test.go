package model_test

import (
	"bytes"
	"encoding/json"
	"hash/fnv"
	"maps"
	"slices"
	"sort"
	"strings"
	"testing"

	"github.com/kvreel/kvreel/app/internal/action"
	"github.com/kvreel/kvreel/app/internal/library"
	"github.com/kvreel/kvreel/app/internal/viewertest"
	"github.com/kvreel/kvreel/app/shell"
	"github.com/kvreel/kvreel/app/work"
	"github.com/kvreel/kvreel/recorder/event"
	"github.com/kvreel/kvreel/recorder/input"
	"github.com/kvreel/kvreel/recorder/state"
	"github.com/kvreel/kvreel/recorder/store"
)

// stock is some small files of every kind, and the states that plain folding gives them.
type stock struct {
	names []string
	files map[string]viewertest.File
	folds map[string]folds // by a file's name, and for a what-if also its changes
}

var theStock *stock

func stocked(t *testing.T) *stock {
	if theStock != nil {
		return theStock
	}
	const chats = "gen:chat,sessions=5,turns=2,rate=8,think=0.4,output=12,system=48,input=40"
	const small = "num_blocks=40 max_num_seqs=2 max_model_len=600 "
	zstd := store.Options{Compression: store.Zstd}
	s := &stock{files: map[string]viewertest.File{}, folds: map[string]folds{}}
	for name, run := range map[string]viewertest.Run{
		"plain": {Workload: chats, Settings: small},
		"gzip":  {Workload: chats, Settings: small + "async_scheduling=false", Options: store.Options{Compression: store.Gzip}},
		"zstd":  {Workload: chats, Settings: small + "max_num_batched_tokens=32", Options: zstd, Frame: 25},
		"late":  {Workload: chats, Settings: small + "num_blocks=70", Options: zstd, Frame: 40, Delay: 1.25},
	} {
		s.files[name] = run.File(t)
	}
	s.names, theStock = slices.Sorted(maps.Keys(s.files)), s
	return s
}

// site has "plain" as its own file, and all of them in its gallery. change, if set, may slow each down.
func (s *stock) site(change func(viewertest.File) viewertest.File) viewertest.Site {
	site := viewertest.SiteOf("plain", nil)
	for _, name := range s.names {
		site.Files[name] = s.files[name]
		if change != nil {
			site.Files[name] = change(s.files[name])
		}
		site.Config.Gallery = append(site.Config.Gallery, shell.Exhibit{Name: name, Title: name, URL: name})
	}
	return site
}

// fold is the state after some of a file's events.
type fold struct {
	time   float64
	step   int // the highest that has begun
	digest uint64
}

type folds []fold

// around returns the folds that a time can show. The last has every event of that time.
func (all folds) around(t float64) folds {
	last := sort.Search(len(all), func(i int) bool { return i > 0 && all[i].time > t }) - 1
	first := sort.Search(last, func(i int) bool { return all[i+1].time >= t })
	return all[first : last+1]
}

// afterStep returns the fold in which a step has just begun, or else the last.
func (all folds) afterStep(step int) folds {
	i := sort.Search(len(all)-1, func(i int) bool { return all[i].step >= step })
	return all[i : i+1]
}

func digest(t *testing.T, s *state.State) uint64 {
	h := fnv.New64a()
	succeed(t, json.NewEncoder(h).Encode(s.Keyframe()))
	return h.Sum64()
}

func succeed(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func fileOf(r *library.Recording) string { return r.Ref[strings.LastIndex(r.Ref, ":")+1:] }

// foldsOf reads a recording from its start, with no index, player or seeking.
func (s *stock) foldsOf(t *testing.T, r *library.Recording) folds {
	name, changes := fileOf(r), ""
	if name == "0" {
		name = "plain"
	}
	if r.Base != nil {
		changes = action.Encode(action.RunWhatIf{Settings: r.Changes})
	}
	if s.folds[name+changes] != nil {
		return s.folds[name+changes]
	}
	contents := s.files[name].Contents
	if r.Base != nil {
		contents = simulate(t, s.files[name], r.Changes)
	}
	file, err := input.NewReader(name, bytes.NewReader(contents))
	succeed(t, err)
	reader, err := store.NewReader(file)
	succeed(t, err)
	defer reader.Close()
	folded, err := state.New(reader.Header)
	succeed(t, err)
	all := folds{{step: -1, digest: digest(t, folded)}}
	succeed(t, reader.Each(func(e *event.Event) error {
		err := folded.Apply(e)
		if !e.IsAnnotation() {
			all = append(all, fold{e.Time, -1, digest(t, folded)})
			if folded.Last != nil {
				all[len(all)-1].step = folded.Last.Step
			}
		}
		return err
	}))
	s.folds[name+changes] = all
	return all
}

// simulate returns the file of a what-if, from a worker of its own.
func simulate(t *testing.T, base work.File, changes map[string]string) (contents []byte) {
	var service work.Service
	call := func(method string, args any, recordings ...int) {
		text, err := json.Marshal(args)
		succeed(t, err)
		service.Handle(work.Call{Method: method, Recordings: recordings, Args: text, File: base}, func(r work.Reply) {
			contents = append(contents, r.Data...)
		})
	}
	call(work.Open.Name, work.OpenArgs{}, 1)
	call(work.Prepare.Name, struct{}{}, 1)
	call(work.Simulate.Name, work.SimulateArgs{Changes: changes}, 2, 1)
	return contents
}
