package vllm

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/kvreel/kvreel/internal/fleet"
	"github.com/kvreel/kvreel/internal/runfiles"
	"github.com/kvreel/kvreel/recorder/event"
	"github.com/kvreel/kvreel/recorder/internal/capture"
	"github.com/kvreel/kvreel/recorder/vllm/tap"
)

// notableOffset is the seconds between two hosts' clocks from which the user is told of them.
const notableOffset = 0.05

// addRank starts the file for the first connection to a source.
func (r *Recorder) addRank(s *source, conn *tap.Conn) (*track, error) {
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
	h.Rank = r.chooseRank(s, h)
	h.Ranks = max(h.Ranks, r.ranks, h.Rank+1)
	if r.ranks > 1 || s.name != "" {
		h.Replica = r.run.Replica(conn)
		h.Replica.Name = s.name
	}
	path := r.options.Output
	if r.ranks > 1 {
		if path == "-" {
			return nil, errors.New("each data-parallel rank needs a file of its own: name one with -o")
		}
		path = runfiles.RankPath(path, h.Rank)
	}
	if err := r.replaceEarlierRun(path); err != nil {
		return nil, err
	}
	t, err := r.newTrack(conn, path)
	if err != nil {
		return nil, err
	}
	s.recorded = true
	r.tracks = append(r.tracks, t)
	slices.SortFunc(r.tracks, func(a, b *track) int { return a.Rank - b.Rank })
	r.options.Log(fmt.Sprintf("recording vLLM %s (%d blocks of %d tokens) to %s", h.EngineVersion, h.Settings.NumBlocks, h.Settings.BlockSize, path))
	r.warn(h)
	if r.ranks == 1 && h.Ranks > 1 && h.Rank == 0 {
		r.options.Log(fmt.Sprintf("this is one of %d ranks; for the next, add --attach %s", h.Ranks, tap.RankAddress(s.addr, 1)))
	}
	if r.options.Text && !conn.Text {
		r.options.Log("recording no text: the engine needs a tokenizer, and KVREEL_TAP_TEXT=1 in its environment")
	}
	return t, nil
}

// replaceEarlierRun removes the files that would be read along with this run's. It waits until there is something to
// record, at first. The caller holds the lock.
func (r *Recorder) replaceEarlierRun(first string) error {
	switch o := r.options; {
	case len(r.tracks) > 0 || !o.Force:
	case r.inFolder:
		return capture.RemoveRun(o.Output)
	case o.AlwaysOn && !runfiles.IsStream(o.Output):
		return capture.RemoveOthers(o.Output, first)
	}
	return nil
}

// chooseRank lets the ranks of one data-parallel server keep their numbers. Separate servers each count from 0, so
// with more addresses than its server has ranks, an engine gets its place among them. The caller holds the lock.
func (r *Recorder) chooseRank(s *source, h *event.Header) int {
	rank := h.Rank
	if len(r.sources) > max(h.Ranks, 1) {
		rank = s.place
	}
	for free := 0; r.track(rank) != nil; free++ {
		rank = free
	}
	return rank
}

// warn says what a new file will lack, at its start, while that can still be mended. The caller holds the lock.
func (r *Recorder) warn(h *event.Header) {
	if h.GuessesCauses() && !r.warnedOfFirstTap {
		r.warnedOfFirstTap = true
		r.options.Log("this engine runs an older tap, which cannot tell stop strings from aborts, pauses, some causes of waiting " +
			"or how prompts differ: run `kvreel tap` again and restart vLLM")
	}
	if h.Replica == nil {
		return
	}
	if clock := h.Replica.Clock; clock != nil && math.Abs(clock.Offset) >= notableOffset {
		r.options.Log(fmt.Sprintf("the clock of %s is off this host's by %+.3f s; its times are corrected, to within %.1f ms",
			fleet.Name(h), clock.Offset, 1000*clock.Error))
	}
	// One other engine is enough: if the two can be compared, what keeps others apart from it has been said already.
	if i := slices.IndexFunc(r.tracks, func(t *track) bool { return t.Rank != h.Rank }); i >= 0 {
		if apart := fleet.WhyApart(r.tracks[i].Header, h); apart != nil && !slices.Contains(r.mendsTold, apart.Mend) {
			r.mendsTold = append(r.mendsTold, apart.Mend)
			r.options.Log(strings.TrimSpace("caches cannot be compared: " + apart.Why + " " + apart.Mend))
		}
	}
}

// resume returns the track for a further connection to t's source: t itself, unless its header no longer holds.
func (r *Recorder) resume(t *track, conn *tap.Conn) (*track, error) {
	was, h := t.Header, conn.Header
	if was.Replica != nil {
		h.Replica = r.run.Replica(conn)
		h.Replica.Name, h.Replica.Restart = was.Replica.Name, t.restarts+1
	}
	if sameEngine(was, h) && sameHashes(was, h) {
		r.options.Log("attached again; " + t.Path + " has a gap")
		return t, nil
	}
	// Settings that someone changed make another experiment, but a fleet or a rolling window must not give up for that.
	goesOn := sameButForPool(was, h) || was.Replica != nil || r.options.Keep > 0 || r.options.AlwaysOn
	if !goesOn || runfiles.IsStream(t.Path) {
		return nil, fmt.Errorf("the engine came back with other settings, which %s cannot hold: record it to another file", t.Path)
	}
	h.RunID, h.Epoch, h.Title, h.Rank, h.Ranks, h.Clients = was.RunID, was.Epoch, was.Title, was.Rank, was.Ranks, was.Clients
	next, err := r.newTrack(conn, runfiles.RestartPath(t.firstPath, t.restarts+1))
	if err != nil {
		return nil, err
	}
	next.firstPath, next.restarts = t.firstPath, t.restarts+1
	change, detail := "other settings", fmt.Sprintf(" (%d blocks)", h.Settings.NumBlocks)
	if sameEngine(was, h) {
		change, detail = "other block hashes", ""
	}
	r.options.Log(fmt.Sprintf("the engine came back with %s%s, so %s is finished; recording to %s", change, detail, t.Path, next.Path))
	if r.options.OnNewFile != nil {
		r.options.OnNewFile(t.Rank)
	}
	ended := finished{Recording: t.Recording, totals: t.totals(), at: time.Now()}
	r.mu.Lock()
	r.tracks[slices.Index(r.tracks, t)] = next
	r.earlier = append(r.earlier, ended)
	r.warn(h)
	r.mu.Unlock()
	// A file that is soon to be removed is not worth keeping the engine's first steps waiting.
	err = t.close(next.start, "the engine restarted with "+change, !r.options.AlwaysOn)
	if err != nil && r.options.AlwaysOn {
		r.options.Log(fmt.Sprintf("%s ends early: %v", t.Path, err))
		err = nil
	}
	return next, err
}
