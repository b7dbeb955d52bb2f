package main

import (
	"errors"
	"fmt"
	"math"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/kvreel/kvreel/app/words"
	"github.com/kvreel/kvreel/internal/convert"
	"github.com/kvreel/kvreel/internal/runfiles"
	"github.com/kvreel/kvreel/internal/saved"
	"github.com/kvreel/kvreel/recorder/event"
)

func init() { commands = append(commands, newConvert) }

func newConvert() *cobra.Command {
	job := convert.Job{From: math.Inf(-1), To: math.Inf(1)}
	cmd := &cobra.Command{
		Use:     "convert FILE... -o OUT",
		GroupID: groupRead,
		Short:   "Compress, cut, redact or export a recording",
		Long: "Write a recording in another form. The extension of OUT picks the compression: .zst (seekable), .gz or none.\n" +
			"A run's files, or its folder, go to a folder or to OUT with .rankN in its name, or into one Perfetto trace.",
		Example: "  kvreel convert events.jsonl -o events.jsonl.zst\n" +
			"  kvreel convert events.jsonl --from 1:30 --to 2:00 --redact -o spike.jsonl.zst\n" +
			"  kvreel convert run/ --redact -o shared/",
		Args: cobra.MinimumNArgs(1),
		RunE: func(_ *cobra.Command, args []string) error { return runConvert(job, args) },
	}
	f := cmd.Flags()
	f.StringVarP(&job.Output, "output", "o", "", "the `file` to write, - for standard output, or a folder for a run")
	f.StringVar(&job.Format, "format", convert.Events, "events, snapshots (a whole pool in every step) or perfetto")
	f.Var((*moment)(&job.From), "from", "keep what happens from this time on the recording's clock: 90, 1:30 or 1m30s")
	f.Var((*moment)(&job.To), "to", "keep what happens up to this time")
	f.BoolVar(&job.Redact, "redact", false, "strip text, request ids, the model's name, notes, labels and cues")
	f.BoolVar(&job.KeepCues, "keep-cues", false, "with --redact, keep the cues, with their captions and notes, and the title")
	f.BoolVar(&job.Force, "force", false, forceHelp)
	cobra.CheckErr(cmd.MarkFlagRequired("output"))
	return cmd
}

func runConvert(job convert.Job, args []string) error {
	if !slices.Contains([]string{convert.Events, convert.Snapshots, convert.Perfetto}, job.Format) {
		return usagef("--format is %q: it must be events, snapshots or perfetto", job.Format)
	}
	if job.From > job.To {
		return usagef("--from is later than --to")
	}
	if job.KeepCues && !job.Redact {
		return usagef("--keep-cues goes with --redact; without that, cues are always kept")
	}
	for _, arg := range args {
		if saved.IsFolder(arg) {
			return usagef("%s is a folder of saves: name one of them, which `kvreel report` lists", arg)
		}
	}
	paths, err := runfiles.Expand(args)
	if err != nil {
		return err
	}
	result, err := job.Run(paths, func(path string, progress func() (int64, int64)) func() {
		return showProgress("converting "+path, progress)
	})
	printWarnings(slices.Compact(result.Warnings))
	if err != nil {
		return err
	}
	cues := result.Cues
	if isCut := !math.IsInf(job.From, 0) || !math.IsInf(job.To, 0); isCut && cues > 0 && (job.KeepCues || !job.Redact) {
		printWarnings([]string{"the cut keeps " + words.Plural(cues, "cue") +
			`. Pictures now show only the cut, so a caption's figures over the whole recording, or "so far", may no longer hold`})
	}
	if !job.Redact {
		return nil
	}
	fmt.Fprintln(os.Stderr, "Redacted. It keeps times, lengths, which prompts are alike, metrics, and the engine's version and settings.")
	switch {
	case job.KeepCues:
		fmt.Fprintf(os.Stderr, "It also keeps the title and %s. Their captions and speaker's notes are as written, and may quote prompts, ids or the model's name.\n",
			words.Plural(cues, "cue"))
	case cues > 0:
		fmt.Fprintf(os.Stderr, "It dropped %s, since captions may quote anything. Add --keep-cues to keep cues and the title.\n", words.Plural(cues, "cue"))
	}
	return nil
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
