package archive

import (
	"archive/zip"
	"bytes"
	"io"
	"strings"
	"testing"
	"time"
)

func TestTheStandardLibraryReadsIt(t *testing.T) {
	names, texts := []string{"run/a.jsonl.zst", "run/empty", "run/größer"}, []string{"first", "", strings.Repeat("third", 20000)}
	var members []Member
	for i, name := range names {
		members = append(members, Member{name, strings.NewReader(texts[i])})
	}
	var file bytes.Buffer
	modified := time.Date(2026, 12, 31, 23, 59, 58, 0, time.UTC)
	if err := WriteZip(&file, members, modified); err != nil {
		t.Fatal(err)
	}
	read, err := zip.NewReader(bytes.NewReader(file.Bytes()), int64(file.Len()))
	if err != nil || len(read.File) != len(names) {
		t.Fatalf("got %+v, %v", read, err)
	}
	for i, f := range read.File {
		r, err := f.Open()
		if err != nil {
			t.Fatal(err)
		}
		text, err := io.ReadAll(r) // which verifies the checksum
		if err != nil || string(text) != texts[i] || f.Name != names[i] || f.NonUTF8 || !f.Modified.Equal(modified) {
			t.Errorf("member %d is %+v, with %d bytes: %v", i, f.FileHeader, len(text), err)
		}
	}
}
