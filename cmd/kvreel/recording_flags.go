package main

import (
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/kvreel/kvreel/internal/convert"
	"github.com/kvreel/kvreel/internal/outfile"
	"github.com/kvreel/kvreel/internal/runfiles"
	"github.com/kvreel/kvreel/recorder/event"
	"github.com/kvreel/kvreel/recorder/sim"
	"github.com/kvreel/kvreel/recorder/store"
)

// recordingFlags say where and how to write a fabricated recording.
type recordingFlags struct {
	path, format string
	force        bool
}

func addRecordingFlags(cmd *cobra.Command, defaultPath string) *recordingFlags {
	f := &recordingFlags{}
	cmd.Flags().StringVarP(&f.path, "output", "o", defaultPath, "the `file` to write (.zst and .gz compress), or - for standard output")
	cmd.Flags().StringVar(&f.format, "format", "events", "`form` of the recording: events, or snapshots (a whole pool in every step)")
	cmd.Flags().BoolVar(&f.force, "force", false, forceHelp)
	return f
}

func (f *recordingFlags) validate() error {
	if f.format != "events" && f.format != "snapshots" {
		return usagef("--format is %q: it must be events or snapshots", f.format)
	}
	return nil
}

func (f *recordingFlags) options() store.Options {
	return store.Options{Snapshots: f.format == "snapshots", Background: true}
}

// write stores what run emits. A failure leaves the old file.
func (f *recordingFlags) write(h *event.Header, inputs []string, run func(sim.Emit) error) error {
	file, err := outfile.Create(f.path, outfile.Options{Inputs: inputs, Force: &f.force})
	if err != nil {
		return err
	}
	defer file.Abort()
	w, err := file.Recording(h, f.options())
	if err != nil {
		return err
	}
	if f.format == "snapshots" {
		printWarnings(convert.SnapshotWarnings(h))
	}
	if err := run(w.Write); err != nil {
		return err
	}
	if err := w.Close(); err != nil {
		return err
	}
	return file.Commit()
}

// writeOne is write in the form of writeRun.
func (f *recordingFlags) writeOne(headers []*event.Header, inputs []string, run func([]sim.Emit) error) error {
	return f.write(headers[0], inputs, func(emit sim.Emit) error { return run([]sim.Emit{emit}) })
}

// writeRun stores what each replica emits in a file of its own. A failure leaves the old run.
func (f *recordingFlags) writeRun(headers []*event.Header, inputs []string, run func([]sim.Emit) error) error {
	switch {
	case f.path == "-":
		return usagef("each replica needs a file of its own: name a folder with -o")
	case f.format == "snapshots" && len(headers) > 1:
		return usagef("the snapshot form cannot say that files are one run: leave out --format, and `kvreel convert` the file that you need")
	}
	target, err := runfiles.NewTarget(f.path, f.force, inputs)
	if err != nil {
		return err
	}
	defer target.Abort()
	writers, emits := make([]*store.Writer, len(headers)), make([]sim.Emit, len(headers))
	for rank, h := range headers {
		file, err := target.Create(target.Path(rank, 0))
		if err != nil {
			return err
		}
		if writers[rank], err = file.Recording(h, f.options()); err != nil {
			return err
		}
		emits[rank] = writers[rank].Write
	}
	if err := run(emits); err != nil {
		return err
	}
	for _, w := range writers {
		if err := w.Close(); err != nil {
			return err
		}
	}
	return target.Commit()
}

// namesFolder reports whether the output is a folder, or looks like the name of a new one.
func (f *recordingFlags) namesFolder() bool {
	if _, err := os.Stat(f.path); err == nil || f.path == "-" {
		return runfiles.IsFolder(f.path)
	}
	return filepath.Ext(f.path) == ""
}
