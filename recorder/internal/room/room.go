// Package room finds out how much memory there is, so that input can be refused before it takes too much.
package room

import (
	"math"
	"os"
	"runtime"
	"strconv"
	"strings"
	"sync"
)

// Bytes returns how much the program may use, or +Inf. Running out of it ends a Go program, or the viewer's worker, with no message for the user.
var Bytes = sync.OnceValue(func() float64 {
	if runtime.GOARCH == "wasm" {
		return 2 << 30
	}
	const kiB = 1 << 10
	// Go reserves addresses that it does not use, so a limit on those leaves less than it seems to.
	addresses := 0.75 * (numberIn("/proc/self/limits", "Max address space") - kiB*numberIn("/proc/self/status", "VmSize:"))
	if math.IsNaN(addresses) { // neither is known
		addresses = math.Inf(1)
	}
	return min(addresses, numberIn("/proc/self/limits", "Max data size"), kiB*numberIn("/proc/meminfo", "MemTotal:"),
		numberIn("/sys/fs/cgroup/memory.max", ""), numberIn("/sys/fs/cgroup/memory/memory.limit_in_bytes", ""))
})

// numberIn returns the number after a label in one of Linux's files, or +Inf if there is none.
func numberIn(path, label string) float64 {
	text, _ := os.ReadFile(path) // other systems have no such file
	if _, rest, found := strings.Cut(string(text), label); found {
		for word := range strings.FieldsSeq(rest) {
			if n, err := strconv.ParseFloat(word, 64); err == nil {
				return n
			}
			break
		}
	}
	return math.Inf(1)
}
