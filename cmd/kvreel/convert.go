package main

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/kvreel/kvreel/internal/outfile"
	"github.com/kvreel/kvreel/recorder/analysis/perfetto"
	"github.com/kvreel/kvreel/recorder/event"
	"github.com/kvreel/kvreel/recorder/store"
)

func init() { commands = append(commands, newConvert) }

type convertFlags struct {
	output, format string
	from, to       moment
	redact, force  bool
}

// eventSink is a writer of one of the output formats.
type eventSink interface {
	Write(*event.Event) error
	Close() error
}

func newConvert() *cobra.Command {
	flags := convertFlags{from: moment(math.Inf(-1)), to: moment(math.Inf(1))}
	cmd := &cobra.Command{
		Use:     "convert FILE -o OUT",
		GroupID: groupRead,
		Short:   "Compress, cut, redact or export a recording",
		Long:    "Write a recording in another form. The extension of OUT picks the compression: .zst (seekable), .gz or none.",
		Example: "  kvreel convert events.jsonl -o events.jsonl.zst\n" +
			"  kvreel convert events.jsonl --from 1:30 --to 2:00 --redact -o spike.jsonl.zst",
		Args: cobra.ExactArgs(1),
		RunE: func(_ *cobra.Command, args []string) error { return flags.run(args[0]) },
	}
	f := cmd.Flags()
	f.StringVarP(&flags.output, "output", "o", "", "the `file` to write, or - for standard output")
	f.StringVar(&flags.format, "format", "events", "events, snapshots (a whole pool in every step) or perfetto")
	f.Var(&flags.from, "from", "keep what happens from this time on the recording's clock: 90, 1:30 or 1m30s")
	f.Var(&flags.to, "to", "keep what happens up to this time")
	f.BoolVar(&flags.redact, "redact", false, "strip prompts, output text, request ids and cues")
	f.BoolVar(&flags.force, "force", false, forceHelp)
	cobra.CheckErr(cmd.MarkFlagRequired("output"))
	return cmd
}

func (c *convertFlags) run(path string) error {
	if c.format != "events" && c.format != "snapshots" && c.format != "perfetto" {
		return usagef("--format is %q: it must be events, snapshots or perfetto", c.format)
	}
	if c.from > c.to {
		return usagef("--from is later than --to")
	}
	r, err := store.Open(path)
	if err != nil {
		return err
	}
	defer r.Close()
	options := outfile.Options{Inputs: []string{path}, Force: &c.force}
	if c.format != "perfetto" {
		options.Run = r.Header
	}
	file, err := outfile.Create(c.output, options)
	if err != nil {
		return err
	}
	defer file.Abort()
	var redactor store.Redactor
	if c.redact {
		redactor.Redact(&event.Event{Payload: r.Header})
	}
	sink, err := c.newSink(file, r)
	if err != nil {
		return err
	}
	cut, err := store.NewCut(r.Header, float64(c.from), float64(c.to), sink.Write)
	if err != nil {
		return err
	}
	stop := showProgress("converting "+path, r.Progress)
	end := event.Event{Time: r.Start, Payload: &event.End{Reason: "the original was cut short"}}
	err = r.Each(func(e *event.Event) error {
		if e.Time <= float64(c.to) {
			end.Step, end.Time = max(end.Step, e.Step), max(end.Time, e.Time)
		}
		if c.redact && !redactor.Redact(e) {
			return nil
		}
		return cut.Write(e)
	})
	stop()
	printWarnings(r.Warnings)
	if err == nil && len(r.Warnings) > 0 {
		err = cut.Write(&end)
	}
	if err != nil {
		return err
	}
	if err := errors.Join(cut.Close(), sink.Close()); err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return file.Commit()
}

func (c *convertFlags) newSink(file *outfile.File, r *store.Reader) (eventSink, error) {
	if c.format == "perfetto" {
		return perfetto.NewWriter(file, r.Header, store.Plain) // the file compresses
	}
	options := store.Options{Snapshots: c.format == "snapshots"}
	options.Start = max(r.Start, float64(c.from))
	return file.Recording(r.Header, options)
}

// moment is a flag that holds seconds on a recording's clock.
type moment float64

func (m *moment) Type() string { return "time" }

func (m *moment) String() string {
	if math.IsInf(float64(*m), 0) {
		return ""
	}
	return strconv.FormatFloat(float64(*m), 'f', -1, 64)
}

func (m *moment) Set(text string) error {
	if d, err := time.ParseDuration(text); err == nil {
		*m = moment(d.Seconds())
		return nil
	}
	seconds := 0.0
	for part := range strings.SplitSeq(text, ":") {
		n, err := strconv.ParseFloat(part, 64)
		if err != nil || !(math.Abs(n) <= event.MaxTimeSeconds) {
			return errors.New("give seconds (90), minutes and seconds (1:30) or a duration (1m30s)")
		}
		seconds = 60*seconds + n
	}
	*m = moment(seconds)
	return nil
}
