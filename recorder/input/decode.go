package input

import (
	"errors"
	"fmt"
	"io"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
)

// decompressor bounds a gzip or zstd stream and words its failures.
type decompressor struct {
	io.ReadCloser
	name string
	left int64
	err  error
}

func newDecompressor(name string, r io.Reader) (*decompressor, error) {
	d := &decompressor{name: name, left: maxDecompressedBytes}
	if name == "gzip" {
		z, err := gzip.NewReader(r)
		if errors.Is(err, io.EOF) {
			err = io.ErrUnexpectedEOF
		}
		d.ReadCloser = z
		return d, d.explain(err)
	}
	// With one decoder nothing is read ahead, so every whole block before a cut is delivered.
	z, err := zstd.NewReader(r, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(MaxWindowBytes),
		zstd.WithDecoderMaxMemory(MaxWindowBytes))
	if err != nil {
		return nil, err
	}
	d.ReadCloser = z.IOReadCloser()
	return d, nil
}

func (d *decompressor) Read(p []byte) (int, error) {
	if d.err != nil {
		return 0, d.err
	}
	n, err := d.ReadCloser.Read(p)
	d.err = d.explain(err)
	if d.left -= int64(n); d.left < 0 {
		d.err = fmt.Errorf("%w: it decompresses to more than %d GiB; split it", ErrLimit, maxDecompressedBytes>>30)
	}
	return n, d.err
}

// Close drops the stream's error, which Read has reported.
func (d *decompressor) Close() error {
	d.ReadCloser.Close()
	return nil
}

func (d *decompressor) explain(err error) error {
	switch {
	case err == nil, errors.Is(err, io.EOF), errors.Is(err, ErrTruncated), errors.Is(err, ErrLimit):
		return err
	case errors.Is(err, io.ErrUnexpectedEOF):
		return fmt.Errorf("%w: its %s stream does not end", ErrTruncated, d.name)
	case errors.Is(err, zstd.ErrWindowSizeExceeded), errors.Is(err, zstd.ErrDecoderSizeExceeded):
		return fmt.Errorf("%w: its zstd window is larger than %d MiB; compress it again without --long", ErrLimit, MaxWindowBytes>>20)
	}
	return fmt.Errorf("its %s stream cannot be read (%w); copy or download the file again", d.name, err)
}
