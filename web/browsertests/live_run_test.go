//go:build browsers

package browsertests

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"testing"
)

// A browser opens six connections to a host, and there are more files than that.
func TestTheLiveViewOfSixteenEngines(t *testing.T) {
	const engines = 16
	folder := socketFolder(t)
	socket := func(rank int) string { return filepath.Join(folder, fmt.Sprint("tap", rank)) }
	run := filepath.Join(folder, "run") + "/"
	args := []string{"record", "-o", run, "--view", "--no-open"}
	for rank := range engines {
		args = append(args, "--attach", fmt.Sprintf("gpu%d=%s", rank, socket(rank)))
	}
	address, stop := serve(t, args...)
	b := open(t, address)
	b.shows(".page", "Waiting for the engine")
	kill := make([]func(), engines)
	for rank := 1; rank < engines; rank++ {
		kill[rank] = startEngine(t, socket(rank), 8)
	}
	follows := func(b *tab, replicas int) {
		t.Helper()
		b.shows(".engine", fmt.Sprintf("^%d replicas", replicas))
		b.shows("#live", "^Live$")
		requests := func() float64 { return number(b.shows("#detail h2", `^([\d,]+) requests`)[1]) }
		before, moment := requests(), b.text("#time")
		b.until(func() string {
			return unless(requests() > before && b.text("#time") != moment, "the page has stopped following")
		})
	}
	follows(b, engines-1)
	startEngine(t, socket(0), 8)
	b.shows("#notice", "^gpu0 has joined the run")
	follows(b, engines)

	kill[1]()
	b.shows("#lost", "^gpu1 lost$")
	follows(b, engines)
	b.snap("live-fleet")

	otherAddress, _ := serve(t, "view", run, "--no-open") // which only has the files
	other := open(t, otherAddress)
	other.shows("#lost", "^gpu1 lost$")
	startEngine(t, socket(1), 9) // with other settings, so it gets a file of its own
	other.shows("#notice", "^gpu1 restarted with other settings")
	other.shows("#lost", `^\(absent\)$`)
	follows(other, engines)
	other.close()

	check(t, stop())
	b.shows("#notice", "^The recording has ended")
	b.shows("#problem", `^(\(absent\))?$`)
	var checked struct{ Requests float64 }
	check(t, json.Unmarshal(kvreel(t, "check", "--json", run), &checked))
	b.until(func() string { // the figures follow the files' last lines by one answer of the worker
		shown := number(b.shows("#detail .subject", `^([\d,]+) requests\s+in the whole run`)[1])
		return unless(shown == checked.Requests, fmt.Sprintf("the page has %v requests, and the files %v", shown, checked.Requests))
	})
}
