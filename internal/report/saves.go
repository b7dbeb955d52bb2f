package report

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"time"

	"github.com/kvreel/kvreel/internal/saved"
	"github.com/kvreel/kvreel/recorder/event"
)

// Saves is a folder into which an always-on recorder has saved. As an Answer, it lists them.
type Saves struct {
	Folder string       `json:"folder"`
	Saves  []listedSave `json:"saves"` // oldest first

	warnings []string
}

type listedSave struct {
	Path  string    `json:"path"`
	UTC   time.Time `json:"utc,omitzero"`
	Bytes int64     `json:"bytes"`
	*event.Saved
	Error string `json:"error,omitempty"` // why it cannot be read

	files []string
}

// FindSaves returns the saves in the one folder that some arguments name. It returns nil if they name anything else,
// such as a run, or one save of a run.
func FindSaves(args []string) *Saves {
	if len(args) != 1 || !saved.IsFolder(args[0]) {
		return nil
	}
	dir := filepath.Clean(args[0])
	list, err := saved.List(dir)
	if err != nil || len(list) == 0 { // reading it as a run says what is wrong
		return nil
	}
	s := &Saves{Folder: dir}
	for _, save := range list {
		listed := listedSave{Path: filepath.Join(dir, save.Name), UTC: save.UTC, Bytes: save.Bytes, Saved: &save.Saved, files: save.Files}
		if save.Err != nil {
			listed.Saved, listed.Error = nil, save.Err.Error()
		}
		s.Saves = append(s.Saves, listed)
	}
	return s
}

// Warnings returns what was wrong with the saves that have been read.
func (s *Saves) Warnings() []string { return s.warnings }

func (s *Saves) print(p *page) {
	p.line("Saves in %s: %s (name one for its report; --request ID looks in all)", s.Folder, Count(len(s.Saves)))
	for _, save := range s.Saves {
		p.heading("  %s", save.Path)
		if save.Saved == nil {
			p.wrap(4, "It cannot be read: "+save.Error)
		} else {
			p.wrap(4, whySaved(save.Saved))
		}
	}
}

// whySaved has only the trigger for a save that was redacted.
func whySaved(s *event.Saved) string {
	return cmp.Or(s.Summary, "Saved on "+cmp.Or(s.Limit, s.Trigger)+".")
}

// Request looks for an id in every save. It reads one at a time, and passes over those that are damaged.
func (s *Saves) Request(ctx context.Context, id string, o Options) (Answer, error) {
	search := saveSearch{id: id}
	for i, save := range slices.Backward(s.Saves) { // an answer that is cut short has the latest
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		o.Progress("searching "+s.Folder, int64(len(s.Saves)-1-i), int64(len(s.Saves)))
		if run, err := s.read(save); err != nil {
			s.warnings = append(s.warnings, fmt.Sprintf("%s was not searched: %v", save.Path, err))
		} else {
			search.include(save.Path, run)
		}
	}
	return search.answer(s.Folder)
}

func (s *Saves) read(save listedSave) (*Run, error) {
	in := new(Input)
	defer in.Close()
	for _, path := range save.files {
		in.files = append(in.files, &File{path: path, folder: folder{name: save.Path}})
	}
	runs, err := in.Read(Options{Progress: func(string, int64, int64) {}})
	if err != nil {
		return nil, err
	}
	if len(runs) > 1 {
		return nil, fmt.Errorf("it holds %d runs", len(runs))
	}
	s.warnings = append(s.warnings, in.Warnings()...)
	return runs[0], nil
}
