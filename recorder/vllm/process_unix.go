//go:build unix

package vllm

import (
	"os"
	"syscall"
)

// signalGroup fails if the group that leader started has no process left.
func signalGroup(leader *os.Process, signal syscall.Signal) error {
	return syscall.Kill(-leader.Pid, signal)
}
