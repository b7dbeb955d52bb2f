package capture

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"sync"

	"github.com/kvreel/kvreel/internal/excerpt"
	"github.com/kvreel/kvreel/recorder/event"
	"github.com/kvreel/kvreel/recorder/input"
	"github.com/kvreel/kvreel/recorder/store"
)

// The lengths of a window, as multiples of Keep. A roll is made while events go on being written to the old file.
const (
	rollAt = 1.4
	// Longest is where events wait for a roll that is under way, which happens only if they come about as fast as it
	// copies them. They never wait for another file's roll.
	Longest = 1.5
	// headStart is by how much the window may grow during its roll in any case, as after waiting for its turn.
	headStart = 0.05
)

// turn is held by the one file that is rolling, so that the memory for that is needed once, however large the fleet.
var turn = make(chan struct{}, 1)

// roll is a move of the window that is due or under way.
type roll struct {
	queued bool    // behind another file's
	began  float64 // the window's end then
}

// rollIfDue has tend roll a window that has grown too long. The caller holds the lock.
func (f *File) rollIfDue() {
	if f.keep > 0 && f.end-f.start > rollAt*f.keep && f.roll == nil && f.outage == nil {
		f.roll = &roll{began: f.end}
		f.wake <- struct{}{}
	}
}

// awaitRoll holds back an event that would make the file too long. The caller holds the lock.
func (f *File) awaitRoll(at float64) {
	for f.roll != nil && !f.roll.queued && at-f.start > Longest*f.keep && at-f.roll.began > headStart*f.keep {
		f.rolled.Wait()
	}
}

func (f *File) setRoll(r *roll) {
	f.roll = r
	f.rolled.Broadcast()
}

// rollInTurn makes the roll that is due, and reports whether nothing went wrong.
func (f *File) rollInTurn() bool {
	select {
	case turn <- struct{}{}:
	default:
		f.mu.Lock()
		f.setRoll(&roll{queued: true})
		f.mu.Unlock()
		select {
		case turn <- struct{}{}:
		case <-f.stop:
			return true
		}
	}
	f.mu.Lock()
	if f.roll.queued {
		f.setRoll(&roll{began: f.end})
	}
	from := f.end - f.keep
	f.mu.Unlock()
	err := f.dropBefore(from)
	<-turn

	f.mu.Lock()
	defer f.mu.Unlock()
	f.setRoll(nil)
	if err != nil {
		f.pause(err) // to write on would take the room that the next try needs
	}
	if _, lost := errors.AsType[unreadable](err); lost && f.options.AlwaysOn && f.startAfresh() {
		err = nil
	}
	if err == nil && f.options.AlwaysOn {
		f.recovered()
	}
	return err == nil
}

// unreadable is the error for a window that was removed or damaged, so that no later try would do better.
type unreadable struct{ error }

func (u unreadable) Unwrap() error { return u.error }

// dropBefore replaces the file with a copy that begins at a time. The copy takes the file's name only once it is
// whole, so that a crash leaves one or the other. The caller has the turn, and not the lock.
func (f *File) dropBefore(from float64) error {
	from = event.Round(from)
	next, err := f.newCopy(from)
	if err != nil {
		return err
	}
	old := &tail{of: f}
	defer old.close()
	err = old.open(next.target)
	if err == nil {
		err = copyFrom(old, from, next.sheet)
	}
	old.catchUp()
	if err = cmp.Or(old.flushErr, next.disk.failure(), err); err == nil {
		err = f.replace(next, from)
	}
	if err != nil {
		next.discard()
	}
	return err
}

// copyFrom writes the part of a recording that begins at a time, with what is remembered of all before it.
func copyFrom(old *tail, from float64, to *sheet) (err error) {
	defer func() {
		if err != nil {
			err = unreadable{fmt.Errorf("cannot roll the window: %w", err)}
		}
	}()
	text, err := input.NewReader(old.file.Name(), old)
	if err != nil {
		return err
	}
	defer func() { _ = text.Close() }()
	reader, err := store.NewReader(text)
	if err != nil {
		return err
	}
	cut, err := excerpt.New(reader.Header, excerpt.Options{From: from, To: math.Inf(1)}, func(e *event.Event) error {
		return cmp.Or(to.disk.failure(), to.Write(e))
	})
	if err == nil {
		err = reader.Each(cut.Write)
	}
	if err == nil {
		err = cut.Close()
	}
	return err
}

// tail reads a File while that is being written. When it first comes to the end it takes the File's lock, which it
// holds until close, and so what it reads after that is all there is.
type tail struct {
	of       *File
	file     *os.File
	locking  sync.Once // a decompressor may read ahead on a goroutine of its own
	flushErr error
}

func (t *tail) open(path string) (err error) {
	t.file, err = os.Open(path)
	if errors.Is(err, os.ErrNotExist) {
		return unreadable{fmt.Errorf("cannot roll the window: %w", err)}
	}
	return err
}

func (t *tail) Read(p []byte) (int, error) {
	n, err := t.file.Read(p)
	if n == 0 && errors.Is(err, io.EOF) {
		t.catchUp()
		return t.file.Read(p)
	}
	return n, err
}

func (t *tail) catchUp() {
	t.locking.Do(func() {
		t.of.mu.Lock()
		t.flushErr = t.of.flush()
	})
}

func (t *tail) close() {
	t.catchUp()
	t.of.mu.Unlock()
	if t.file != nil {
		_ = t.file.Close()
	}
}

// windowCopy is a file under a temporary name that is to take the place of the one at target.
type windowCopy struct {
	*sheet
	target string
}

func (f *File) newCopy(start float64) (*windowCopy, error) {
	target := resolve(f.path)
	s, err := newSheet(&spool{path: copyPath(target, f.path, f.header.RunID), name: f.path, force: true}, f.header, start)
	if err != nil {
		return nil, err
	}
	c := &windowCopy{s, target}
	if err := c.flush(); err != nil {
		c.discard()
		return nil, err
	}
	return c, nil
}

func (c *windowCopy) discard() {
	c.abandon()
	_ = os.Remove(c.disk.path) // if it stays, the next copy or the next start replaces it
}

// replace makes a copy that begins at start the file. The caller holds the lock.
func (f *File) replace(c *windowCopy, start float64) error {
	if err := c.flush(); err != nil {
		return err
	}
	if err := c.disk.moveTo(c.target); err != nil {
		return err
	}
	f.out.abandon()
	f.out, f.start = c.sheet, start
	return nil
}
