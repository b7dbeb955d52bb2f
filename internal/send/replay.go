// Package send takes `kvreel replay` and `kvreel longbench` from checked flags to results. Each refuses what it can
// before it starts an engine, and keeps what it has measured when it is interrupted.
package send

import (
	"context"
	"errors"
	"path/filepath"
	"strings"

	"github.com/kvreel/kvreel/internal/supervise"
	"github.com/kvreel/kvreel/recorder/replay"
	"github.com/kvreel/kvreel/recorder/workload"
	"github.com/kvreel/kvreel/recorder/workload/prompt"
)

// Results are what a run leaves to be printed. A run that failed has them too, if it sent anything.
// They come after the last output of an engine that the run started.
type Results struct {
	Summary string // for standard output
	Remarks string // for standard error; they may quote the server
}

// Replay is one run of `kvreel replay`.
type Replay struct {
	Target *replay.Target
	Trace  replay.Trace // but for its workload and vocabulary
	Call   replay.Invocation
	Folder replay.Folder
	Inputs []string // all the workload's files
	Limit  int      // the requests that LoadWorkload takes; 0 for all

	Vocabulary prompt.Vocabulary // of size 0 if it is to come from Tokenizer, or else from the engine
	Tokenizer  string

	LoadWorkload func(fileOrder bool) (*workload.Workload, error)
	ServeView    func() (stop func(), err error)
}

// Run replays the workload, and leaves a summary in the folder whatever happens.
func (r *Replay) Run(ctx context.Context) (Results, error) {
	var err error
	r.Target.Recording, err = r.Folder.PrepareBeside(r.Inputs)
	if err != nil {
		return Results{}, err
	}
	err = r.readInputs()
	if err != nil {
		return Results{}, r.Folder.Fail(err)
	}
	if w := r.Trace.Workload; w.Clients.React() {
		r.Target.Clients = &w.Clients
	}
	stopView, err := r.ServeView()
	if err != nil {
		return Results{}, r.Folder.Fail(err)
	}
	defer stopView()
	ctx, stop := supervise.UntilInterrupted(ctx)
	defer stop()
	session, err := replay.Open(ctx, *r.Target)
	if err != nil {
		return Results{}, r.Folder.Fail(err)
	}
	defer session.Close()
	run, err := r.send(ctx, session)
	if err != nil {
		return Results{}, r.Folder.Fail(err)
	}
	summary, err := r.Folder.Write(run, r.Call)
	return Results{Summary: string(summary), Remarks: run.Describe()}, errors.Join(run.Err(), err)
}

// readInputs reads the workload and any vocabulary that was named.
func (r *Replay) readInputs() (err error) {
	isFixture := strings.HasPrefix(filepath.Base(r.Folder.Input), workload.SidecarFile)
	r.Trace.Workload, err = r.LoadWorkload(isFixture)
	if err != nil {
		return err
	}
	if isFixture {
		if err := replay.CheckFixture(r.Trace.Workload, r.Limit); err != nil {
			return err
		}
	}
	if r.Tokenizer != "" && r.Vocabulary.Size == 0 {
		r.Vocabulary, err = prompt.LoadVocabulary(r.Tokenizer)
		if err != nil {
			return err
		}
	}
	if r.Vocabulary.Size > 0 {
		if err := r.Vocabulary.Validate(); err != nil {
			return err
		}
		r.Trace.Vocabulary = &r.Vocabulary
	}
	if r.Call.Model != "" { // the engine will be started with these very settings
		return r.Trace.Fit(r.Call.Settings["max_model_len"].(int))
	}
	return nil
}

func (r *Replay) send(ctx context.Context, session *replay.Session) (*replay.TraceRun, error) {
	run, err := session.Replay(ctx, &r.Trace)
	if errors.Is(err, replay.ErrNoVocabulary) && r.Call.Model != "" {
		// No tap gave the vocabulary, but the engine was started from this very model.
		vocabulary, loadErr := prompt.LoadVocabulary(r.Call.Model)
		if loadErr == nil {
			r.Trace.Vocabulary = &vocabulary
			return session.Replay(ctx, &r.Trace)
		}
	}
	return run, err
}
