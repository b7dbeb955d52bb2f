package vllm

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/kvreel/kvreel/internal/fleet"
	"github.com/kvreel/kvreel/recorder/vllm/tap"
)

// engineName has no space, and so is never what an engine without a name is called. It takes over a millisecond
// to compile, which other commands should not pay.
var engineName = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[\pL\pN][\pL\pM\pN._-]{0,62}$`) })

// CheckAttach reports why Attach would refuse those addresses.
func CheckAttach(addrs []string) error {
	_, err := parseSources(addrs)
	return err
}

func parseSources(addrs []string) (sources []*source, err error) {
	if len(addrs) > fleet.MaxEngines {
		return nil, fmt.Errorf("%d engines are more than the %d of a run: record them in groups", len(addrs), fleet.MaxEngines)
	}
	for place, given := range addrs {
		s := &source{addr: given, place: place}
		if name, addr, named := strings.Cut(given, "="); named && !isPath(given) {
			s.name, s.addr = name, addr
			if !engineName().MatchString(name) {
				return nil, fmt.Errorf("%.80q cannot name an engine: use up to 63 letters, digits, dots, - and _, and begin with a letter "+
					"or a digit; or if it is part of a socket's path, put ./ before that", name)
			}
		}
		if err := tap.CheckAddress(s.addr); err != nil {
			return nil, err
		}
		if slices.ContainsFunc(sources, func(other *source) bool { return filepath.Clean(other.addr) == filepath.Clean(s.addr) }) {
			return nil, fmt.Errorf("%s is given twice", s.addr)
		}
		if s.name != "" && slices.ContainsFunc(sources, func(other *source) bool { return other.name == s.name }) {
			return nil, fmt.Errorf("two engines are named %s", s.name)
		}
		sources = append(sources, s)
	}
	return sources, nil
}

// isPath reports whether the "=" in an address is part of a socket's path: it comes after a slash, or is in the name
// of a file or folder that exists.
func isPath(addr string) bool {
	first, _, _ := strings.Cut(filepath.ToSlash(addr), "/")
	_, err := os.Lstat(first)
	return err == nil || !strings.Contains(first, "=")
}
