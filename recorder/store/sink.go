package store

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
)

// Compression is how a file is compressed.
type Compression string

// The compressions.
const (
	Plain Compression = ""
	Gzip  Compression = "gzip"
	Zstd  Compression = "zstd"
)

// CompressionFor returns the compression that a file's extension asks for.
func CompressionFor(path string) Compression {
	switch strings.ToLower(filepath.Ext(path)) {
	case ".zst", ".zstd":
		return Zstd
	case ".gz":
		return Gzip
	}
	return Plain
}

// outlet takes a recording's text. It is a sink, or a backlog in front of one.
type outlet interface {
	io.Writer
	endFrame() error
	// drain returns once the sink has all the text so far, after which the caller may use the sink itself.
	drain() error
}

// sink takes text to a file, compressed or not.
type sink struct {
	io.Writer                 // takes text
	file        countedWriter // takes the file's bytes
	codec       codec         // nil if Plain
	frameStarts []int64       // the offset of each frame, the last of which may be still to come
}

type codec interface {
	io.WriteCloser
	Flush() error
	Reset(io.Writer)
}

type countedWriter struct {
	*bufio.Writer
	size int64
}

func (c *countedWriter) Write(p []byte) (int, error) {
	n, err := c.Writer.Write(p)
	c.size += int64(n)
	return n, err
}

func newSink(w io.Writer, options Options) (s *sink, err error) {
	s = &sink{file: countedWriter{Writer: bufio.NewWriterSize(w, 256<<10)}}
	switch options.Compression {
	case Plain:
		s.Writer = &s.file
		return s, nil
	case Gzip:
		if runtime.GOOS == "js" { // a constant, which keeps the compressor out of the viewer's download
			return nil, errors.ErrUnsupported
		}
		s.codec = gzip.NewWriter(&s.file)
	case Zstd:
		goroutines := runtime.GOMAXPROCS(0) // the bytes are the same for any number
		if options.Background {
			goroutines = 1
		}
		// A frame is about as long as this window, so a larger one would only cost readers memory.
		// The default level takes twice as long to save 4%. This one would store lists of scattered blocks raw, as they
		// have few matches, and so make files a fifth larger, unless told to code their digits.
		s.codec, err = zstd.NewWriter(&s.file, zstd.WithWindowSize(2<<20), zstd.WithEncoderLevel(zstd.SpeedFastest),
			zstd.WithAllLitEntropyCompression(true), zstd.WithEncoderConcurrency(goroutines))
	default:
		err = fmt.Errorf("unknown compression %q", options.Compression)
	}
	s.Writer = s.codec
	return s, err
}

// flush hands all the text so far to the file, in a form that a reader can decode.
func (s *sink) flush() error {
	if s.codec != nil {
		if err := s.codec.Flush(); err != nil {
			return err
		}
	}
	return s.file.Flush()
}

// endFrame ends the compressed stream. Further text starts another.
func (s *sink) endFrame() error {
	if s.codec == nil {
		return nil
	}
	err := s.codec.Close()
	s.codec.Reset(&s.file)
	s.frameStarts = append(s.frameStarts, s.file.size)
	return err
}

func (*sink) drain() error { return nil }
