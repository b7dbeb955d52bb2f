//go:build unix

package saved

import (
	"os"
	"syscall"
)

var saveSignals = []os.Signal{syscall.SIGUSR1}

// lockShared marks a folder as having work in progress, until it is closed or the process dies. Where a file system has
// no locks, lockAlone fails too, and so the work is safe.
func lockShared(dir *os.File) { _ = syscall.Flock(int(dir.Fd()), syscall.LOCK_SH) }

// lockAlone reports whether a folder has no work in progress, and keeps it so until it is closed.
func lockAlone(dir *os.File) bool {
	return syscall.Flock(int(dir.Fd()), syscall.LOCK_EX|syscall.LOCK_NB) == nil
}
