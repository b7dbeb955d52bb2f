package vllm

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime"
	"sync/atomic"
	"syscall"
	"time"
)

const (
	stopTime     = time.Minute     // for a server to shut down when asked
	leftoverTime = 5 * time.Second // for the processes that it leaves
)

// Process is a command in a process group of its own, so that Ctrl-C reaches only its parent.
type Process struct {
	cmd          *exec.Cmd
	exited       chan struct{}
	err          error
	askedToEnd   atomic.Bool
	beforeSignal func() // if set, runs before the first signal
}

// Start starts a command with env ("NAME=value") added to its environment. It has no standard input.
// On Linux it is told to end if this program dies.
func Start(command, env []string, stdout, stderr io.Writer) (*Process, error) {
	if len(command) == 0 {
		return nil, errors.New("there is no command to run")
	}
	p := &Process{cmd: exec.Command(command[0], command[1:]...), exited: make(chan struct{})}
	p.cmd.Env, p.cmd.Stdout, p.cmd.Stderr = append(os.Environ(), env...), stdout, stderr
	p.cmd.SysProcAttr, p.cmd.WaitDelay = groupAttributes(), time.Second
	started := make(chan error)
	go func() {
		runtime.LockOSThread() // the death signal follows the thread that started the child, so that thread must last
		err := p.cmd.Start()
		started <- err
		if err != nil {
			return
		}
		p.err = p.cmd.Wait()
		if errors.Is(p.err, exec.ErrWaitDelay) {
			p.err = nil
		}
		p.endLeftovers()
		close(p.exited)
	}()
	if err := <-started; err != nil {
		return nil, fmt.Errorf("cannot run %s: %w", command[0], rootCause(err))
	}
	return p, nil
}

// endLeftovers ends what is left of the group, such as the engine of a server that was killed.
func (p *Process) endLeftovers() {
	if signalGroup(p.cmd.Process, syscall.SIGTERM) != nil {
		return
	}
	for deadline := time.Now().Add(leftoverTime); time.Now().Before(deadline); time.Sleep(20 * time.Millisecond) {
		if signalGroup(p.cmd.Process, 0) != nil {
			return
		}
	}
	_ = signalGroup(p.cmd.Process, syscall.SIGKILL) // fails only if they have just ended
}

// Exited is closed once the command and its group have ended.
func (p *Process) Exited() <-chan struct{} { return p.exited }

// Err says, once it has exited, how the command failed. It is nil if it succeeded or had been asked to end.
func (p *Process) Err() error {
	if p.askedToEnd.Load() {
		return nil
	}
	return p.err
}

// Signal asks the command to end. An interrupt or a kill goes to its whole group, as from a terminal. Any other signal
// goes to the command alone, which can then wind its workers down.
func (p *Process) Signal(signal syscall.Signal) {
	if p.hasExited() {
		return
	}
	askedBefore := p.askedToEnd.Swap(true)
	if !askedBefore && p.beforeSignal != nil {
		p.beforeSignal()
	}
	if p.hasExited() {
		return // its group's number may be another's by now
	}
	if signal == syscall.SIGINT || signal == syscall.SIGKILL {
		_ = signalGroup(p.cmd.Process, signal) // fails only if it has ended
	} else if p.cmd.Process.Signal(signal) != nil && runtime.GOOS == "windows" {
		_ = p.cmd.Process.Kill()
	}
}

// Stop asks the command to end, kills it if it has not within a minute, and waits.
func (p *Process) Stop() {
	p.Signal(syscall.SIGTERM)
	select {
	case <-p.exited:
	case <-time.After(stopTime):
		p.Signal(syscall.SIGKILL)
		<-p.exited
	}
}

// endReason is what a recording says of why it ended. It never quotes the command, which may hold a key.
func (p *Process) endReason() string {
	switch {
	case !p.hasExited() || p.askedToEnd.Load():
		return "stopped"
	case p.err != nil:
		return "vLLM died: " + p.err.Error()
	}
	return "vLLM ended"
}

func (p *Process) hasExited() bool {
	select {
	case <-p.exited:
		return true
	default:
		return false
	}
}
