// Run straightens a Go WebAssembly program and runs it with Node.js. As the -exec of `go test`, it checks package flow
// against any package's tests.
package main

import (
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/kvreel/kvreel/web/internal/flow"
)

func main() {
	if len(os.Args) < 2 {
		log.Fatal("usage: run PROGRAM.wasm [ARGUMENT...]")
	}
	if err := run(os.Args[1], os.Args[2:]); err != nil {
		log.Fatal(err)
	}
}

func run(program string, args []string) error {
	module, err := os.ReadFile(program)
	if err != nil {
		return err
	}
	if module, err = flow.Straighten(module); err != nil {
		return err
	}
	straight := program + ".straight"
	if err := os.WriteFile(straight, module, 0o666); err != nil {
		return err
	}
	defer os.Remove(straight)
	root, err := exec.Command("go", "env", "GOROOT").Output()
	if err != nil {
		return err
	}
	runner := filepath.Join(strings.TrimSpace(string(root)), "lib", "wasm", "go_js_wasm_exec")
	cmd := exec.Command(runner, append([]string{straight}, args...)...)
	cmd.Env = []string{"PATH=" + os.Getenv("PATH")} // the program's memory has room for few variables
	cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
	return cmd.Run()
}
