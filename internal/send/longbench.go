package send

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/kvreel/kvreel/internal/outfile"
	"github.com/kvreel/kvreel/internal/supervise"
	"github.com/kvreel/kvreel/recorder/input"
	"github.com/kvreel/kvreel/recorder/replay"
	"github.com/kvreel/kvreel/recorder/vllm/client"
	"github.com/kvreel/kvreel/recorder/workload/longbench"
)

// Longbench is one run of `kvreel longbench`.
type Longbench struct {
	Target    *replay.Target // with its Note and Progress set
	DataPath  string
	Selection longbench.Selection
	Plan      longbench.Plan
	Bench     replay.Bench // but for its data and schedule
	Tokenizer string       // "words" counts words; otherwise the server counts

	CSVPath      string // "" writes no table
	JSON         bool   // end the summary with a line of JSON
	ScheduleOnly bool   // print the schedule and send nothing

	Out       io.Writer           // gets the lines that come before the results
	Printable func(string) string // makes another's text safe for a terminal
	ServeView func() (stop func(), err error)
}

// Run makes the schedule and sends it.
func (l *Longbench) Run(ctx context.Context) (Results, error) {
	file, err := input.Open(l.DataPath)
	if err != nil {
		return Results{}, err
	}
	defer file.Close()
	items, err := longbench.Recognise(file)
	if err != nil {
		return Results{}, err
	}
	stopView, err := l.ServeView()
	if err != nil {
		return Results{}, err
	}
	defer stopView()
	ctx, stop := supervise.UntilInterrupted(ctx)
	defer stop()
	var csv *outfile.File
	if l.CSVPath != "" {
		csv, err = outfile.Create(l.CSVPath, outfile.Options{Inputs: []string{l.DataPath}})
		if err != nil {
			return Results{}, err
		}
		defer csv.Abort()
	}
	var session *replay.Session
	if !l.ScheduleOnly || l.Tokenizer != "words" {
		session, err = replay.Open(ctx, *l.Target)
		if err != nil {
			return Results{}, err
		}
		defer session.Close()
		if l.Target.Model == "" {
			fmt.Fprintln(l.Out, "Auto-selected model:", l.Printable(session.ModelName()))
		}
	}
	err = l.readDocuments(ctx, file, items, session)
	if err != nil {
		return Results{}, err
	}
	defer l.Bench.Data.Close()
	err = l.schedule()
	if err != nil {
		return Results{}, err
	}
	if l.ScheduleOnly {
		return Results{}, l.Bench.Data.WriteSpecs(ctx, l.Out, l.Bench.Specs)
	}
	return l.send(ctx, session, csv)
}

func (l *Longbench) readDocuments(ctx context.Context, file *input.File, items *longbench.Items, session *replay.Session) (err error) {
	var tokenizer longbench.Tokenizer
	if l.Tokenizer != "words" {
		tokenizer.Codec = session.Tokenizer()
		if l.Tokenizer != "" {
			l.Target.Note(fmt.Sprintf("warning: tokens are counted by the server's tokenizer, so --tokenizer %s is not used", l.Tokenizer))
		}
	}
	stopProgress := l.Target.Progress("counting tokens", file.Progress)
	defer stopProgress()
	l.Bench.Data, err = items.Read(ctx, l.Selection, tokenizer)
	if errors.Is(err, client.ErrNoTokenizer) {
		return fmt.Errorf("%w; --tokenizer words counts words instead", err)
	}
	return err
}

func (l *Longbench) schedule() (err error) {
	data := l.Bench.Data
	if data.Skipped.Count > 0 {
		l.Target.Note(fmt.Sprintf("warning: items skipped: %d; the first is %v", data.Skipped.Count, data.Skipped.First))
	}
	l.Bench.Specs, err = data.Schedule(l.Plan)
	if err != nil {
		return err
	}
	arrivals, phases := "closed", ""
	if l.Bench.Paced {
		arrivals = "poisson"
	}
	if l.Plan.TwoPhase {
		phases = "  (two-phase)"
	}
	fmt.Fprintf(l.Out, "Arrival model: %s\nBase docs: %d  Total requests: %d%s\n", arrivals, len(data.Records), len(l.Bench.Specs), phases)
	return nil
}

// send writes the table to csv, unless that is nil.
func (l *Longbench) send(ctx context.Context, session *replay.Session, csv *outfile.File) (Results, error) {
	run, err := session.Bench(ctx, &l.Bench)
	if err != nil {
		return Results{}, err
	}
	results := Results{Summary: run.Summary(), Remarks: run.Describe()}
	if csv != nil {
		err = run.WriteCSV(csv)
		if err == nil {
			err = csv.Commit()
		}
		if err == nil {
			results.Summary += "  Per-request data -> " + l.Printable(l.CSVPath) + "\n"
		}
	}
	if l.JSON {
		results.Summary += run.JSON()
	}
	return results, errors.Join(run.Err(), err)
}
