//go:build unix

package main

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
	"time"
)

const everyEvent = "../../recorder/store/testdata/v1/every.jsonl"

func TestSignalLeavesNoTemporaryFile(t *testing.T) {
	recording, err := os.ReadFile(everyEvent)
	if err != nil {
		t.Fatal(err)
	}
	folder := t.TempDir()
	cmd := exec.CommandContext(t.Context(), "kvreel", "convert", "-", "-o", filepath.Join(folder, "out.jsonl"))
	pipe, err := cmd.StdinPipe() // it stays open, so the command waits for more
	if err != nil {
		t.Fatal(err)
	}
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	if _, err := pipe.Write(recording); err != nil {
		t.Fatal(err)
	}
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(10 * time.Millisecond) {
		if begun, _ := os.ReadDir(folder); len(begun) > 0 {
			break
		} else if time.Now().After(deadline) {
			t.Fatal("the output was never begun")
		}
	}
	if err := cmd.Process.Signal(syscall.SIGTERM); err != nil {
		t.Fatal(err)
	}
	_ = cmd.Wait()
	if left, _ := os.ReadDir(folder); len(left) > 0 || cmd.ProcessState.Success() {
		t.Errorf("it ended with %v and left %v", cmd.ProcessState, left)
	}
}

func TestClosedPipeEndsQuietly(t *testing.T) {
	for _, args := range [][]string{{"convert", everyEvent, "-o", "-"}, {"check", everyEvent}} {
		r, w, err := os.Pipe()
		if err != nil {
			t.Fatal(err)
		}
		r.Close()
		var stderr bytes.Buffer
		cmd := exec.Command("kvreel", args...)
		cmd.Stdout, cmd.Stderr = w, &stderr
		err = cmd.Run()
		if w.Close(); err == nil || stderr.Len() > 0 {
			t.Errorf("%s: %v: %s", args[0], err, &stderr)
		}
	}
}
