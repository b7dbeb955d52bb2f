package work

import (
	"cmp"
	"io"

	"github.com/kvreel/kvreel/recorder/analysis"
	"github.com/kvreel/kvreel/recorder/event"
	"github.com/kvreel/kvreel/recorder/store"
)

// ExportArgs says what to change in copies of a recording, or of the files of a run.
type ExportArgs struct {
	Cues []analysis.Cue // in place of the first file's own
	// LaterCues has those of each further file.
	LaterCues [][]analysis.Cue
	Title     string // in place of their own, unless ""
	Redact    bool
	// DropCues leaves the cues and the title out of a redacted copy.
	DropCues bool
}

// Export sends a seekable copy of each recording as Data, and after each a reply with what those so far reveal.
var Export = Method[ExportArgs, store.Contents]{"export"}

func (j *job) exportAll(args ExportArgs) (contents store.Contents, err error) {
	redactor := &store.Redactor{KeepCues: !args.DropCues} // one for all, so that a label has one stand-in
	for n, cues := range append([][]analysis.Cue{args.Cues}, args.LaterCues...) {
		r, err := j.get(n)
		if err != nil {
			return contents, err
		}
		if n > 0 {
			j.sendMore(contents)
		}
		args.Cues = cues
		if err := j.export(r, args, redactor, &contents); err != nil {
			return contents, err
		}
	}
	return contents, nil
}

func (j *job) export(r *recording, args ExportArgs, redactor *store.Redactor, contents *store.Contents) error {
	reader, closeFile, err := r.read()
	if err != nil {
		return err
	}
	defer closeFile()
	keep := func(e *event.Event) bool { return !args.Redact || redactor.Redact(e) }
	reader.Header.Title = cmp.Or(args.Title, reader.Header.Title)
	keep(&event.Event{Payload: reader.Header})
	contents.Note(&event.Event{Payload: reader.Header})
	var copied store.Buffer
	w, err := store.NewWriter(&copied, reader.Header, store.Options{Compression: store.Zstd, Start: reader.Start})
	if err != nil {
		return err
	}
	write := func(e *event.Event) error {
		if !keep(e) {
			return nil
		}
		contents.Note(e)
		return w.Write(e)
	}
	for _, cue := range args.Cues {
		if err := write(&event.Event{Step: cue.Step, Time: cue.Time, Payload: &cue.Cue}); err != nil {
			return err
		}
	}
	pacer := pacer{ctx: r.ctx}
	err = reader.Each(func(e *event.Event) error {
		if _, isCue := e.Payload.(*event.Cue); !isCue {
			if err := write(e); err != nil {
				return err
			}
		}
		return pacer.paceAfter(e)
	})
	if err == nil {
		err = w.Close()
	}
	if err == nil {
		_, err = io.CopyBuffer(dataWriter(j.send), io.NewSectionReader(&copied, 0, copied.Size()), make([]byte, 1<<20))
	}
	return err
}

// dataWriter sends what is written as the Data of replies.
type dataWriter func(Reply)

func (send dataWriter) Write(p []byte) (int, error) {
	send(Reply{Data: p, More: true})
	return len(p), nil
}
