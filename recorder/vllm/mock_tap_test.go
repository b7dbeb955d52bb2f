package vllm_test

import (
	"bufio"
	"cmp"
	"crypto/rand"
	"fmt"
	"net"
	"sync"
	"testing"
	"time"
)

// mockTap serves a mockEngine to one recorder after another.
type mockTap struct {
	rank, ranks, blocks, seats int
	seed                       uint64
	randomSeed                 bool
	old                        bool          // it tells neither its hashing nor, when asked, its time
	unfit                      string        // why it cannot work
	ahead                      time.Duration // of its host's wall clock
}

// runningTap is a mockTap that listens.
type runningTap struct {
	mockTap
	listener net.Listener
	instance string
	booted   time.Time // from when its monotonic clock counts

	mu      sync.Mutex
	engine  *mockEngine
	conn    net.Conn // nil unless a recorder is following
	out     []byte
	skipped time.Duration // by which its clocks have been put forward, to run at speed
	muted   bool          // it has given a gap, and says no more
}

func (m mockTap) start(t testing.TB, path string) *runningTap {
	t.Helper()
	listener, err := net.Listen("unix", path)
	if err != nil {
		t.Fatal(err)
	}
	tap := &runningTap{mockTap: m, listener: listener, instance: rand.Text(), booted: time.Now().Add(-time.Hour - m.ahead/3)}
	tap.engine = newMockEngine(cmp.Or(m.blocks, 32), m.seed, func(message object) {
		if message["time"] = (time.Since(tap.booted) + tap.skipped).Seconds(); tap.conn != nil && !tap.muted {
			tap.out = append(tap.out, jsonLine(message)...)
		}
	})
	t.Cleanup(tap.kill)
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			tap.talk(conn)
		}
	}()
	return tap
}

func (m *runningTap) wall() float64 {
	return float64(time.Now().Add(m.ahead+m.skipped).UnixMicro()) / 1e6
}

func (m *runningTap) clock() object {
	return object{"kind": "clock", "time": (time.Since(m.booted) + m.skipped).Seconds(), "wall": m.wall()}
}

func (m *runningTap) hello() object {
	hello := m.clock()
	hello["kind"], hello["protocol"], hello["instance"], hello["text"] = "hello", 1, m.instance, m.unfit
	hello["header"] = object{
		"tap": 3, "engine_version": "mock", "rank": m.rank, "ranks": max(m.ranks, 1), "null_block": 0,
		"settings": object{"block_size": mockBlockSize, "num_blocks": len(m.engine.blocks), "max_num_seqs": m.seats, "enable_prefix_caching": true},
		"groups":   []object{{"kind": "full_attention", "block_size": mockBlockSize}},
	}
	if !m.old {
		hashing := object{"algorithm": "sha256", "random_seed": m.randomSeed}
		if !m.randomSeed {
			hashing["probe"] = fmt.Sprint("probe", m.seed)
		}
		hello["pings"], hello["serves"], hello["hashing"] = true, "a digest", hashing
	}
	return hello
}

func (m *runningTap) talk(conn net.Conn) {
	defer func() { _ = conn.Close() }()
	defer m.do(func() { m.conn, m.out = nil, nil })
	in := bufio.NewReader(conn)
	_, _ = in.ReadString('\n')
	_, _ = conn.Write(jsonLine(m.hello())) // if the recorder has gone, reading says so
	follow := func() { m.conn = conn; m.engine.snapshot(); m.send(time.Minute) }
	if m.old {
		m.do(follow)
	}
	for letter, err := in.ReadByte(); err == nil; letter, err = in.ReadByte() {
		switch letter {
		case 'p':
			_, _ = conn.Write(jsonLine(m.clock()))
		case 'g', 's':
			m.do(follow)
		case 'q':
			m.do(func() { m.send(time.Minute) })
			return
		}
	}
}

func (m *runningTap) do(f func()) {
	m.mu.Lock()
	defer m.mu.Unlock()
	f()
}

// send hands over as much as the recorder takes in that time.
func (m *runningTap) send(patience time.Duration) {
	if m.conn != nil {
		_ = m.conn.SetWriteDeadline(time.Now().Add(patience))
		n, _ := m.conn.Write(m.out)
		m.out = m.out[n:]
	}
}

// serve waits for a recorder, and runs a request with those blocks to its end.
func (m *runningTap) serve(t testing.TB, contents ...uint64) {
	t.Helper()
	await(t, "a recorder", func() (served bool) {
		m.do(func() {
			if served = m.conn != nil; served {
				m.engine.add(contents, 1, m.wall())
				m.engine.step()
				m.send(time.Minute)
			}
		})
		return served
	})
}

// kill ends the engine without a word.
func (m *runningTap) kill() {
	_ = m.listener.Close()
	m.do(func() {
		if m.conn != nil {
			_ = m.conn.Close()
		}
	})
}
