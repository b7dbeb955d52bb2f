//go:build browsers

package browsertests

import (
	"bufio"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
)

// socketFolder is t.TempDir with a path that is short enough for a socket.
func socketFolder(t *testing.T) string {
	folder := must(os.MkdirTemp("", "live"))
	t.Cleanup(func() { os.RemoveAll(folder) })
	return folder
}

// greetRecorder begins a stream as the tap does, for an engine with one usable block whose clock starts at start.
func greetRecorder(conn net.Conn, start time.Time, seats int) {
	_, _ = bufio.NewReader(conn).ReadString('\n') // the recorder's greeting
	fmt.Fprintf(conn, `{"kind":"hello","protocol":1,"instance":"%f","time":0,"wall":%[1]f,"header":{"tap":2,"engine_version":"fake","null_block":0,`+
		`"settings":{"block_size":4,"num_blocks":2,"max_num_seqs":%d},"groups":[{"kind":"full_attention","block_size":4}]}}
{"kind":"blocks","blocks":{"next":[-1,-1],"hashes":[null,null],"refs":[0,0]}}
{"kind":"snapshot","head":1}
`, float64(start.UnixMicro())/1e6, seats)
}

// The tap's messages for a step that serves a one-token request. Each takes the step's number and the time.
const (
	stepBegins = `{"kind":"request","time":%[2]f,"counts":[1,0,1],"request":{"id":"r%[1]d","prompt_len":1}}
{"kind":"schedule","step":%[1]d,"time":%[2]f,"counts":[0,1,0],"ops":[{"op":"admit","id":"r%[1]d"},{"op":"alloc","id":"r%[1]d","blocks":[1]}]}
`
	stepEnds = `{"kind":"complete","step":%[1]d,"time":%[2]f,"counts":[1,0,0],"ops":[{"op":"release","id":"r%[1]d","blocks":[1],"whole":true},{"op":"finish","id":"r%[1]d","status":"FINISHED_STOPPED"}]}
`
)

// startEngine speaks as the tap does, and serves a one-token request ten times a second until it is killed.
func startEngine(t *testing.T, socket string, seats int) (kill func()) {
	listener := must(net.Listen("unix", socket))
	killed := make(chan struct{})
	kill = sync.OnceFunc(func() { listener.Close(); close(killed) })
	t.Cleanup(kill)
	go func() {
		conn, err := listener.Accept()
		if err != nil {
			return
		}
		defer conn.Close()
		start := time.Now()
		greetRecorder(conn, start, seats)
		for step := 1; ; step++ {
			select {
			case <-killed:
				return
			case <-time.After(100 * time.Millisecond):
			}
			fmt.Fprintf(conn, stepBegins+stepEnds, step, time.Since(start).Seconds())
		}
	}()
	return kill
}

// The panels take turns while playing, so each must catch up when the engine falls silent and time stands still.
func TestTheLiveViewOfASilentEngine(t *testing.T) {
	folder := socketFolder(t)
	socket := filepath.Join(folder, "tap")
	listener := must(net.Listen("unix", socket))
	defer listener.Close()
	address, stop := serve(t, "record", "--attach", socket, "-o", filepath.Join(folder, "live.jsonl.zst"), "--view", "--no-open")
	conn := must(listener.Accept())
	defer conn.Close()
	greetRecorder(conn, time.Now(), 8)
	b := open(t, address)
	b.shows("#live", "^Live$")

	// Each message is a second after the last, so the page comes to it by playing, after all else has arrived.
	for step := 1; step <= 2; step++ {
		fmt.Fprintf(conn, stepBegins, step, float64(2*step-1))
		b.shows("#counts", `^in use 1\b`)
		b.shows("#seats", `^1 / 8$`)
		fmt.Fprintf(conn, stepEnds, step, float64(2*step))
		b.shows("#counts", `^in use 0\b`)
		b.shows("#seats", `^0 / 8$`)
	}
	b.shows("#live", "^Live$")
	check(t, stop())
}

func TestTheLiveViewOfAWindow(t *testing.T) {
	folder := socketFolder(t)
	socket := filepath.Join(folder, "tap")
	kill := startEngine(t, socket, 8)
	address, stop := serve(t, "record", "--attach", socket, "--keep", "2s", "-o", filepath.Join(folder, "live.jsonl.zst"), "--view", "--no-open")
	b := open(t, address)
	lit := func(label string, want bool) {
		t.Helper()
		b.shows("#live", "^"+label+"$")
		if got := eval[bool](b, `document.querySelector("#live").ariaPressed === "true"`); got != want {
			t.Fatalf("whether %s is lit is %v", label, got)
		}
	}
	step := func() float64 { return number(b.shows("#step", `^step ([\d,]+)`)[1]) }
	followsFor := func(steps float64) {
		t.Helper()
		lit("Live", true)
		goal := step() + steps
		b.until(func() string {
			if text := b.text("#notice, #problem"); text != "(absent)" && text != "" {
				t.Fatalf("while it follows, the page says %q", text)
			}
			return unless(step() >= goal, "the page has stopped following")
		})
		lit("Live", true)
	}
	followsFor(35) // which takes more than one cut

	b.click("^Share$")
	lit("Back to live", false)
	b.until(func() string { return unless(b.parameter("t") != "", "the address does not name the paused moment") })
	b.press(kb.Escape)
	b.click("Back to live")
	b.until(func() string { return unless(b.parameter("t") == "", "the address still names the paused moment") })
	b.do(chromedp.Reload())
	followsFor(5)

	kill()
	lit("Engine lost", false)
	b.snap("live-lost")
	kill = startEngine(t, socket, 8)
	lit("Live", true)

	kill()
	lit("Engine lost", false)
	startEngine(t, socket, 9) // with other settings, so it gets a file of its own
	b.shows("#name", `^live\.restart1\.jsonl\.zst$`)
	b.shows("#notice", "restarted with other settings")
	lit("Live", true)

	check(t, stop())
	b.shows("#notice", "^The recording has ended")
	b.shows("#live", `^\(absent\)$`)

	b.click("^Share$") // its server has gone
	b.click("one HTML file")
	openOffline(t, b.download("live.restart1.html")).shows("#step", `^step \d`)
}
