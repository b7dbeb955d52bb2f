package saved

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"os"
	"os/signal"
	"slices"
	"sync"
	"syscall"
	"time"

	"github.com/kvreel/kvreel/internal/trigger"
	"github.com/kvreel/kvreel/recorder/event"
	"github.com/kvreel/kvreel/recorder/vllm"
)

const (
	pollInterval = 50 * time.Millisecond
	// triesPerWindow is how often a failed save is tried again while its event passes through the window.
	triesPerWindow = 20
	// maxFailing bounds the saves that are waiting for another try, since the window of an idle engine never moves on.
	maxFailing = 16
)

// Options say when and where to save.
type Options struct {
	Limits trigger.Limits
	Keep   time.Duration // the window's length
	Dir    string
	Budget int64 // bytes
	Log    func(string)
}

// Saver is the supervise.Watcher that saves. Only Run touches the disk.
type Saver struct {
	options Options
	machine *trigger.Machine
	signals chan os.Signal
	jobs    []*job // Run's own

	mu    sync.Mutex
	stats Stats
}

// job is an incident that has yet to be saved.
type job struct {
	trigger.Incident
	nextTry float64
	failure string // the latest that was logged
}

// hopeless marks an error that another try would only repeat.
type hopeless struct{ error }

// New makes sure that the folder can be written, and clears what killed recorders left there. It removes no save.
func New(o Options) (*Saver, error) {
	probe, err := beginWork(o.Dir, time.Now().UTC().Format(nameTime)+"-probe")
	switch {
	case err == nil:
		probe.end()
	case errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT): // there may be room by the time it is needed
		o.Log(fmt.Sprintf("warning: nothing can be saved in %s just now: %v", o.Dir, cause(err)))
	default:
		return nil, fmt.Errorf("cannot write in %s: %w", o.Dir, cause(err))
	}
	clearLeftovers(o.Dir)
	s := &Saver{options: o, machine: trigger.New(o.Limits, o.Keep), signals: make(chan os.Signal, 8)}
	s.stats = Stats{Saved: map[string]int{}, BudgetBytes: o.Budget}
	for _, kind := range o.Limits.Kinds() {
		s.stats.Saved[kind] = 0
	}
	s.stats.FolderBytes, _ = prune(o.Dir, "", math.MaxInt64) // the probe has judged the folder
	for _, saveSignal := range saveSignals {
		signal.Notify(s.signals, saveSignal)
	}
	return s, nil
}

// cause drops the names of hidden files from an error of the system's.
func cause(err error) error {
	if errno, ok := errors.AsType[syscall.Errno](err); ok {
		return errno
	}
	return err
}

// Stats may be called by any goroutine, and never waits for the disk.
func (s *Saver) Stats() Stats {
	s.mu.Lock()
	defer s.mu.Unlock()
	stats := s.stats
	stats.Saved, stats.HeldBack = maps.Clone(stats.Saved), s.machine.HeldBack()
	return stats
}

func (s *Saver) count(change func(*Stats)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	change(&s.stats)
}

// Begin implements supervise.Watcher.
func (s *Saver) Begin(file vllm.Recording) {
	if err := s.machine.Begin(file.Path, file.Header); err != nil {
		panic(err) // the recorder has made a state from the same header
	}
}

// Event implements supervise.Watcher.
func (s *Saver) Event(rank int, e *event.Event) { s.machine.Engine(rank).Event(e) }

// Heartbeat implements supervise.Timekeeper.
func (s *Saver) Heartbeat(rank int, timestamp float64) { s.machine.Engine(rank).Heartbeat(timestamp) }

// Lose implements supervise.Watcher.
func (s *Saver) Lose(rank int, orderly bool) { s.machine.Engine(rank).Lose(orderly) }

// Run implements supervise.Watcher. When ctx is done, it saves at once whatever is waiting.
func (s *Saver) Run(ctx context.Context, recorder *vllm.Recorder) {
	defer signal.Stop(s.signals)
	poll := time.NewTicker(pollInterval)
	defer poll.Stop()
	for stopping := false; !stopping; {
		select {
		case <-poll.C:
		case <-ctx.Done():
			stopping = true
		}
		s.work(recorder, stopping)
	}
}

func (s *Saver) work(recorder *vllm.Recorder, stopping bool) {
	if len(recorder.Recordings()) == 0 { // and so it has no clock yet
		for range len(s.signals) {
			<-s.signals
			s.options.Log("nothing to save: no engine has been recorded yet")
		}
		return
	}
	now := recorder.Clock(time.Now())
	for range len(s.signals) {
		<-s.signals
		s.machine.Signal(now)
	}
	due, news := s.machine.Due(now, stopping)
	for _, incident := range due {
		s.jobs = append(s.jobs, &job{Incident: incident})
	}
	left := len(s.jobs)
	s.jobs = slices.DeleteFunc(s.jobs, func(j *job) bool {
		if now < j.nextTry && !stopping {
			return false
		}
		// Signals go first when too many are failing: a limit or a death has had its storm's only trigger.
		done := s.try(recorder, j, stopping || (left > maxFailing && j.Kind == trigger.Signal))
		if done {
			left--
		}
		return done
	})
	for _, line := range news {
		s.options.Log(line)
	}
}

// try reports whether the job is done with, saved or not.
func (s *Saver) try(recorder *vllm.Recorder, j *job, isLast bool) (done bool) {
	isLast = isLast || s.hasLeftWindow(&j.Incident)
	err := j.flush(recorder)
	if err == nil || isLast {
		err = s.save(recorder, &j.Incident)
	}
	if err == nil {
		return true
	}
	s.count(func(stats *Stats) { stats.Failed++ })
	failure := fmt.Sprintf("could not save %s in %s: %v", nameOf(recorder.Epoch(), &j.Incident), s.options.Dir, cause(err))
	if _, refused := errors.AsType[hopeless](err); refused {
		s.options.Log(failure)
		return true
	}
	if isLast {
		s.options.Log(failure + "; giving up")
		s.machine.Rearm(&j.Incident)
		return true
	}
	if failure != j.failure {
		s.options.Log(failure + "; trying again while the window has it")
	}
	j.failure, j.nextTry = failure, recorder.Clock(time.Now().Add(s.options.Keep/triesPerWindow))
	return false
}

// flush flushes the windows, and says why the job's is not being written, if so. A window catches up once there
// is room, and a save before then would lack the event. A signal's first try takes whatever there is.
func (j *job) flush(recorder *vllm.Recorder) error {
	err := recorder.Flush()
	switch {
	case j.Engine != nil:
		return recorder.WriteError(j.Engine.Rank)
	case j.failure != "":
		return err
	}
	return nil
}

func (s *Saver) hasLeftWindow(in *trigger.Incident) bool {
	return s.machine.LatestEvent(in) > in.Time+s.options.Keep.Seconds()
}

// save removes older saves only once the new one is whole, and then announces it.
func (s *Saver) save(recorder *vllm.Recorder, in *trigger.Incident) error {
	clearLeftovers(s.options.Dir)
	save, err := s.write(recorder, in)
	if err != nil {
		return err
	}
	bytes, err := prune(s.options.Dir, save.saved.Name, s.options.Budget)
	s.count(func(stats *Stats) {
		stats.Saved[save.saved.Trigger]++
		stats.FolderBytes = bytes
	})
	s.options.Log(fmt.Sprintf("saved %s%s: %s", save.path, save.remark, save.saved.Summary))
	if err != nil {
		s.options.Log(fmt.Sprintf("warning: %s may be over its budget: %v", s.options.Dir, err))
	}
	return nil
}
