package tap

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"time"

	"github.com/kvreel/kvreel/recorder/event"
)

const (
	maxLine      = 256 << 20
	greetingTime = 10 * time.Second
	// silenceTime is how long a tap may say nothing, though it speaks every second, before it counts as gone.
	silenceTime = 30 * time.Second
	// lastLook is the end of each wait for a line, which is timed afresh.
	lastLook = time.Second
	// farewellTime is how long a tap has to send what it has queued.
	farewellTime = 5 * time.Second
)

// ErrBusy means that the tap is serving another recorder.
var ErrBusy = errors.New("another recorder is attached to it")

// UnfitError means that trying again will not help.
type UnfitError struct{ error }

func unfit(format string, args ...any) error { return UnfitError{fmt.Errorf(format, args...)} }

// Conn is a connection to the tap of one engine.
type Conn struct {
	// Header describes the engine. It has no epoch or run id.
	Header *event.Header
	// Text says whether the tap sends text.
	Text bool
	// Attached is the moment of the tap's greeting, which is before all its events.
	Attached time.Time
	// LocalRanks is how many of the header's ranks the engine's command starts on its host; 0 if the tap does not say.
	LocalRanks int

	hello *message
	clock *event.Clock  // nil if the tap cannot be asked for its time
	trip  time.Duration // the quickest to the tap and back
	conn  net.Conn
	lines *bufio.Scanner
}

// Dial connects to a tap and reads its greeting. It asks for text if text is set.
func Dial(ctx context.Context, addr string, text bool) (*Conn, error) {
	network := "unix"
	if IsTCP(addr) {
		network = "tcp"
	}
	conn, err := (&net.Dialer{Timeout: greetingTime}).DialContext(ctx, network, addr)
	if err != nil {
		return nil, err
	}
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	c := newConn(conn)
	if err := c.greet(text); err != nil {
		_ = conn.Close()
		return nil, err
	}
	return c, nil
}

func newConn(conn net.Conn) *Conn {
	c := &Conn{conn: conn, lines: bufio.NewScanner(patientReader{conn})}
	c.lines.Buffer(make([]byte, 64<<10), maxLine)
	c.lines.Split(wholeLines)
	return c
}

// patientReader reads once more after a deadline. A recorder that was itself stopped wakes past its deadline, and must
// not take a tap whose lines are waiting for a silent one.
type patientReader struct{ conn net.Conn }

func (r patientReader) Read(p []byte) (int, error) {
	n, err := r.conn.Read(p)
	if n > 0 || !errors.Is(err, os.ErrDeadlineExceeded) {
		return n, err
	}
	_ = r.conn.SetReadDeadline(time.Now().Add(lastLook)) // fails only once closed, which Read reports
	return r.conn.Read(p)
}

// wholeLines drops the last line of an engine that died while sending it.
func wholeLines(data []byte, _ bool) (advance int, line []byte, err error) {
	if end := bytes.IndexByte(data, '\n'); end >= 0 {
		return end + 1, data[:end], nil
	}
	return 0, nil, nil
}

func (c *Conn) greet(text bool) error {
	sent := time.Now()
	if _, err := fmt.Fprintf(c.conn, `{"protocol":%d,"text":%t,"pings":true,"brief":true,"key":%q}`+"\n", protocol, text, fingerprintKey); err != nil {
		return err
	}
	line, err := c.readLine(greetingTime)
	if err != nil {
		return err
	}
	received := time.Now()
	m, err := decode(line)
	switch {
	case err == nil && m.Kind == "busy":
		return ErrBusy
	case m.Kind == "hello" && m.Protocol != protocol:
		return unfit("the tap is from another version of kvreel: write it again with `kvreel tap`, and restart vLLM")
	case err == nil && m.Kind == "hello" && m.Text != "":
		return unfit("%s", m.Text)
	case err != nil || m.Kind != "hello" || m.Header == nil:
		return unfit("what answers is not kvreel's tap: give the address that is in KVREEL_TAP, and not vLLM's HTTP port")
	}
	c.hello, c.Header, c.Text, c.LocalRanks = m, m.Header, m.WithText, m.LocalRanks
	c.Header.Version, c.Header.Source, c.Header.Engine = event.Version, event.Recorded, "vllm"
	if err := c.Header.Validate(); err != nil {
		return unfit("the engine cannot be recorded: %w", err)
	}
	return c.setClock(reading{sent, received.Sub(sent), m})
}

func (c *Conn) readLine(wait time.Duration) ([]byte, error) {
	_ = c.conn.SetReadDeadline(time.Now().Add(wait - lastLook)) // fails only once closed, which Scan reports
	if c.lines.Scan() {
		return c.lines.Bytes(), nil
	}
	if err := c.lines.Err(); err != nil {
		return nil, err
	}
	return nil, io.EOF
}

// ask sends a request of one letter: p for the time, g to go on from that, s for a snapshot, q to quit.
// If the tap has gone, reading says so.
func (c *Conn) ask(letter string) {
	_ = c.conn.SetWriteDeadline(time.Now().Add(farewellTime))
	_, _ = io.WriteString(c.conn, letter)
}

// Close drops the connection, which detaches the tap.
func (c *Conn) Close() error { return c.conn.Close() }
