package web

import (
	"bytes"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/kvreel/kvreel/internal/livestatus"
)

// pieces reads a live recording as the page does.
type pieces struct {
	t       *testing.T
	address string // of the next piece; "" after the last
}

func (p *pieces) next(want string, more bool) {
	p.t.Helper()
	response, err := http.Get(p.address)
	check(p.t, err)
	defer response.Body.Close()
	got, err := io.ReadAll(response.Body)
	check(p.t, err)
	next := response.Header.Get(livestatus.NextHeader)
	if string(got) != want || (next != "") != more {
		p.t.Fatalf("the piece has %d bytes, %.20q, and the next is %q; want %d bytes, %.20q", len(got), got, next, len(want), want)
	}
	route, _, _ := strings.Cut(p.address, "?")
	p.address = route + "?" + next
}

func TestPiecesFollowAFileByNameAndLoseNothing(t *testing.T) {
	dir := t.TempDir()
	late, first := filepath.Join(dir, "a&b.jsonl"), saved(t, dir, "c.jsonl", []byte("c1"))
	saved(t, dir, "secret.txt", []byte("secret"))
	var paths atomic.Value
	paths.Store([]string{first})
	s, err := Serve(standIn, ServeOptions{Live: true, Paths: func() []string { return paths.Load().([]string) }})
	check(t, err)
	closeServer := sync.OnceFunc(s.Close)
	defer closeServer()
	follow := func(name string) *pieces { return &pieces{t, s.URL + livestatus.Address(0, name)} }
	add := func(path, text string) {
		file, err := os.OpenFile(path, os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o666)
		check(t, err)
		defer file.Close()
		_, err = file.WriteString(text)
		check(t, err)
	}

	a, c := follow("a&b.jsonl"), follow("c.jsonl")
	a.next("", true)
	c.next("c1", true)
	follow("secret.txt").next("", true) // it is beside them, but was not named
	s.recordings()
	paths.Store([]string{late, first})
	add(late, "a1")
	a.next("a1", true)
	c.next("", true)
	if listed := s.recordings(); listed[0].Name != "c.jsonl" {
		t.Errorf("after a reload, the files have other places: %v", listed)
	}

	large := string(bytes.Repeat([]byte("x"), livestatus.PieceBytes))
	add(first, large+"c2")
	check(t, os.Rename(saved(t, dir, "trimmed", []byte("other")), first))
	c.next(large, true)
	c.next("c2", false)

	add(late, "a2")
	go closeServer()
	<-s.stopping
	a.next("a2", false)
}
