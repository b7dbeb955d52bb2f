package library

import (
	"cmp"
	"slices"
	"strings"

	"github.com/kvreel/kvreel/app/internal/story"
	"github.com/kvreel/kvreel/app/player"
	"github.com/kvreel/kvreel/app/work"
	"github.com/kvreel/kvreel/recorder/event"
	"github.com/kvreel/kvreel/recorder/state"
	"github.com/kvreel/kvreel/recorder/store"
)

// Recording is a file or a what-if that is open, or being opened. The page seeks in it, and the worker analyses it.
type Recording struct {
	Ref  string // names it in an address
	Name string // differs from that of every other open recording
	Live bool   // it is being recorded

	Base    *Recording        // whose workload it simulates, if it is a what-if
	Changes map[string]string // to Base's settings
	Rank    int               // which of the what-if's replicas it records

	Parts []*Recording // the files of the run that it stands for; nil for any other recording

	Folder string // the name of the folder that its file is in, if that is known

	Run *Run // that it is a file of, among those open; nil if it is alone

	Player   *player.Player // nil until there is something to show; a trace never has one
	Progress work.Progress
	Done     bool  // the worker has read all that it can
	Err      error // why that was not the whole file

	Setup  Setup  // of what-ifs on its workload
	Trials Trials // of the changes that its findings suggest

	*script

	id         int
	lineage    int    // the id of the first of the recordings that it continues
	fileName   string // Name, before it was made distinct
	source     work.File
	scene      work.SceneArgs // to simulate, in place of a source
	playground *story.Script  // likewise
	copied     *store.Buffer  // the worker's seekable copy, if the file has no index
	version    int            // counts the changes to the analysis
	started    bool
	closed     bool
	lost       bool

	whole               *Recording // the latest that WholeOf has made with this as its first part
	gathering, gathered bool       // of a whole run: the worker has been asked for it, and has it

	predictions map[string]Prediction // by the settings that they try
}

// Lost reports whether the worker that had its analysis has stopped. It still plays, and Library.Again reads it anew.
func (r *Recording) Lost() bool { return r.lost }

// Header returns the header of a recording that has a Player.
func (r *Recording) Header() *event.Header { return r.Player.Reel.Header }

// Index returns the index of a recording that has a Player. A growing recording gets a new one with each piece.
func (r *Recording) Index() *store.Index { return r.Player.Reel.Index }

// State returns the engine's state at the playhead.
func (r *Recording) State() *state.State { return r.Player.State }

// BeingRead reports whether the worker has yet to reach the end of a recording that has one.
func (r *Recording) BeingRead() bool { return !r.Done && !r.Live }

// Growing reports whether the recording's end has yet to reach the player.
func (r *Recording) Growing() bool { return r.copied != nil && (!r.Done || r.Live) }

// Title returns the user's title, or else the one in the header, or else the name.
func (r *Recording) Title() string { return cmp.Or(r.OwnTitle, r.Header().Title, r.Name) }

// Stem returns the name without its extensions, for files that are saved from it.
func (r *Recording) Stem() string {
	name := r.fileName
	for _, extension := range []string{".zst", ".gz", ".jsonl", ".json"} {
		name = strings.TrimSuffix(name, extension)
	}
	return name
}

// Continue marks r as a later version of old. It takes over edited cues, and old's answers stay until its own arrive.
func (r *Recording) Continue(old *Recording) {
	r.lineage = old.lineage
	r.script = new(*old.script)
}

// Index returns the place of the recording with that ref, or -1.
func Index(recordings []*Recording, ref string) int {
	return slices.IndexFunc(recordings, func(r *Recording) bool { return r.Ref == ref })
}
