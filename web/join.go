package web

import (
	"bytes"
	"compress/gzip"
	"encoding/binary"
	"errors"
	"io"
	"slices"
)

// joinPrograms returns the page's program with the worker's in a custom section, where the loader looks for it. All are gzipped.
func joinPrograms(page, worker []byte) ([]byte, error) {
	const customSection, name = 0, "worker"
	page, pageErr := gunzipped(page)
	worker, workerErr := gunzipped(worker)
	if err := errors.Join(pageErr, workerErr); err != nil {
		return nil, err
	}
	section := slices.Concat([]byte{byte(len(name))}, []byte(name), worker)
	return gzipped(slices.Concat(page, binary.AppendUvarint([]byte{customSection}, uint64(len(section))), section), gzip.DefaultCompression)
}

func gunzipped(packed []byte) ([]byte, error) {
	r, err := gzip.NewReader(bytes.NewReader(packed))
	if err != nil {
		return nil, err
	}
	return io.ReadAll(r)
}
