// Package archive writes zip files whose members are stored as they are. Importing archive/zip would add a compressor and a
// decompressor to the page's download.
package archive

import (
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io"
	"math"
	"time"
)

// Member is a file in an archive.
type Member struct {
	Name     string // with slashes
	Contents io.Reader
}

// The signatures of the format's records, and the values of their fields.
const (
	localHeader, dataDescriptor = 0x04034b50, 0x08074b50
	centralHeader, endOfArchive = 0x02014b50, 0x06054b50

	version = 20
	flags   = 1<<3 | 1<<11 // the checksum and size follow the contents; names are UTF-8
)

var errTooLarge = errors.New("a zip file from the viewer holds at most 4 GiB; copy the files with `kvreel convert`")

// WriteZip writes an archive whose members were all modified at that time.
func WriteZip(w io.Writer, members []Member, modified time.Time) error {
	day := uint16((modified.Year()-1980)<<9 | int(modified.Month())<<5 | modified.Day())
	clock := uint16(modified.Hour()<<11 | modified.Minute()<<5 | modified.Second()/2)
	common := shorts(nil, version, flags, 0, clock, day)
	var directory []byte
	var offset int64
	for _, m := range members {
		header := append(longs(nil, localHeader), common...)
		header = append(shorts(longs(header, 0, 0, 0), uint16(len(m.Name)), 0), m.Name...)
		if _, err := w.Write(header); err != nil {
			return err
		}
		sum := crc32.NewIEEE()
		size, err := io.Copy(io.MultiWriter(w, sum), m.Contents)
		if err != nil {
			return err
		}
		descriptor := longs(nil, dataDescriptor, sum.Sum32(), uint32(size), uint32(size))
		if _, err := w.Write(descriptor); err != nil {
			return err
		}
		directory = append(shorts(longs(directory, centralHeader), version), common...)
		directory = shorts(longs(directory, sum.Sum32(), uint32(size), uint32(size)), uint16(len(m.Name)), 0, 0, 0, 0)
		directory = append(longs(directory, 0, uint32(offset)), m.Name...)
		if offset += int64(len(header)+len(descriptor)) + size; offset >= math.MaxUint32 {
			return errTooLarge
		}
	}
	end := shorts(longs(nil, endOfArchive), 0, 0, uint16(len(members)), uint16(len(members)))
	end = shorts(longs(end, uint32(len(directory)), uint32(offset)), 0)
	_, err := w.Write(append(directory, end...))
	return err
}

func shorts(dst []byte, values ...uint16) []byte {
	for _, v := range values {
		dst = binary.LittleEndian.AppendUint16(dst, v)
	}
	return dst
}

func longs(dst []byte, values ...uint32) []byte {
	for _, v := range values {
		dst = binary.LittleEndian.AppendUint32(dst, v)
	}
	return dst
}
