package input

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"

	"golang.org/x/text/encoding/unicode"
)

const (
	gzipMagic = "\x1f\x8b"
	zstdMagic = "\x28\xb5\x2f\xfd"
	utf8BOM   = "\xef\xbb\xbf"

	// maxLayers allows for a compressed file that a web server or a second command compressed again.
	maxLayers = 3
)

// sniff stacks the decompressors and the text decoder that the content calls for.
func (f *File) sniff() error {
	f.text = bufio.NewReaderSize(&f.raw, MaxPeekBytes)
	for layer := 0; ; layer++ {
		head, err := f.head()
		if err != nil {
			return err
		}
		compression := compressionOf(head)
		if compression == "" {
			return f.sniffText(head)
		}
		if layer == maxLayers {
			return fmt.Errorf("%w: compressed more than %d times; decompress it first", ErrLimit, maxLayers)
		}
		d, err := newDecompressor(compression, f.text)
		if err != nil {
			return err
		}
		if layer == 0 {
			f.Compression = compression
		}
		f.closers = append(f.closers, d)
		f.text = bufio.NewReaderSize(d, MaxPeekBytes)
	}
}

// head returns what has arrived of the text's start. It waits for four bytes only, because a live stream may pause.
func (f *File) head() ([]byte, error) {
	if head, err := f.text.Peek(4); len(head) == 0 {
		if errors.Is(err, io.EOF) {
			return nil, ErrEmpty
		}
		return nil, err
	}
	return f.text.Peek(min(f.text.Buffered(), 1024))
}

func compressionOf(head []byte) string {
	switch {
	case startsLike(head, gzipMagic):
		return "gzip"
	case startsLike(head, zstdMagic), head[0]&0xf0 == 0x50 && len(head) > 1 && startsLike(head[1:], "\x2a\x4d\x18"):
		return "zstd" // the second form is a skippable frame
	}
	return ""
}

// startsLike also accepts a head that ends within the magic number.
func startsLike(head []byte, magic string) bool {
	n := min(len(head), len(magic))
	return string(head[:n]) == magic[:n]
}

func (f *File) sniffText(head []byte) error {
	if err := foreignBinary(head); err != nil {
		return err
	}
	if order, isUTF16 := utf16Order(head); isUTF16 {
		decoder := unicode.UTF16(order, unicode.IgnoreBOM).NewDecoder()
		f.Recoded = true
		f.text = bufio.NewReaderSize(decoder.Reader(&wholeUTF16{countingReader: countingReader{r: f.text}}), MaxPeekBytes)
	}
	for string(f.Peek(len(utf8BOM))) == utf8BOM {
		f.Recoded = true
		if _, err := f.text.Discard(len(utf8BOM)); err != nil {
			return err
		}
	}
	head, err := f.head()
	if err != nil {
		return err
	}
	return foreignText(head)
}

// utf16Order recognises UTF-16 by its byte order mark, or by the zero bytes of two first characters that are ASCII.
// Text further on has no say, since it may be another file's.
func utf16Order(head []byte) (order unicode.Endianness, isUTF16 bool) {
	switch {
	case bytes.HasPrefix(head, []byte("\xff\xfe")):
		return unicode.LittleEndian, true
	case bytes.HasPrefix(head, []byte("\xfe\xff")):
		return unicode.BigEndian, true
	case len(head) < 4:
	case head[0] != 0 && head[1] == 0 && head[2] != 0 && head[3] == 0:
		return unicode.LittleEndian, true
	case head[0] == 0 && head[1] != 0 && head[2] == 0 && head[3] != 0:
		return unicode.BigEndian, true
	}
	return order, false
}

var foreignMagic = []struct {
	offset         int
	magic, message string
}{
	{0, "PK\x03\x04", "a zip archive or an Excel workbook; unpack it, or save the sheet as CSV"},
	{0, "\xd0\xcf\x11\xe0", "an Excel workbook; save the sheet as CSV"},
	{0, "PAR1\x15", "a Parquet file; export it as CSV or JSON Lines"},
	{0, "ARROW1\x00", "an Arrow file; export it as CSV or JSON Lines"},
	{0, "SQLite format 3\x00", "an SQLite database; export the table as CSV"},
	{0, "\xfd7zXZ\x00", "xz-compressed, and only gzip and zstd are read; decompress it with `xz -d`"},
	{4, "1AY&SY", "bzip2-compressed, and only gzip and zstd are read; decompress it with `bzip2 -d`"},
	{0, "\x04\x22\x4d\x18", "LZ4-compressed, and only gzip and zstd are read; decompress it with `lz4 -d`"},
	{0, "7z\xbc\xaf\x27\x1c", "a 7-Zip archive; unpack it and name a file from it"},
	{0, "Rar!\x1a\x07", "a RAR archive; unpack it and name a file from it"},
	{257, "ustar\x00", "a tar archive; unpack it and name a file from it"},
	{257, "ustar  \x00", "a tar archive; unpack it and name a file from it"},
	{0, "%PDF-", "a PDF document, not data; check the file's name"},
	{0, "\xff\xfe\x00\x00", "UTF-32 text; save it as UTF-8"},
	{0, "\x00\x00\xfe\xff", "UTF-32 text; save it as UTF-8"},
}

func foreignBinary(head []byte) error {
	for _, f := range foreignMagic {
		if len(head) > f.offset && bytes.HasPrefix(head[f.offset:], []byte(f.magic)) {
			return errors.New("this is " + f.message)
		}
	}
	return nil
}

// foreignText names what often arrives in place of the file that someone meant to download.
func foreignText(head []byte) error {
	start := strings.ToLower(string(bytes.TrimSpace(head)))
	switch {
	case strings.HasPrefix(start, "version https://git-lfs"):
		return errors.New("this is a Git LFS pointer, not the data; run `git lfs pull` in its repository, or download the raw file")
	case strings.HasPrefix(start, "<") && containsAny(start, "<!doctype html", "<html", "<head", "<body", "<title", "<h1"):
		return errors.New("this is an HTML page, not the data; a download probably saved an error or preview page, so fetch the raw file")
	case strings.HasPrefix(start, "<?xml"):
		return errors.New("this is an XML document, not the data; if a download saved it, it may hold the server's reason")
	case strings.HasPrefix(start, "{"):
		return nil // damage further on is reported with its line
	}
	if i := indexUTF16(head); i > 0 && bytes.IndexByte(head[:i], '\n') > 0 && bytes.IndexByte(head[:i], 0) < 0 {
		return errJoinedEncodings
	}
	controls := 0
	for _, b := range head {
		if b < '\t' || b > '\r' && b < ' ' {
			controls++
		}
	}
	if controls > 1+len(head)/50 {
		return errors.New("this is a binary file; expected JSON or CSV text, plain or compressed with gzip or zstd")
	}
	return nil
}

func containsAny(s string, parts ...string) bool {
	for _, part := range parts {
		if strings.Contains(s, part) {
			return true
		}
	}
	return false
}
