package flow

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"testing"
)

// driver runs each of the functions in several goroutines, which take turns in the middle of them.
const driver = `package main

import "runtime"

var (
	table = []int{3, 1, 4, 1, 5, 9, 2}
	kept  []*int
)

//go:noinline
func deep(n int) int {
	var frame [64]int
	if frame[n%64] = n; n == 0 {
		return 0
	}
	return deep(n-1) + frame[n%64]
}

func main() {
	done := make(chan int)
	for i, f := range functions {
		sum := 0
		for seed := range 8 {
			go func() { done <- f(seed*7919 + i) }()
		}
		for range 8 {
			sum += <-done
		}
		println(sum)
	}
}
`

// tangle returns a program whose functions jump at random, also into the middle of loops. On the way they give way to other
// goroutines, grow their stacks, collect garbage, and recover from panics.
func tangle(random *rand.Rand, functions int) string {
	statements := []string{
		"y += x % 13", "x, y = y+1, x", "x ^= y >> 3", "runtime.Gosched()", "y += deep(x & 63)", "y += table[(x>>4&255)/36]",
		"kept = append(kept[:len(kept)%50], new(x))", "if y&1023 == 0 { runtime.GC() }", "if x&255 == 1 { p = nil }; y += *p",
		"if x&511 == 2 { panic(x) }", "for i := range x & 3 { y += i; runtime.Gosched() }",
	}
	var text strings.Builder
	text.WriteString(driver + "var functions = []func(int) int{\n")
	for range functions {
		text.WriteString("func(x int) (y int) {\ndefer func() { if recover() != nil { y = -y } }()\np, left := &table[0], 100\n_ = p\n")
		labels := 2 + random.IntN(25)
		for i, to := range random.Perm(labels) {
			fmt.Fprintf(&text, "l%d:\nif left--; left < 0 { return y + x }\nx = x*1103515245 + 12345 + y\n", i)
			fmt.Fprintf(&text, "%s\nif x>>20&3 == 0 { goto l%d }\n", statements[random.IntN(len(statements))], to)
		}
		text.WriteString("goto l0\n},\n")
	}
	return text.String() + "}\n"
}

func run(t *testing.T, dir, program string, args ...string) string {
	t.Helper()
	cmd := exec.Command(program, args...)
	cmd.Dir = dir
	if program == "go" {
		cmd.Env = append(os.Environ(), "GOOS=js", "GOARCH=wasm", "GOWASM=satconv,signext")
	} else {
		cmd.Env = []string{} // the program's memory has room for only a small one
	}
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s %v: %v\n%s", program, args, err, out)
	}
	return string(out)
}

func write(t *testing.T, dir, name string, content []byte) {
	t.Helper()
	if err := os.WriteFile(filepath.Join(dir, name), content, 0o666); err != nil {
		t.Fatal(err)
	}
}

func TestOnlyTheTestedSeriesOfGoIsKnown(t *testing.T) {
	goMod, err := os.ReadFile("../../../go.mod")
	if err != nil {
		t.Fatal(err)
	}
	if own := "go" + string(regexp.MustCompile(`(?m)^go (\S+)`).FindSubmatch(goMod)[1]); !Knows(own) {
		t.Errorf("go.mod asks for %s, so the viewer would be slower and larger; run the checks under "+
			`"Speed under WebAssembly" in docs/internals/contributing.md, and then change testedSeries`, own)
	}
	for name, want := range map[string]bool{
		testedSeries + ".3 X:jsonv2": true, "go1.2": false, "go1.99.0": false, "go1.99rc1": false, "devel go1.99-abcdef": false, "": false,
	} {
		if Knows(name) != want {
			t.Errorf("Knows(%q) is not %v", name, want)
		}
	}
}

func TestAStraightenedProgramDoesTheSame(t *testing.T) {
	if _, err := exec.LookPath("node"); err != nil && os.Getenv("CI") == "" {
		t.Skip("node is not installed")
	}
	if !Knows(runtime.Version()) {
		t.Skipf("what %s makes is not straightened", runtime.Version())
	}
	const functions = 40
	dir := t.TempDir()
	write(t, dir, "main.go", []byte(tangle(rand.New(rand.NewPCG(1, 2)), functions)))
	run(t, dir, "go", "build", "-trimpath", "-ldflags=-s -w", "-o", "plain.wasm", "main.go")
	plain, err := os.ReadFile(filepath.Join(dir, "plain.wasm"))
	if err != nil {
		t.Fatal(err)
	}
	straight, err := Straighten(plain)
	if err != nil {
		t.Fatal(err)
	}
	write(t, dir, "straight.wasm", straight)
	runner := filepath.Join(strings.TrimSpace(run(t, dir, "go", "env", "GOROOT")), "lib", "wasm", "wasm_exec_node.js")
	want, got := run(t, dir, "node", runner, "plain.wasm"), run(t, dir, "node", runner, "straight.wasm")
	if got != want || strings.Count(want, "\n") != functions {
		t.Errorf("it printed\n%s\nand as Go made it\n%s", got, want)
	}

	// A new Go may give its functions another form, which would be left as it is.
	jump := []byte(setPC + string(rune(opBranch)))
	if before, after := bytes.Count(plain, jump), bytes.Count(straight, jump); after > before/10 {
		t.Errorf("%d of %d jumps still go through a table", after, before)
	}
	for _, size := range []int{0, len(preamble) + 3, len(plain) / 2} {
		if _, err := Straighten(plain[:size]); err == nil {
			t.Errorf("the first %d bytes were taken for a module", size)
		}
	}
}
