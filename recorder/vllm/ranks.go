package vllm

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/kvreel/kvreel/recorder/event"
	"github.com/kvreel/kvreel/recorder/internal/capture"
	"github.com/kvreel/kvreel/recorder/vllm/tap"
)

// addRank starts the file for the first connection to an address.
func (r *Recorder) addRank(conn *tap.Conn, addr string) (*track, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	h := conn.Header
	if r.epoch.IsZero() {
		r.epoch = conn.Attached
	}
	if r.process != nil { // a launched command's ranks are known only from its taps
		r.ranks = max(r.ranks, h.Ranks, len(r.tracks)+1)
		r.awaited = max(r.awaited, cmp.Or(conn.LocalRanks, h.Ranks), len(r.tracks)+1)
	}
	h.RunID, h.Epoch, h.Title = r.runID, r.epoch.UTC().Truncate(time.Microsecond), r.options.Title
	h.Clients = r.options.Clients
	for r.track(h.Rank) != nil { // separate servers each call themselves rank 0
		h.Rank++
	}
	h.Ranks = max(h.Ranks, r.ranks, h.Rank+1)
	path := r.options.Output
	if r.ranks > 1 {
		if path == "-" {
			return nil, errors.New("each data-parallel rank needs a file of its own: name one with -o")
		}
		path = capture.RankPath(path, h.Rank)
	}
	t, err := newTrack(Recording{Rank: h.Rank, Path: path, Header: h}, r.epoch, 0, r.options)
	if err != nil {
		return nil, err
	}
	r.tracks = append(r.tracks, t)
	slices.SortFunc(r.tracks, func(a, b *track) int { return a.Rank - b.Rank })
	r.options.Log(fmt.Sprintf("recording vLLM %s (%d blocks of %d tokens) to %s", h.EngineVersion, h.Settings.NumBlocks, h.Settings.BlockSize, path))
	r.warnOfFirstTap(h)
	if r.ranks == 1 && h.Ranks > 1 && h.Rank == 0 {
		r.options.Log(fmt.Sprintf("this is one of %d ranks; for the next, add --attach %s", h.Ranks, tap.RankAddress(addr, 1)))
	}
	if r.options.Text && !conn.Text {
		r.options.Log("recording no text: the engine needs a tokenizer, and KVREEL_TAP_TEXT=1 in its environment")
	}
	return t, nil
}

// warnOfFirstTap speaks once for all ranks, and at the start, while the recording can still be made with a newer tap.
func (r *Recorder) warnOfFirstTap(h *event.Header) {
	if h.GuessesCauses() && !r.warnedOfFirstTap.Swap(true) {
		r.options.Log("this engine runs an older tap, which cannot tell stop strings from aborts, pauses, some causes of waiting " +
			"or how prompts differ: run `kvreel tap` again and restart vLLM")
	}
}

// resume returns the track for a further connection to t's address: t itself, unless its header no longer holds.
func (r *Recorder) resume(t *track, conn *tap.Conn) (*track, error) {
	if sameEngine(t.Header, conn.Header) {
		r.options.Log("attached again; " + t.Path + " has a gap")
		return t, nil
	}
	// Settings that someone changed make another experiment, but a rolling window runs unattended and must not give up.
	goesOn := sameButForPool(t.Header, conn.Header) || r.options.Keep > 0
	if !goesOn || capture.IsStream(t.Path) {
		return nil, fmt.Errorf("the engine came back with other settings, which %s cannot hold: record it to another file", t.Path)
	}
	next, err := t.successor(conn)
	if err != nil {
		return nil, err
	}
	r.mu.Lock()
	r.tracks[slices.Index(r.tracks, t)] = next
	r.earlier = append(r.earlier, t)
	r.mu.Unlock()
	r.options.Log(fmt.Sprintf("the engine came back with other settings (%d blocks), so %s is finished; recording to %s",
		next.Header.Settings.NumBlocks, t.Path, next.Path))
	r.warnOfFirstTap(next.Header)
	return next, t.close("the engine restarted with other settings")
}
