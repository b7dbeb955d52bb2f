package main

import (
	"fmt"
	"os"

	"github.com/kvreel/kvreel/recorder/event"
	"github.com/kvreel/kvreel/recorder/store"
)

const forceHelp = "replace the output even if it is a real engine's recording"

// spareRecorded refuses to put a recording with header h in the place of another run of a real engine.
func spareRecorded(path string, h *event.Header, force bool) error {
	if old := headerAt(path); !force && old != nil && (old.Source == event.Recorded || old.Source == event.Observed) &&
		(old.Source != h.Source || old.RunID != h.RunID || old.Rank != h.Rank) {
		return fmt.Errorf("%s holds a recorded run, which cannot be made again: name another output, or give --force to replace it", path)
	}
	return nil
}

// headerAt returns the header of the file at path, or nil if no recording is stored there.
func headerAt(path string) *event.Header {
	if info, err := os.Stat(path); path == "-" || err != nil || !info.Mode().IsRegular() {
		return nil
	}
	r, err := store.Open(path)
	if err != nil {
		return nil
	}
	defer r.Close()
	return r.Header
}
