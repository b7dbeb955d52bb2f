// Package outfile has the one constructor through which every command writes every file. The extension picks the
// compression, the old file stays until the new one is whole, and a real engine's recording is not replaced by accident.
package outfile

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"

	"github.com/kvreel/kvreel/recorder/event"
	"github.com/kvreel/kvreel/recorder/output"
	"github.com/kvreel/kvreel/recorder/store"
)

// Options describe an output. The zero value suits a table or a report.
type Options struct {
	// Inputs are the files that the command reads. The output may be none of them, even by force.
	Inputs []string
	// Force is the command's --force, which lets the output replace a real recording. It is nil if there is no such flag.
	Force *bool
	// Checked says that the caller sees to it that a real recording loses nothing by being replaced. See OpenReal.
	Checked bool
	// Live marks a run that is happening now. It is written in place, is kept even when partial, and replaces no file
	// of any kind without Force.
	Live bool
	// Compressed says that the bytes to be written are already compressed as the extension asks.
	Compressed bool
}

// File is an output being written, either through Write or through the writer that Recording returns.
type File struct {
	file        *output.File
	compression store.Compression
	buffer      *bufio.Writer  // nil once Recording was called
	compressor  io.WriteCloser // between buffer and file; nil for plain text
}

// Create starts the output at path, where "-" is standard output. The caller defers Abort, and ends with Commit.
func Create(path string, o Options) (*File, error) {
	file, err := open(path, o)
	if err != nil {
		return nil, err
	}
	f := &File{file: file, compression: store.CompressionFor(path)}
	switch {
	case o.Compressed || f.compression == store.Plain:
		f.buffer = bufio.NewWriterSize(file, 64<<10)
		return f, nil
	case f.compression == store.Gzip:
		f.compressor = gzip.NewWriter(file)
	default:
		f.compressor, err = zstd.NewWriter(file, zstd.WithEncoderConcurrency(1), zstd.WithZeroFrames(true))
	}
	if err != nil {
		file.Abort()
		return nil, err
	}
	f.buffer = bufio.NewWriterSize(f.compressor, 64<<10)
	return f, nil
}

func open(path string, o Options) (*output.File, error) {
	forced := o.Force != nil && *o.Force
	if o.Live {
		return output.CreateLive(path, forced)
	}
	file, err := output.Create(path, o.Inputs...)
	if err != nil || forced || o.Checked {
		return file, err
	}
	old := OpenReal(path)
	if old == nil {
		return file, nil
	}
	old.Close()
	file.Abort()
	remedy := "name another output"
	if o.Force != nil {
		remedy += ", or give --force to replace it"
	}
	return nil, fmt.Errorf("%s holds a recorded run, which cannot be made again: %s", path, remedy)
}

// OpenReal opens the real engine's recording that an output at path would replace. It returns nil if there is none.
func OpenReal(path string) *store.Reader {
	info, err := os.Stat(path)
	if path == "-" || err != nil || !info.Mode().IsRegular() {
		return nil
	}
	r, err := store.Open(path)
	if err != nil {
		return nil
	}
	if source := r.Header.Source; source != event.Recorded && source != event.Observed {
		r.Close()
		return nil
	}
	return r
}

func (f *File) Write(p []byte) (int, error) { return f.buffer.Write(p) }

// WriteAt changes bytes that were written, as a recording's writer does to point at its index. It returns
// errors.ErrUnsupported if the File compresses them, or is a pipe or a device.
func (f *File) WriteAt(p []byte, offset int64) (int, error) {
	if f.compressor != nil {
		return 0, errors.ErrUnsupported
	}
	if err := f.buffer.Flush(); err != nil {
		return 0, err
	}
	return f.file.WriteAt(p, offset)
}

// Unbuffered returns the file itself, for a caller that compresses and buffers, and goes on after a failed write.
func (f *File) Unbuffered() io.Writer { return f.file }

// Recording returns the writer of a recording, which takes the place of Write and must be closed before Commit.
// The writer does the compressing, because it ends frames where a reader may seek.
func (f *File) Recording(h *event.Header, o store.Options) (*store.Writer, error) {
	f.buffer, f.compressor = nil, nil
	o.Compression = f.compression
	return store.NewWriter(f.file, h, o)
}

// Commit finishes the output and gives it its name.
func (f *File) Commit() error {
	if f.buffer != nil {
		if err := f.buffer.Flush(); err != nil {
			return err
		}
	}
	if f.compressor != nil {
		if err := f.compressor.Close(); err != nil {
			return err
		}
	}
	return f.file.Commit()
}

// Abort leaves the old file as it was, or closes a live one. After Commit it does nothing.
func (f *File) Abort() { f.file.Abort() }

// WriteFile writes a whole output at once.
func WriteFile(path string, data []byte, o Options) error {
	f, err := Create(path, o)
	if err != nil {
		return err
	}
	defer f.Abort()
	if _, err := f.Write(data); err != nil {
		return err
	}
	return f.Commit()
}

// DropPending removes the temporary files of unfinished outputs, for a program that is about to die of a signal.
func DropPending() { output.DropPending() }
