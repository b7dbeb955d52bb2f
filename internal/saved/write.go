package saved

import (
	"cmp"
	"crypto/rand"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/kvreel/kvreel/internal/fleet"
	"github.com/kvreel/kvreel/internal/outfile"
	"github.com/kvreel/kvreel/internal/runfiles"
	"github.com/kvreel/kvreel/internal/trigger"
	"github.com/kvreel/kvreel/recorder/analysis"
	"github.com/kvreel/kvreel/recorder/event"
	"github.com/kvreel/kvreel/recorder/store"
	"github.com/kvreel/kvreel/recorder/vllm"
)

// leastLead is the seconds that the shortest save has before its incident began.
const leastLead = 0.1

// written is a save that has been made.
type written struct {
	path   string
	bytes  int64
	saved  event.Saved
	remark string // for the log
}

func nameOf(epoch time.Time, in *trigger.Incident) string {
	return utc(epoch, in.Time).Format(nameTime) + "-" + in.Kind
}

// write saves the window before an incident, or as much of it as fits the budget. The windows must have been flushed.
func (s *Saver) write(recorder *vllm.Recorder, in *trigger.Incident) (*written, error) {
	epoch := recorder.Epoch()
	w, err := beginWork(s.options.Dir, nameOf(epoch, in))
	if err != nil {
		return nil, err
	}
	defer w.end()

	end := in.Time
	if in.Kind == trigger.Signal { // an idle engine's window holds its latest work, however long ago that was
		end = min(end, s.machine.LatestEvent(in))
	} else if in.Kind != trigger.Death && len(windowsOf(recorder, in)) > 1 {
		end = in.Until // any of them may have rolled since, and the save must begin where all have their caches
	}
	shortest := min(in.Since, end) - leastLead
	remark := ""
	for from := min(end-s.options.Keep.Seconds(), shortest); ; {
		drafts, err := cutDrafts(w.path, windowsOf(recorder, in), in, event.Round(from))
		if err != nil {
			return nil, err
		}
		save, err := assemble(w, drafts, in, epoch)
		switch {
		case err != nil:
			return nil, err
		case save.bytes <= s.options.Budget:
			save.remark = remark
			save.path, err = w.publish(save.path)
			return save, err
		case from == shortest:
			return nil, hopeless{fmt.Errorf("even at its shortest it has %s, and --save-budget is %s", kilobytes(save.bytes), kilobytes(s.options.Budget))}
		}
		if err := os.RemoveAll(save.path); err != nil {
			return nil, err
		}
		// The pool's state takes the same room however short the save is, so aim well under the budget.
		lead := (shortest - max(from, earliest(drafts))) * min(0.5, 0.8*float64(s.options.Budget)/float64(save.bytes))
		if from = shortest - lead; lead < leastLead {
			from = shortest
		}
		remark = fmt.Sprintf(" (shortened to %s for --save-budget)", seconds(in.Until-from))
	}
}

func earliest(drafts []*draft) float64 {
	start := drafts[0].start
	for _, d := range drafts {
		start = min(start, d.start)
	}
	return start
}

func seconds(s float64) string { return analysis.Number(s).Format(analysis.UnitSeconds) }

// assemble explains the drafts, and copies them to the files of a save, which have that explanation in their headers.
func assemble(w *work, drafts []*draft, in *trigger.Incident, epoch time.Time) (*written, error) {
	why, err := explain(drafts, in)
	if err != nil {
		return nil, err
	}
	save := &written{saved: event.Saved{Trigger: in.Kind, Limit: in.Limit.Text, Time: in.Time, Summary: why.summary, Name: w.name}}
	if in.Engine != nil && len(drafts) > 1 {
		save.saved.Engine = fleet.Name(why.draft.header)
	}
	if len(drafts) == 1 {
		save.saved.Name += extension
	}
	save.path = filepath.Join(w.path, save.saved.Name)
	if len(drafts) > 1 {
		if err := os.Mkdir(save.path, 0o777); err != nil {
			return nil, err
		}
	}
	runID := strings.ToLower(rand.Text()[:12])
	title := fmt.Sprintf("%s at %s", cmp.Or(in.Limit.Text, in.Kind), utc(epoch, in.Time).Format("2006-01-02 15:04:05 UTC"))
	for _, d := range drafts {
		h := *d.header
		h.RunID, h.Epoch, h.Saved = runID, epoch, &save.saved
		h.Title = strings.TrimPrefix(h.Title+": "+title, ": ")
		var cue *event.Event
		if d == why.draft {
			cue = why.cue(cmp.Or(in.Limit.Text, in.Kind))
		}
		path := save.path
		if len(drafts) > 1 {
			path = fileOfRun(save.path, &h)
		}
		bytes, err := copyDraft(d, path, &h, cue)
		if err != nil {
			return nil, err
		}
		save.bytes += bytes
	}
	return save, nil
}

func fileOfRun(dir string, h *event.Header) string {
	path := runfiles.RankPath(filepath.Join(dir, runfiles.NameInFolder), h.Rank)
	if restart := fleet.Restart(h); restart > 0 {
		return runfiles.RestartPath(path, restart)
	}
	return path
}

// copyDraft replaces a draft by a file with another header and perhaps a cue, and returns its size.
func copyDraft(d *draft, path string, h *event.Header, cue *event.Event) (int64, error) {
	err := writeRecording(path, h, d.start, func(w *store.Writer) error {
		return d.each(func(e *event.Event) error {
			_, isEnd := e.Payload.(*event.End)
			switch {
			case cue == nil:
			case isEnd:
				return cmp.Or(w.Write(cue), w.Write(e))
			case !e.IsAnnotation() && e.Time <= cue.Time:
				cue.Step = max(cue.Step, e.Step)
			}
			return w.Write(e)
		})
	})
	if err != nil {
		return 0, err
	}
	info, err := os.Stat(path)
	if err != nil {
		return 0, err
	}
	return info.Size(), os.Remove(d.path)
}

// writeRecording makes a synced file of the events that fill writes.
func writeRecording(path string, h *event.Header, start float64, fill func(*store.Writer) error) error {
	out, err := outfile.Create(path, outfile.Options{})
	if err != nil {
		return err
	}
	defer out.Abort()
	w, err := out.Recording(h, store.Options{Start: start})
	if err != nil {
		return err
	}
	if err := cmp.Or(fill(w), w.Close()); err != nil {
		return err
	}
	return out.Commit()
}
