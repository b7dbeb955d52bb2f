//go:build unix

package main

import (
	"bufio"
	"crypto/rand"
	"fmt"
	"net"
	"sync"
	"time"
)

// scriptedTap is an engine with one block, which does what a test tells it to. A healthy request takes no time at all on
// its clock, so however slow the machine is, only the requests that a test makes slow pass a limit.
type scriptedTap struct {
	run      *recordRun
	listener net.Listener
	booted   time.Time

	mu    sync.Mutex
	conn  net.Conn
	steps int
}

func (r *recordRun) startScriptedTap(name string) *scriptedTap {
	listener, err := net.Listen("unix", r.path(name))
	if err != nil {
		r.Fatal(err)
	}
	s := &scriptedTap{run: r, listener: listener, booted: time.Now()}
	r.Cleanup(s.kill)
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			in := bufio.NewReader(conn)
			_, _ = in.ReadString('\n')
			s.greet(conn)
			_, _ = in.ReadByte() // the recorder's "q", or its end
			_ = conn.Close()
		}
	}()
	return s
}

func (s *scriptedTap) greet(conn net.Conn) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.conn = conn
	_, _ = fmt.Fprintf(conn, `{"kind":"hello","protocol":1,"instance":%q,"time":%f,"wall":%f,"header":{"tap":2,"engine_version":"fake","null_block":0,`+
		`"settings":{"block_size":4,"num_blocks":2},"groups":[{"kind":"full_attention","block_size":4}]}}
{"kind":"blocks","blocks":{"next":[-1,-1],"hashes":[null,null],"refs":[0,0]}}
{"kind":"snapshot","time":%[2]f,"head":1}
`, rand.Text(), s.now(), s.wall(s.now()))
}

func (s *scriptedTap) now() float64 { return time.Since(s.booted).Seconds() }

func (s *scriptedTap) wall(t float64) float64 { return float64(s.booted.UnixMicro())/1e6 + t }

func (s *scriptedTap) send(format string, args ...any) {
	s.run.await("a recorder", func() bool {
		s.mu.Lock()
		defer s.mu.Unlock()
		if s.conn != nil {
			_, _ = fmt.Fprintf(s.conn, format+"\n", args...) // a recorder that has gone fails the test in other ways
		}
		return s.conn != nil
	})
}

func (s *scriptedTap) heartbeat() {
	now := s.now()
	s.send(`{"kind":"clock","time":%f,"wall":%f}`, now, s.wall(now))
}

// begin starts a request's prefill, and returns when that was.
func (s *scriptedTap) begin(id string) float64 {
	s.send("%s", `{"kind":"nothing"}`) // so that the request comes after the snapshot
	s.steps++
	now := s.now()
	s.send(`{"kind":"request","time":%[3]f,"counts":[1,0,1],"request":{"id":%[1]q,"arrival":%[4]f,"prompt_len":1}}
{"kind":"schedule","step":%[2]d,"time":%[3]f,"counts":[0,1,0],"ops":[{"op":"admit","id":%[1]q},{"op":"alloc","id":%[1]q,"blocks":[1]}]}`,
		id, s.steps, now, s.wall(now))
	return now
}

// serve runs a request whose one token takes that long.
func (s *scriptedTap) serve(id string, ttft time.Duration) {
	end := s.begin(id) + ttft.Seconds()
	time.Sleep(ttft)
	s.send(`{"kind":"complete","step":%[2]d,"time":%[3]f,"counts":[1,0,0],"ops":[{"op":"release","id":%[1]q,"blocks":[1],"whole":true},`+
		`{"op":"finish","id":%[1]q,"status":"FINISHED_STOPPED"}]}`, id, s.steps, end)
}

// serveHealthy runs requests whose ids do not compress.
func (s *scriptedTap) serveHealthy(n int) {
	for range n {
		s.serve(rand.Text(), 0)
	}
}

// kill ends the engine without a word.
func (s *scriptedTap) kill() {
	_ = s.listener.Close()
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.conn != nil {
		_ = s.conn.Close()
	}
}
