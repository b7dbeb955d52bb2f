package store_test

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/kvreel/kvreel/recorder/event"
	"github.com/kvreel/kvreel/recorder/input"
	"github.com/kvreel/kvreel/recorder/store"
)

func TestConvertingAgainGivesTheSameBytes(t *testing.T) {
	for name, file := range seekable(t) {
		for _, options := range []store.Options{plain, plain.WithFrameWork(900), {Compression: store.Gzip}, manyFrames} {
			if once := convert(t, file, options); !bytes.Equal(once, convert(t, once, options)) {
				t.Errorf("%s changes when written again with %+v", name, options)
			}
		}
	}
}

func TestZstdToolAgrees(t *testing.T) {
	if _, err := exec.LookPath("zstd"); err != nil {
		t.Skip("zstd is not on PATH")
	}
	zstd := func(file []byte, flag string) []byte {
		cmd := exec.Command("zstd", "-c", flag)
		cmd.Stdin = bytes.NewReader(file)
		out, err := cmd.Output()
		must(t, err)
		return out
	}
	file := simulated(t, 1)
	if !bytes.Equal(zstd(convert(t, file, manyFrames), "-d"), convert(t, file, plain.WithFrameWork(1500))) {
		t.Error("zstd -d does not give the plain file")
	}
	theirs := zstd(file, "-9")
	if _, err := store.OpenReel("f", bytes.NewReader(theirs)); !errors.Is(err, store.ErrNoIndex) || !bytes.Equal(convert(t, theirs, plain), file) {
		t.Errorf("zstd's own file does not stream, or claims an index: %v", err)
	}
}

func lines(r *store.Reader) (text []byte, err error) {
	err = r.Each(func(e *event.Event) (err error) {
		text, err = e.AppendLine(text)
		return err
	})
	return text, err
}

// The file is flushed after every event, so each cut has a known number of whole events before it.
func TestCutAtEveryByte(t *testing.T) {
	for _, compression := range []store.Compression{store.Plain, store.Gzip, store.Zstd} {
		var buffer store.Buffer
		r := open(t, fixture(t, "imported.jsonl"))
		w, err := store.NewWriter(&buffer, r.Header, store.Options{Compression: compression}.WithFrameWork(900))
		must(t, err)
		var ends []int // of the header, and then of each event
		flush := func() error {
			_, err := w.Flush()
			ends = append(ends, int(buffer.Size()))
			return err
		}
		must(t, errors.Join(flush(), r.Each(func(e *event.Event) error { return errors.Join(w.Write(e), flush()) }), w.Close()))
		file := contents(&buffer)
		whole, err := lines(open(t, file))
		must(t, err)
		for size := range len(file) {
			if inIndex := size > ends[len(ends)-1]+200 && size < len(file)-20; inIndex && size%500 != 0 {
				continue // the decoder skips it unread, and it is most of the file
			}
			flushed, _ := slices.BinarySearch(ends, size+1)
			r, err := tryOpen(file[:size])
			if err != nil {
				if flushed > 0 || (size >= 4 && !errors.Is(err, input.ErrTruncated) && !errors.Is(err, input.ErrEmpty)) {
					t.Fatalf("%q cut at %d: %v", compression, size, err)
				}
				continue
			}
			got, err := lines(r)
			events := bytes.Count(got, []byte("\n")) - bytes.Count(got, []byte(`"keyframe"`))
			if r.Close(); err != nil || !bytes.HasPrefix(whole, got) || events < flushed-1 || (len(got) < len(whole) && len(r.Warnings) != 1) {
				t.Fatalf("%q cut at %d has %d of %d events, and warns %q: %v", compression, size, events, flushed-1, r.Warnings, err)
			}
			if _, err := store.OpenReel("f", bytes.NewReader(file[:size])); !errors.Is(err, store.ErrNoIndex) {
				t.Fatalf("%q cut at %d: %v", compression, size, err)
			}
		}
	}
}

func TestLiveFileIsFlushedUnasked(t *testing.T) {
	var file store.Buffer
	w, err := store.NewWriter(&file, open(t, fixture(t, "every.jsonl")).Header, store.Options{Compression: store.Zstd, Live: true})
	must(t, err)
	defer w.Close()
	must(t, w.Write(&event.Event{Payload: &event.Cue{Title: "last words"}}))
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(50 * time.Millisecond) {
		if r, err := tryOpen(contents(&file)); err == nil {
			if got, _ := lines(r); bytes.Contains(got, []byte("last words")) {
				return
			}
		}
	}
	t.Error("the event never reached the file")
}

func verify(file []byte) error {
	r, err := tryOpen(file)
	if err != nil {
		return err
	}
	defer r.Close()
	audit := store.NewAudit()
	if err := r.Each(func(e *event.Event) error { audit.Note(e, r.Line()); return nil }); err != nil {
		return err
	}
	reel, err := store.OpenReel("f", bytes.NewReader(file))
	if err != nil {
		return err
	}
	return audit.Verify(reel)
}

func TestLyingIndex(t *testing.T) {
	for _, file := range seekable(t) {
		must(t, verify(convert(t, file, manyFrames)))
	}
	file := convert(t, simulated(t, 0), manyFrames)
	for name, lie := range map[string]func(*store.Index){
		"no frames":       func(x *store.Index) { x.Frames = nil },
		"a huge frame":    func(x *store.Index) { x.Frames[2].Offset = 1 << 50 },
		"negative offset": func(x *store.Index) { x.Frames[2].Offset = -1 },
		"mid-frame":       func(x *store.Index) { x.Frames[2].Offset += 5 },
		"swapped":         func(x *store.Index) { x.Frames[1].Offset, x.Frames[2].Offset = x.Frames[2].Offset, x.Frames[1].Offset },
		"an empty frame":  func(x *store.Index) { x.Frames[2].Offset = x.Frames[3].Offset },
		"line":            func(x *store.Index) { x.Frames[2].Line++ },
		"early":           func(x *store.Index) { x.Frames[2].Time -= 1e-6 },
		"late":            func(x *store.Index) { x.Frames[2].Time += 1e-6 },
		"steps before":    func(x *store.Index) { x.Frames[2].Steps++ },
		"step number":     func(x *store.Index) { x.Frames[2].Step = 1 << 40 },
		"steps":           func(x *store.Index) { x.Steps *= 2 },
		"end":             func(x *store.Index) { x.End /= 2 },
		"endless":         func(x *store.Index) { x.End = 1e300 },
		"size":            func(x *store.Index) { x.Size++ },
		"overview":        func(x *store.Index) { x.Overview.Width = 0 },
	} {
		reel, err := store.OpenReel("f", bytes.NewReader(file))
		must(t, err)
		offset := reel.Index.Size
		lie(reel.Index)
		index, err := json.Marshal(reel.Index)
		must(t, err)
		lying := append(binary.LittleEndian.AppendUint32(slices.Clone(file[:offset+4]), uint32(len(index))), index...)
		binary.LittleEndian.PutUint64(lying[24:], uint64(8+len(index)))
		if err := verify(lying); err == nil || !strings.HasPrefix(err.Error(), "f:") || !strings.Contains(err.Error(), "index is wrong") {
			t.Errorf("%s: %v", name, err)
		}
		if !bytes.Equal(convert(t, lying, manyFrames), file) {
			t.Errorf("%s: converting does not mend it", name)
		}
		if reel, err := store.OpenReel("f", bytes.NewReader(lying)); err == nil { // a seek may fail, but it returns
			c, err := reel.NewCursor()
			must(t, err)
			for n := reel.Index.Steps; n >= 0; n -= 3 {
				if err := errors.Join(c.SeekNth(n), c.SeekStep(n+2)); err != nil && !strings.HasPrefix(err.Error(), "f:") {
					t.Errorf("%s: %v", name, err)
				}
			}
		}
	}
}

// smallDisk fails once it has taken so many bytes.
type smallDisk int

func (d *smallDisk) Write(p []byte) (int, error) {
	n := min(len(p), int(*d))
	if *d -= smallDisk(n); n < len(p) {
		return n, syscall.ENOSPC
	}
	return n, nil
}

func TestFullDiskIsNeverSilent(t *testing.T) {
	file := simulated(t, 0)
	for _, options := range []store.Options{plain, snapshots, {Compression: store.Gzip}, manyFrames, inBackground(plain), inBackground(manyFrames)} {
		size := len(convert(t, file, options))
		for _, room := range []int{0, size / 2, size - 1} {
			r := open(t, file)
			w, err := store.NewWriter(new(smallDisk(room)), r.Header, options)
			must(t, err)
			_ = r.Each(w.Write) // Close must repeat it
			if err := w.Close(); !errors.Is(err, syscall.ENOSPC) {
				t.Errorf("%+v with room for %d of %d bytes: %v", options, room, size, err)
			}
		}
	}
}

func TestOtherFilesAreNamed(t *testing.T) {
	_, headless, _ := bytes.Cut(simulated(t, 0), []byte("\n"))
	for file, want := range map[string]string{
		"":                                  "is empty",
		"timestamp,input_length\n0,12\n":    "this is not a recording",
		`{"timestamp":0,"input_length":12}`: "kvreel simulate",
		string(headless):                    "the header, which must be the first line, is missing",
		`{"type":"cue","payload":{},"type":"header"}`: "two types",
	} {
		if _, err := tryOpen([]byte(file)); !strings.Contains(fmt.Sprint(err), want) || errors.Is(err, io.EOF) {
			t.Errorf("%.40q: got %v, not %s", file, err, want)
		}
	}
}
