// Package tap holds the vLLM plugin that reports the scheduler's decisions, and turns its reports into events.
//
// The plugin does as little as it can, because it runs on the engine's thread. Handles, identities and the order of
// the waiting queue are worked out here.
package tap

import (
	"bytes"
	"embed"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

//go:embed plugin/kvreel_tap/*.py plugin/kvreel_tap-0.dist-info/METADATA plugin/kvreel_tap-0.dist-info/entry_points.txt
var plugin embed.FS

const pluginName = "kvreel_tap"

// Install writes the plugin into dir, which is then fit to go on PYTHONPATH. Other files there are left alone,
// and so are those that are up to date, which an engine may be importing or another user may own.
func Install(dir string) error {
	return fs.WalkDir(plugin, "plugin", func(name string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		path := filepath.Join(dir, filepath.FromSlash(strings.TrimPrefix(name, "plugin")))
		if entry.IsDir() {
			return os.MkdirAll(path, 0o755)
		}
		data, err := plugin.ReadFile(name)
		if err != nil {
			return err
		}
		if installed, err := os.ReadFile(path); err == nil && bytes.Equal(installed, data) {
			return nil
		}
		return os.WriteFile(path, data, 0o644)
	})
}

// Env returns the variables ("NAME=value") that make vLLM load the plugin from dir and listen on addr.
// They extend this process's own values of those that are lists. With text, the tap gives text to a recorder that asks.
func Env(dir, addr string, text bool) []string {
	others := slices.DeleteFunc(filepath.SplitList(os.Getenv("PYTHONPATH")), func(other string) bool { return other == dir })
	path := strings.Join(slices.Insert(others, 0, dir), string(os.PathListSeparator))
	env := []string{"PYTHONPATH=" + path, "KVREEL_TAP=" + addr}
	// Once set, even to nothing, VLLM_PLUGINS is the list of all that may load.
	if allowed, set := os.LookupEnv("VLLM_PLUGINS"); set && !slices.Contains(strings.Split(allowed, ","), pluginName) {
		env = append(env, "VLLM_PLUGINS="+strings.TrimPrefix(allowed+","+pluginName, ","))
	}
	if text {
		env = append(env, "KVREEL_TAP_TEXT=1")
	}
	return append(env, rayVariable(text))
}

// rayVariable has vLLM copy the tap's variables to engines that run as Ray's actors, which inherit nothing.
func rayVariable(text bool) string {
	const variable = "VLLM_RAY_EXTRA_ENV_VARS_TO_COPY"
	names := strings.FieldsFunc(os.Getenv(variable), func(r rune) bool { return r == ',' || r == ' ' })
	needed := []string{"PYTHONPATH", "KVREEL_TAP", "KVREEL_TAP_BUFFER", "KVREEL_TAP_WAIT", "KVREEL_TAP_NOTE", "KVREEL_TAP_RANKS"}
	if text || os.Getenv("KVREEL_TAP_TEXT") != "" {
		needed = append(needed, "KVREEL_TAP_TEXT")
	}
	for _, name := range needed {
		if !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return variable + "=" + strings.Join(names, ",")
}

// maxSocketPath is the shortest limit of the systems that vLLM runs on, less room for a rank.
const maxSocketPath = 99

var tcpAddress = regexp.MustCompile(`^([^/\\]*):(\d+)$`)

// IsTCP reports whether addr is HOST:PORT. Any other address is the path of a Unix socket.
func IsTCP(addr string) bool { return tcpAddress.MatchString(addr) }

// CheckAddress reports why a tap could not be listening on addr.
func CheckAddress(addr string) error {
	parts := tcpAddress.FindStringSubmatch(addr)
	switch {
	case addr == "" || strings.Contains(addr, "://") || strings.Trim(addr, "0123456789") == "":
		return fmt.Errorf("%q is not the address of a tap: give its socket's path, or 127.0.0.1:PORT", addr)
	case parts == nil && len(addr) > maxSocketPath:
		return fmt.Errorf("the socket path %s is longer than %d bytes: choose a shorter one", addr, maxSocketPath)
	case parts == nil:
		return nil
	case parts[1] != "127.0.0.1" && parts[1] != "localhost" && parts[1] != "[::1]":
		return fmt.Errorf("%s is not on loopback, where the tap listens: forward the port, and use 127.0.0.1:PORT", addr)
	}
	if port, err := strconv.Atoi(parts[2]); err != nil || port < 1 || port > 65535 {
		return fmt.Errorf("%s: the port must be from 1 to 65535", addr)
	}
	return nil
}

// RankAddress returns where a data-parallel rank listens when the tap was given addr: on PATH.N, or on the port plus N.
func RankAddress(addr string, rank int) string {
	if rank == 0 {
		return addr
	}
	if parts := tcpAddress.FindStringSubmatch(addr); parts != nil {
		port, _ := strconv.Atoi(parts[2]) // CheckAddress refuses one that is too long
		return fmt.Sprintf("%s:%d", parts[1], port+rank)
	}
	return fmt.Sprintf("%s.%d", addr, rank)
}
