package library

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/kvreel/kvreel/app/work"
	"github.com/kvreel/kvreel/recorder/analysis"
	"github.com/kvreel/kvreel/recorder/store"
)

// Setup is how far the worker has come in readying a recording's workload for what-ifs.
type Setup struct {
	work.Setup
	Ready bool
	Err   error

	wanted, asked bool
}

// IsTrace reports whether the file has turned out to be no recording, and so may be a trace to simulate.
func (r *Recording) IsTrace() bool { return r.Progress.Foreign }

// WhatIf returns a replica's recording of a simulation of base's workload with some settings changed, which has yet to
// be started.
func (l *Library) WhatIf(ref string, base *Recording, changes map[string]string, rank int) *Recording {
	var named []string
	for _, setting := range slices.Sorted(maps.Keys(changes)) {
		named = append(named, setting+"="+changes[setting])
	}
	name := "simulated, unchanged"
	if named != nil {
		name = "what if " + strings.Join(named, ", ")
	}
	r := l.File(ref, name, nil)
	r.Base, r.Changes, r.Rank = base, changes, rank
	return r
}

// Prepare readies r's workload for what-ifs, once r has been read.
func (l *Library) Prepare(r *Recording) {
	l.Start(r)
	r.Setup.wanted = true
	l.advanceWhatIfs(r)
}

// PrepareAfresh is Prepare, but starts over if the last attempt failed, or a live recording has grown since.
func (l *Library) PrepareAfresh(r *Recording) {
	if r.Setup.Err != nil || (r.Live && r.Setup.Ready) {
		r.Setup = Setup{}
	}
	l.Prepare(r)
}

// advanceWhatIfs does what waited for base to be read or prepared.
func (l *Library) advanceWhatIfs(base *Recording) {
	l.advanceWholes(base)
	setup := &base.Setup
	if base.closed || !setup.wanted {
		return
	}
	if !setup.asked && (base.Done || base.isReadable()) {
		setup.asked = true
		l.prepare(base)
	}
	for _, r := range slices.Clone(l.open) { // a failure may close some
		switch {
		case r.Base != base || r.copied != nil || r.Done || r.closed:
		case setup.Err != nil:
			l.fail(r, setup.Err)
		case setup.Ready:
			l.simulate(r)
		}
	}
}

func (l *Library) prepare(base *Recording) {
	if base.Player == nil && !base.IsTrace() && !base.gathered {
		base.Setup.Err = base.Err
		return
	}
	Call(l, work.Prepare, struct{}{}, []*Recording{base}, func(reply Reply[work.Setup]) {
		if base.closed {
			return
		}
		base.Setup.Err = reply.Err
		if reply.Err == nil {
			base.Setup.Setup, base.Setup.Ready = *reply.Result, reply.Done
		}
		l.Changed(base, nil)
		l.advanceWhatIfs(base)
	})
}

// simulate makes the recordings of first and of the other replicas of its what-if that are waiting.
func (l *Library) simulate(first *Recording) {
	replicas := slices.DeleteFunc(slices.Clone(l.open), func(r *Recording) bool {
		return r.Base != first.Base || !maps.Equal(r.Changes, first.Changes) || r.copied != nil || r.Done
	})
	several := len(replicas) > 1 || first.Rank > 0
	args := work.SimulateRunArgs{Changes: first.Changes}
	var receivers []func(Reply[work.Progress])
	for _, r := range replicas {
		if r.Base.IsTrace() && !strings.HasPrefix(r.fileName, r.Base.fileName) { // nothing else on screen names the trace
			r.fileName = r.Base.fileName + ", " + r.fileName
		}
		if own := ", replica " + strconv.Itoa(r.Rank); several && !strings.HasSuffix(r.fileName, own) {
			r.fileName += own
		}
		r.Name, r.copied = r.fileName, new(store.Buffer)
		args.Replicas, receivers = append(args.Replicas, work.WantedReplica{Name: r.fileName, Rank: r.Rank}), append(receivers, l.receiver(r))
	}
	about := append(replicas, first.Base) //nolint:gocritic // replicas is not used again
	if !several {
		Call(l, work.Simulate, work.SimulateArgs{Name: first.fileName, Changes: first.Changes}, about, receivers[0])
		return
	}
	Call(l, work.SimulateRun, args, about, func(reply Reply[work.Simulated]) {
		if !reply.Done {
			receivers[reply.Result.Replica](Reply[work.Progress]{Result: reply.Result.Progress, Data: reply.Data})
			return
		}
		for i, receive := range receivers {
			last := Reply[work.Progress]{Done: true, Err: reply.Err}
			if reply.Result != nil {
				last.Result = &reply.Result.Last[i]
			}
			receive(last)
		}
	})
}

// Trials is what the worker has said of the changes that one range's findings suggest.
type Trials struct {
	work.Advising
	Within analysis.Range
	Ended  bool // the advice is final
	Err    error

	serial int // of the call whose replies count; 0 before the first
}

// Try starts the trials of a range's findings, unless they have begun or the recording or run is still being read.
func (l *Library) Try(r *Recording, within analysis.Range) {
	l.Start(r)
	if !r.Done || (r.Trials.serial > 0 && r.Trials.Within == within) {
		return
	}
	l.lastID++
	serial := l.lastID
	r.Trials = Trials{Within: within, serial: serial}
	Call(l, work.Advise, within, []*Recording{r}, func(reply Reply[work.Advising]) {
		switch t := &r.Trials; {
		case t.serial != serial:
		case reply.Err != nil:
			t.Err = reply.Err
		default:
			reply.Result.Advice = cmp.Or(reply.Result.Advice, t.Advice)
			t.Advising, t.Ended = *reply.Result, reply.Done
		}
	})
}
