package capture

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"sync"

	"github.com/kvreel/kvreel/internal/outfile"
	"github.com/kvreel/kvreel/recorder/event"
	"github.com/kvreel/kvreel/recorder/store"
)

// sheet is one file on the disk, with its writer. Each roll of a window makes a new one.
type sheet struct {
	*store.Writer
	disk *spool
}

// newSheet fails only for a header that is not valid. Any trouble with the file itself comes from flush.
func newSheet(disk *spool, h *event.Header, start float64) (*sheet, error) {
	writer, err := store.NewWriter(disk, h, store.Options{Live: true, Start: start, Compression: store.CompressionFor(disk.path)})
	return &sheet{writer, disk}, err
}

func (s *sheet) flush() error {
	_, err := s.Flush()
	return cmp.Or(err, s.disk.failure())
}

// finish completes the file and closes it.
func (s *sheet) finish() error {
	defer s.disk.close()
	err := s.Close()
	return cmp.Or(err, s.disk.commit())
}

// abandon closes the file and adds nothing to it. The file goes first, because closing the writer writes an End, which
// would tell a reader who is following it that the recording is over.
func (s *sheet) abandon() {
	s.disk.close()
	_ = s.Close() // only to stop its timer
}

// spool writes to a file, and keeps what the file will not take, so that a compressed stream can go on from the very
// byte at which the disk was full. Its user must notice the failure and stop writing.
type spool struct {
	name  string // for errors, if the file is made under another
	force bool

	mu      sync.Mutex
	path    string
	out     *outfile.File // nil until the file could be created
	pending []byte
	err     error
	closed  bool
}

// unbuffered is replaced by tests, to fill the disk.
var unbuffered = func(f *outfile.File) io.Writer { return f.Unbuffered() }

func (s *spool) Write(p []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	written := 0
	if s.closed {
		return len(p), nil
	}
	if s.err == nil {
		written, s.err = s.write(p)
	}
	s.pending = append(s.pending, p[written:]...)
	return len(p), nil
}

func (s *spool) write(p []byte) (n int, err error) {
	if s.out == nil {
		s.out, err = outfile.Create(s.path, outfile.Options{Live: true, Force: &s.force, Compressed: true})
	}
	if err == nil {
		n, err = unbuffered(s.out).Write(p)
	}
	if s.name != "" && errors.Unwrap(err) != nil {
		err = fmt.Errorf("cannot write %s: %w", s.name, errors.Unwrap(err))
	}
	return n, err
}

// WriteAt lets the writer say where its index is, unless that never reached the file.
func (s *spool) WriteAt(p []byte, offset int64) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed || s.err != nil {
		return 0, errors.ErrUnsupported
	}
	return s.out.WriteAt(p, offset)
}

func (s *spool) failure() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.err
}

// drain tries again to write what it has kept.
func (s *spool) drain() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.err != nil && !s.closed {
		var written int
		written, s.err = s.write(s.pending)
		s.pending = append([]byte(nil), s.pending[written:]...)
	}
	return s.err
}

// presence reports whether the file was ever created, and whether it has been removed or given up since.
func (s *spool) presence() (created, gone bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	_, err := os.Stat(s.path)
	created = s.out != nil
	return created, s.closed || (created && s.path != "-" && errors.Is(err, fs.ErrNotExist))
}

// moveTo gives the file another name.
func (s *spool) moveTo(path string) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	err := os.Rename(s.path, path)
	if err == nil {
		s.path = path
	}
	return err
}

func (s *spool) commit() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.err != nil || s.closed {
		return s.err
	}
	return s.out.Commit()
}

func (s *spool) close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.out != nil {
		s.out.Abort()
	}
	s.closed, s.pending = true, nil
}
