package check

import (
	"errors"
	"fmt"
	"slices"

	"github.com/kvreel/kvreel/internal/fleet"
	"github.com/kvreel/kvreel/recorder/event"
	"github.com/kvreel/kvreel/recorder/state"
	"github.com/kvreel/kvreel/recorder/store"
)

// Results is what `check --json` prints of several files. Its counts are their sums.
type Results struct {
	OK        bool      `json:"ok"`
	OneRun    bool      `json:"one_run"`
	Steps     int       `json:"steps"`
	Requests  int       `json:"requests"`
	NumFaults int       `json:"num_faults"`
	Files     []*Result `json:"files"`
	Warnings  []string  `json:"warnings"` // of every file, and then of the run
}

// Files checks each recording, and goes on after one that fails. The error joins theirs.
func Files(paths []string, o Options) (*Results, error) {
	all := &Results{OK: true, Warnings: []string{}}
	var headers []*event.Header
	var errs []error
	for _, path := range paths {
		result := &Result{File: path, Faults: []state.Fault{}, Warnings: []string{}}
		r, err := store.Open(path)
		if err == nil {
			headers = append(headers, r.Header)
			err = result.run(r, o)
			r.Close()
		}
		if err != nil {
			result.Error, errs = err.Error(), append(errs, err)
		}
		all.add(result)
	}
	all.OneRun = fleet.OneRun(headers)
	if all.OneRun {
		all.Warnings = append(all.Warnings, runWarnings(headers)...)
	}
	return all, errors.Join(errs...)
}

func (all *Results) add(r *Result) {
	all.Files, all.Warnings, all.OK = append(all.Files, r), append(all.Warnings, r.Warnings...), all.OK && r.OK
	all.Steps, all.Requests, all.NumFaults = all.Steps+r.Steps, all.Requests+r.Requests, all.NumFaults+r.NumFaults
}

// runWarnings says where files that are each sound do not add up to a whole run.
func runWarnings(headers []*event.Header) (warnings []string) {
	engines, ranks := len(fleet.Engines(headers)), 0
	for _, h := range headers {
		ranks = max(ranks, h.Ranks)
	}
	if engines < ranks {
		warnings = append(warnings, fmt.Sprintf("these are the files of %d of the run's %d engines", engines, ranks))
	}
	if i := slices.IndexFunc(headers, func(h *event.Header) bool { return !h.Epoch.Equal(headers[0].Epoch) }); i >= 0 {
		warnings = append(warnings, fmt.Sprintf("%s and %s have different epochs, so their times are not on one clock",
			fleet.Name(headers[0]), fleet.Name(headers[i])))
	}
	for _, h := range headers {
		if h.Rank == headers[0].Rank {
			continue
		}
		if apart := fleet.WhyApart(headers[0], h); apart != nil {
			return append(warnings, "caches cannot be compared. "+apart.Why+" "+apart.Mend)
		}
	}
	return warnings
}

// Verdict sums up in a line.
func (all *Results) Verdict() string {
	what, failed := fmt.Sprintf("%d files", len(all.Files)), 0
	if all.OneRun {
		what += " of one run"
	}
	for _, r := range all.Files {
		if !r.OK {
			failed++
		}
	}
	if failed > 0 {
		return fmt.Sprintf("%s: %d failed", what, failed)
	}
	return fmt.Sprintf("%s: ok (%d steps, %d requests)", what, all.Steps, all.Requests)
}
