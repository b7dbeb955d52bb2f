package vllm

import (
	"os"
	"syscall"
)

func groupAttributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{CreationFlags: syscall.CREATE_NEW_PROCESS_GROUP}
}

// signalGroup kills the leader, because Windows has no signals to pass on. It fails if the leader has ended.
func signalGroup(leader *os.Process, _ syscall.Signal) error { return leader.Kill() }
