//go:build vllm

package vllm_test

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/kvreel/kvreel/recorder/vllm/lab"
)

const (
	apiKey = "sk-kept-out-of-recordings"
	secret = "the-password-is-swordfish"
	// Prompts that are token ids use a hundred from here.
	firstSecretToken = 31000
)

func post(ctx context.Context, url string, body settings) ([]byte, error) {
	data, err := json.Marshal(body)
	if err != nil {
		return nil, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, url, bytes.NewReader(data))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("Authorization", "Bearer "+apiKey)
	reply, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, err
	}
	defer func() { _ = reply.Body.Close() }()
	if data, err = io.ReadAll(reply.Body); err == nil && reply.StatusCode != http.StatusOK {
		err = fmt.Errorf("%s: %s", reply.Status, data)
	}
	return data, err
}

func complete(ctx context.Context, url string, prompt any, tokens int, more settings) ([]byte, error) {
	body := settings{"model": lab.Model, "prompt": prompt, "max_tokens": tokens, "temperature": 0}
	for key, value := range more {
		body[key] = value
	}
	return post(ctx, url+"/v1/completions", body)
}

// rush sends requests, 16 at a time, that share three prefixes and overfill the lab's pool.
func rush(t *testing.T, url string, requests int, priorities bool) {
	t.Helper()
	var clients sync.WaitGroup
	for client := range 16 {
		clients.Go(func() {
			for i := client; i < requests; i += 16 {
				text := strings.Repeat(fmt.Sprint(i%3, secret), 3) + strings.Repeat(fmt.Sprint(i), 3+i%23)
				var prompt any = text
				if i%4 == 3 {
					ids := make([]int, len(text))
					for at := range ids {
						ids[at] = firstSecretToken + int(text[at])%100
					}
					prompt = ids
				}
				more := settings{}
				if priorities {
					more["priority"] = i % 3
				}
				if _, err := complete(t.Context(), url, prompt, 60+i*37%110, more); err != nil {
					t.Error(err)
					return
				}
			}
		})
	}
	clients.Wait()
}

// watchListeners fails the test if a process that it started ever listens on anything but loopback or a Unix socket.
func watchListeners(t *testing.T) {
	done := make(chan struct{})
	all := map[string]bool{}
	go func() {
		defer close(done)
		for ; t.Context().Err() == nil; time.Sleep(200 * time.Millisecond) {
			for _, address := range listeners(os.Getpid()) {
				all[address] = true
			}
		}
	}()
	t.Cleanup(func() {
		if <-done; len(all) == 0 {
			t.Error("no listener was seen, not even the server's")
		}
		for address := range all {
			// 127.0.0.1, the same mapped into IPv6, and ::1, as /proc/net writes them.
			if host, _, _ := strings.Cut(address, ":"); !strings.HasSuffix(host, "0100007F") && host != "00000000000000000000000001000000" {
				t.Errorf("vLLM listens on %s (in /proc/net's notation), which is not loopback", address)
			}
		}
	})
}

// listeners returns the listening TCP sockets of a process's descendants. Processes that end meanwhile are missed.
func listeners(pid int) (addresses []string) {
	sockets := map[string]bool{}
	for _, child := range descendants(pid) {
		descriptors, _ := filepath.Glob(fmt.Sprintf("/proc/%d/fd/*", child))
		for _, descriptor := range descriptors {
			target, _ := os.Readlink(descriptor)
			sockets[target] = true
		}
	}
	for _, table := range []string{"/proc/net/tcp", "/proc/net/tcp6"} {
		data, _ := os.ReadFile(table)
		for line := range strings.Lines(string(data)) {
			if f := strings.Fields(line); len(f) > 9 && f[3] == "0A" && sockets["socket:["+f[9]+"]"] {
				addresses = append(addresses, f[1])
			}
		}
	}
	return addresses
}

// descendants lists each process before its own.
func descendants(pid int) []int {
	children := map[int][]int{}
	stats, _ := filepath.Glob("/proc/[0-9]*/stat")
	for _, path := range stats {
		stat, _ := os.ReadFile(path)
		if after := strings.Fields(string(stat[bytes.LastIndexByte(stat, ')')+1:])); len(after) > 1 {
			child, _ := strconv.Atoi(filepath.Base(filepath.Dir(path)))
			parent, _ := strconv.Atoi(after[1])
			children[parent] = append(children[parent], child)
		}
	}
	pids := children[pid]
	for i := 0; i < len(pids); i++ {
		pids = append(pids, children[pids[i]]...)
	}
	return pids
}

// alive is false for a process that has ended, whether or not its parent has collected it.
func alive(pid int) bool {
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	return err == nil && !bytes.Contains(stat, []byte(") Z "))
}
