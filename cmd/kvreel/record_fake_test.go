//go:build unix

package main

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"os/signal"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/kvreel/kvreel/recorder/vllm/tap"
)

// fakeTap speaks as the plugin does, for tests of what goes wrong around it. The real one is tested in recorder/vllm.
type fakeTap struct {
	old         bool // its greeting is the first tap's
	rank, ranks int
	localRanks  int // 0 for a tap that does not say
	maxNumSeqs  int
	moreBlocks  int // than two
	steps       int // to send each recorder, at ten a second of its own clock; negative for no end
}

// serve answers until the listener closes, and then drops its connection, as an engine that dies.
func (f fakeTap) serve(listener net.Listener) {
	for {
		conn, err := listener.Accept()
		if err != nil {
			return
		}
		defer func() { _ = conn.Close() }()
		go f.talk(conn)
	}
}

func (f fakeTap) talk(conn net.Conn) {
	defer func() { _ = conn.Close() }()
	in := bufio.NewReader(conn)
	_, _ = in.ReadString('\n')
	now := float64(time.Now().UnixMicro()) / 1e6
	revision := `"tap":2,`
	if f.old {
		revision = ""
	}
	links := "" // each free block is followed by the next
	for block := range f.moreBlocks {
		links += fmt.Sprint(block+2, ",")
	}
	_, err := fmt.Fprintf(conn, `{"kind":"hello","protocol":1,"instance":"%f","time":0,"wall":%[1]f,"local_ranks":%d,"header":{`+revision+`"engine_version":"fake",`+
		`"rank":%d,"ranks":%d,"null_block":0,"settings":{"block_size":4,"num_blocks":%d,"max_num_seqs":%d},"groups":[{"kind":"full_attention","block_size":4}]}}
{"kind":"blocks","blocks":{"next":[-1,%s-1],"hashes":[null,%snull],"refs":[0,%s0]}}
{"kind":"snapshot","head":1}
`, now, f.localRanks, f.rank, f.ranks, 2+f.moreBlocks, f.maxNumSeqs, links, strings.Repeat("null,", f.moreBlocks), strings.Repeat("0,", f.moreBlocks))
	for step := 1; err == nil && (f.steps < 0 || step <= f.steps); step++ {
		block := 1 + (step-1)%(1+f.moreBlocks) // the head of the free queue, to whose tail it returns
		_, err = fmt.Fprintf(conn, `{"kind":"request","time":%[2]f,"counts":[%[4]d,0,1],"request":{"id":"r%[1]d","prompt_len":1,"prompt":"%1000[1]d"}}
{"kind":"schedule","step":%[1]d,"time":%[2]f,"counts":[%[5]d,1,0],"ops":[{"op":"admit","id":"r%[1]d"},{"op":"alloc","id":"r%[1]d","blocks":[%[3]d]}]}
{"kind":"complete","step":%[1]d,"time":%[2]f,"counts":[%[4]d,0,0],"ops":[{"op":"release","id":"r%[1]d","blocks":[%[3]d],"whole":true},{"op":"finish","id":"r%[1]d","status":"FINISHED_STOPPED"}]}
`, step, float64(step)/10, block, 1+f.moreBlocks, f.moreBlocks)
	}
	_, _ = in.ReadByte() // the recorder's "q", or its end
}

func (f fakeTap) listen(t *testing.T, path string) io.Closer {
	t.Helper()
	listener, err := net.Listen("unix", path)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = listener.Close() })
	go f.serve(listener)
	return listener
}

// fakeServer returns the arguments that make record start TestFakeServer.
func fakeServer(ranks, steps int) []string {
	return []string{"--", "env", fmt.Sprint("FAKE_RANKS=", ranks), fmt.Sprint("FAKE_STEPS=", steps), os.Args[0], "-test.run=^TestFakeServer$", "--", "--api-key", "sk-secret"}
}

// TestFakeServer is no test, but a process that stands in for vLLM: it has a worker that would outlive it, writes
// both their ids to ./pids, and says which signal ended it.
func TestFakeServer(t *testing.T) {
	ranks, err := strconv.Atoi(os.Getenv("FAKE_RANKS"))
	if err != nil {
		t.Skip("only runs as a child of other tests")
	}
	steps, _ := strconv.Atoi(os.Getenv("FAKE_STEPS"))
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	worker := exec.Command("sleep", "600")
	if err := worker.Start(); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile("pids", fmt.Append(nil, os.Getpid(), worker.Process.Pid), 0o666); err != nil {
		t.Fatal(err)
	}
	elsewhere, _ := strconv.Atoi(os.Getenv("FAKE_RANKS_ELSEWHERE"))
	for rank := range ranks {
		fakeTap{rank: rank, ranks: ranks + elsewhere, localRanks: ranks, steps: steps}.listen(t, tap.RankAddress(os.Getenv("KVREEL_TAP"), rank))
	}
	got := <-signals
	if got == syscall.SIGTERM {
		_ = worker.Process.Kill() // as vLLM does
	}
	if err := os.WriteFile("signal", []byte(got.String()), 0o666); err != nil {
		t.Fatal(err)
	}
}
