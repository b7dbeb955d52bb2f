package analysis

import (
	"slices"
	"strconv"
	"strings"

	"github.com/kvreel/kvreel/recorder/analysis/internal/history"
	"github.com/kvreel/kvreel/recorder/analysis/internal/join"
	"github.com/kvreel/kvreel/recorder/analysis/internal/query"
	"github.com/kvreel/kvreel/recorder/analysis/internal/wording"
	"github.com/kvreel/kvreel/recorder/event"
)

// Place says where in a run a request is.
type Place struct {
	File   int    `json:"file"`
	Engine string `json:"engine"`
	// FullName is the request's name, which other files may have too, with its engine's rank: "r-532@2". In the file
	// after that engine's first restart it is "r-532@2.1".
	FullName string `json:"full_name"`
}

// RunDetail is all that a run knows of one request. Its Detail has the run's classes, and links into its own file.
type RunDetail struct {
	Detail
	Place
	Elsewhere Elsewhere `json:"elsewhere"`
	// Story is set if the request is only a prefill or only a decode. The Detail is then of that half.
	Story *Story `json:"story,omitempty"`
	// PromptIDs are the identities of its prompt's whole blocks, from its admission on, if the run's files share them.
	PromptIDs event.IDs `json:"prompt_ids,omitempty"`
}

// Elsewhere is what another engine would have hit of a prompt at its first admission, beyond what the request got.
type Elsewhere struct {
	// Tokens is unknown if none were found, and some engine's cache could not be looked at.
	Tokens Number `json:"tokens"`
	Text   string `json:"text"` // a sentence, also if there are none
	// Holder is nil if there are none. Of engines that had equally many, it is the one with the shortest queue.
	Holder *Holder `json:"holder,omitempty"`
}

// Holder is the engine that had a prompt cached, at the moment when another admitted it.
type Holder struct {
	File    int     `json:"file"`
	Engine  string  `json:"engine"`
	Time    float64 `json:"time"`
	Running int     `json:"running"`
	Waiting int     `json:"waiting"`
}

// suffix returns what follows the "@" in the full names of a file's requests.
func (r *Run) suffix(file int) string {
	engine := r.join.Engines[r.join.EngineOf(file)]
	suffix, restart := strconv.Itoa(engine.Rank), slices.Index(engine.Files, file)
	if replica := r.files[file].Header().Replica; replica != nil {
		restart = replica.Restart
	}
	if restart > 0 {
		suffix += "." + strconv.Itoa(restart)
	}
	return suffix
}

func (r *Run) placeOf(at join.Place) Place {
	return Place{at.File, r.join.Name(at.File), wording.Name(r.files[at.File].history, at.Ref) + "@" + r.suffix(at.File)}
}

// Request returns the detail of the request with a handle in a file, or nil if there is none.
func (r *Run) Request(file, handle int) *RunDetail {
	if file < 0 || file >= len(r.files) || r.files[file].history.Handles.Get(handle) == 0 {
		return nil
	}
	r.update()
	h := r.files[file].history
	at := join.Place{File: file, Ref: h.Handles.Get(handle)}
	d := &RunDetail{
		Detail: *detailOf(r.join.View(file), at.Ref), Place: r.placeOf(at), Elsewhere: r.elsewhereOf(at),
		PromptIDs: slices.Clone(h.Cache.Prompt(at.Ref)), Story: r.storyOf(at),
	}
	pieces, _ := r.join.Prompt(at)
	for i, p := range pieces {
		// What the file says of where the prompt parts from earlier ones is out of date if the run has a closer one.
		if p.Fate == history.FateNew && r.join.Verdict(at).Seen > h.Request(at.Ref).Parted {
			d.Prompt[i].Text, d.Prompt[i].Party, d.Prompt[i].Link = "never seen before, on any replica", nil, nil
		} else if p.ByRun {
			d.Prompt[i].Text = wording.RunPiece(r.join, at, p)
			if p.Fate == history.FateEvicted { // which the answer may now name
				d.Answer = answerOf(h, at.Ref, &d.Detail)
			}
		}
	}
	return d
}

// tokensElsewhere is unknown if none were found, and some may have been missed.
func (r *Run) tokensElsewhere(at join.Place) Number {
	if tokens, sure := r.join.Elsewhere(at); tokens > 0 || sure {
		return Number(tokens)
	}
	return Unknown()
}

func (r *Run) elsewhereOf(at join.Place) Elsewhere {
	e := Elsewhere{Tokens: r.tokensElsewhere(at), Text: wording.Elsewhere(r.join, at)}
	if e.Tokens > 0 {
		file, t := int(r.join.Verdict(at).Holder), r.files[at.File].history.Request(at.Ref).Admitted
		queue := r.files[file].history.Cache.QueueAt(t)
		e.Holder = &Holder{file, r.join.Name(file), t, int(queue.Running), int(queue.Waiting)}
	}
	return e
}

// RunRequest is a request of a run.
type RunRequest struct {
	Place
	Req int `json:"req"` // its handle in that file
	// Loose is set by Find if the id is no more than a part of the request's own.
	Loose bool `json:"-"`
}

// Find is Analysis.Find over all files: the closest kind of match that any of them has decides. An id may end with "@" and
// what FilesOf takes, and then only that engine's files are searched. Of two halves that match, it returns the prefill.
func (r *Run) Find(id string) []RunRequest {
	r.update()
	var found []RunRequest
	places, kind := r.find(id)
	for _, at := range r.oncePerPair(places) {
		request := r.requestAt(at)
		request.Loose = kind == query.Containing
		found = append(found, *request)
	}
	return found
}

func (r *Run) find(id string) (found []join.Place, closest int) {
	id, files := r.splitEngine(id)
	for file, a := range r.files {
		if files != nil && !slices.Contains(files, file) {
			continue
		}
		handles, kind := query.FindBest(a.history, id)
		if len(handles) > 0 && (len(found) == 0 || kind < closest) {
			found, closest = found[:0], kind
		}
		for _, handle := range handles {
			if kind == closest {
				found = append(found, join.Place{File: file, Ref: a.history.Handles.Get(handle)})
			}
		}
	}
	return found, closest
}

// splitEngine takes the "@" and an engine off an id. The files are nil if it has none; an id may have an "@" of its own.
func (r *Run) splitEngine(id string) (bare string, files []int) {
	for at := strings.LastIndex(id, "@"); at > 0; at = strings.LastIndex(id[:at], "@") {
		if files = r.FilesOf(id[at+1:]); files != nil {
			return id[:at], files
		}
	}
	return id, nil
}

// FilesOf returns the file that a full name's ending stands for, such as "2" or "2.1", or else the files of the engine
// with that name, earliest first. It returns nil if there is none.
func (r *Run) FilesOf(engine string) []int {
	for file := range r.files {
		if r.suffix(file) == engine {
			return []int{file}
		}
	}
	for _, e := range r.join.Engines {
		if e.Name == engine || strconv.Itoa(e.Rank) == engine {
			return slices.Clone(e.Files)
		}
	}
	return nil
}
