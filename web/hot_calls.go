package web

import (
	"fmt"
	"hash/crc32"
	"os"
	"path/filepath"
)

const compressModule = "github.com/klauspost/compress"

// hotCalls are made for every few bytes that zstd unpacks. Without the module's assembly and unsafe loads they are a little
// too long for Go to inline, and unpacking then takes 1.7 times as long. A name that no longer exists costs only that speed.
var hotCalls = []struct{ caller, callee string }{
	{"zstd.(*sequenceDecs).decodeSync", "zstd.bitReadState.fill"},
	{"huff0.(*Decoder).Decompress4X", "huff0.shiftedState.refill"},
}

// inlineHotCalls writes a profile that names hotCalls, and returns the flag with which `go build` in dir uses it.
func inlineHotCalls(dir string) (flag string, err error) {
	const longestCaller = 300 // lines; a profile names the line of each call, so this one names them all
	profile := []byte("GO PREPROFILE V1\n")
	for _, call := range hotCalls {
		for line := range longestCaller {
			profile = fmt.Appendf(profile, "%[1]s/%[2]s\n%[1]s/%[3]s\n%[4]d 1\n", compressModule, call.caller, call.callee, line)
		}
	}
	// Go's build cache knows the flag's text only, so the name follows the contents, and not the folder.
	name := fmt.Sprintf("hot-calls-%08x.pgo", crc32.ChecksumIEEE(profile))
	flag = "-gcflags=" + compressModule + "/...=-pgoprofile=" + name + " -d=pgoinlinecdfthreshold=100"
	return flag, os.WriteFile(filepath.Join(dir, name), profile, 0o666)
}
