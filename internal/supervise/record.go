package supervise

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/kvreel/kvreel/internal/collect"
	"github.com/kvreel/kvreel/internal/statusline"
	"github.com/kvreel/kvreel/recorder/vllm"
)

const noTapAdvice = "vLLM must be 0.10.2 or newer, and inherit this environment: for one in a container or on another host, see `kvreel tap --help`"

// tapPatience is how long a model may take to load before the user is told that the tap has not appeared.
const tapPatience = 3 * time.Minute

const (
	joinPatience = time.Minute // after the first attached engine, within which the others count as on time
	pollInterval = 20 * time.Millisecond
)

// alwaysOnGarbage is the percentage by which the heap may outgrow what is in use. Most of that is tables of numbers,
// which the collector does not have to scan, so collecting often costs little.
const alwaysOnGarbage = 20

// Record is one run of `kvreel record`. Its Log and Status must be set.
type Record struct {
	vllm.Options
	Command  []string      // starts vLLM
	Attach   []string      // in place of a command, the taps of running engines
	Duration time.Duration // 0 records until a signal comes, or the command ends
	Status   *statusline.Line
	Watchers []Watcher

	recorder atomic.Pointer[vllm.Recorder] // nil until Run has made it
}

// Paths returns the files so far. Any goroutine may call it.
func (r *Record) Paths() []string {
	if recorder := r.recorder.Load(); recorder != nil {
		return recorder.Paths()
	}
	return nil
}

// Lost reports whether the engine behind one of the Paths has gone. Any goroutine may call it.
func (r *Record) Lost(path string) bool {
	recorder := r.recorder.Load()
	return recorder != nil && recorder.Lost(path)
}

// Run records until it is over and any command has ended. If the files are whole it says in words how much they hold,
// also when vLLM died.
func (r *Record) Run(ctx context.Context) (counts string, err error) {
	signals := catchSignals(syscall.SIGQUIT)
	defer signal.Stop(signals)
	if r.AlwaysOn {
		r.prepareForWeeks()
	}
	recorder, process, err := r.start()
	if err != nil {
		return "", err
	}
	r.recorder.Store(recorder)
	stopWatchers := r.startWatchers(recorder)
	stopStatus := r.Status.Show(func() string { return describeStatus(recorder.Status()) })
	ctx, cancel := context.WithCancel(ctx)
	ready := whenReady(ctx, recorder)
	if process == nil {
		r.waitAttached(recorder, ready, signals)
	} else {
		r.waitLaunched(recorder, process, ready, signals)
	}
	cancel()
	signal.Stop(signals) // if the output is stalled, one more Ctrl-C gets out
	stopWatchers()
	stopStatus()

	err = recorder.Close()
	if err == nil {
		counts = describeCounts(recorder.Status())
		for _, absent := range recorder.Absent() {
			r.Log("warning: the run lacks the engine at " + absent)
		}
	}
	if process != nil {
		err = explainEnd(err, process.Err())
	}
	return counts, err
}

// prepareForWeeks makes the recorder a modest neighbour: few lines in its log, and little memory beyond what is in use.
func (r *Record) prepareForWeeks() {
	r.Status.Every = quietPeriod
	collect.At(alwaysOnGarbage) // for as long as the process lives
}

// start returns a nil process when it attaches.
func (r *Record) start() (*vllm.Recorder, *vllm.Process, error) {
	if len(r.Command) == 0 {
		recorder, err := vllm.Attach(r.Attach, r.options())
		return recorder, nil, err
	}
	engineOutput := os.Stdout
	if r.Output == "-" {
		engineOutput = os.Stderr
	}
	return vllm.Launch(r.Command, r.Status.Share(engineOutput), r.Status.Share(os.Stderr), r.options())
}

// whenReady returns a channel that gets one value once every rank is being recorded.
func whenReady(ctx context.Context, recorder *vllm.Recorder) <-chan struct{} {
	ready := make(chan struct{}, 1)
	go func() {
		_, err := recorder.Ready(ctx)
		if err == nil {
			ready <- struct{}{}
		}
	}()
	return ready
}

// startClock returns a channel that gets a value after the duration, or never if there is none.
func (r *Record) startClock() <-chan time.Time {
	if r.Duration == 0 {
		return nil
	}
	return time.After(r.Duration)
}

// waitAttached counts the duration from when the first engine is being recorded, and afresh if all the others soon
// follow. One that is absent or comes much later neither cuts the others short nor holds them up.
func (r *Record) waitAttached(recorder *vllm.Recorder, ready <-chan struct{}, signals <-chan os.Signal) {
	timeUp := r.startClock() // if no tap is there, one gets that long to appear
	var began time.Time
	for poll := time.Tick(pollInterval); ; {
		select {
		case <-poll:
			if len(recorder.Paths()) > 0 {
				timeUp, began, poll = r.startClock(), time.Now(), nil
			}
		case <-ready:
			if began.IsZero() || time.Since(began) < joinPatience {
				timeUp, poll = r.startClock(), nil
			}
		case <-timeUp:
			return
		case <-recorder.Failed():
			return
		case <-signals:
			return
		}
	}
}

// waitLaunched returns only when the process has ended. A failure to record does not end it, since it may be serving.
func (r *Record) waitLaunched(recorder *vllm.Recorder, process *vllm.Process, ready <-chan struct{}, signals <-chan os.Signal) {
	var timeUp <-chan time.Time
	failed, tapOverdue, signalled := recorder.Failed(), time.After(tapPatience), false
	for {
		select {
		case <-process.Exited():
			return
		case <-ready:
			timeUp, tapOverdue = r.startClock(), nil
		case <-tapOverdue:
			r.Log("the tap has not appeared yet; it does once the model has loaded. " + noTapAdvice)
		case <-failed:
			failed, tapOverdue = nil, nil
			err := recorder.Close()
			r.Log(fmt.Sprintf("recording has stopped: %v. vLLM runs on until Ctrl-C.", err))
		case <-timeUp:
			go process.Stop()
		case s := <-signals:
			if !signalled {
				r.Log("waiting for vLLM to end; Ctrl-C kills it")
			} else if s == os.Interrupt {
				s = syscall.SIGKILL
			}
			go process.Signal(s.(syscall.Signal))
			signalled = true
		}
	}
}

// explainEnd makes one error of the recording's and the launched command's, either of which may be nil.
func explainEnd(recording, command error) error {
	switch noTap := errors.Is(recording, vllm.ErrNoTap); {
	case noTap && command != nil:
		return fmt.Errorf("the command failed (%w), and %w", command, recording)
	case noTap:
		return fmt.Errorf("%w. %s", recording, noTapAdvice)
	case recording == nil && command != nil:
		return fmt.Errorf("vLLM died (%w); the recording is kept", command)
	}
	return recording
}

func describeCounts(s vllm.Status) string {
	text := fmt.Sprintf("%d steps, %d requests, %d preemptions", s.Steps, s.Requests, s.Preemptions)
	if s.Gaps > 0 {
		text += fmt.Sprintf(", %d gaps", s.Gaps)
	}
	return text
}

func describeStatus(s vllm.Status) string {
	load := fmt.Sprintf("%d running, %d waiting, pool %d%% used", s.Running, s.Waiting, 100*s.UsedBlocks/max(s.Blocks, 1))
	switch {
	case s.Attached > 0 && s.Engines > 1:
		return fmt.Sprintf("%s | %d of %d engines, %s", describeCounts(s), s.Attached, s.Engines, load)
	case s.Attached > 0:
		return describeCounts(s) + " | " + load
	case s.Blocks > 0 || s.Gaps > 0:
		return describeCounts(s) + " | not attached"
	}
	return "waiting for the tap"
}
