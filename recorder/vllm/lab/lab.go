// Package lab runs real vLLM servers and schedulers with no GPU, for tests that carry the build tag vllm.
// install.sh puts the engines in place; a test fails when its engine is missing. See docs/internals/testing-vllm.md.
package lab

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"syscall"
	"testing"
	"time"
)

// Versions lists the vLLM releases of the lab, oldest first.
var Versions = []string{"0.10.2", "0.35.0"}

// Facts about the stand-in model. Ids 0 to 2 are special, and text encodes to one id a byte.
const (
	Model     = "tiny"
	VocabSize = 32000
)

// startTimeout allows for a busy machine; an idle one needs about 20 s.
const startTimeout = 5 * time.Minute

// Path returns the absolute path of a file in the lab's folder.
func Path(name string) string {
	_, file, _, _ := runtime.Caller(0)
	return filepath.Join(filepath.Dir(file), name)
}

// ModelDir returns the folder with the stand-in model's config and tokenizer.
func ModelDir(version string) string {
	root := os.Getenv("KVREEL_LAB")
	if root == "" {
		cache, _ := os.UserCacheDir() // without one, the engine is reported as not installed
		root = filepath.Join(cache, "kvreel", "vllm")
	}
	return filepath.Join(root, version, "model")
}

// FreePort returns a loopback port that nothing listens on just now.
func FreePort(t testing.TB) int {
	t.Helper()
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = l.Close() }()
	return l.Addr().(*net.TCPAddr).Port
}

// ServeCommand returns the command line of a server on 127.0.0.1:port. The flags override serve.sh's defaults.
func ServeCommand(version string, port int, flags ...string) []string {
	return append([]string{Path("serve.sh"), version, "--port", strconv.Itoa(port)}, flags...)
}

// SchedulingFlags returns the flags that turn async scheduling on or off, whose default differs between versions.
func SchedulingFlags(version string, async bool) []string {
	switch {
	case async:
		return []string{"--async-scheduling"}
	case version == "0.10.2":
		return nil
	}
	return []string{"--no-async-scheduling"}
}

// Server is a running `vllm serve` or vllm-router.
type Server struct {
	URL     string // http://127.0.0.1:PORT, without /v1
	PID     int
	LogPath string
	cmd     *exec.Cmd
	exited  chan struct{}
}

// Start starts a server with env ("NAME=value") added to its environment, and returns once it answers.
// The server stops when the test ends. A failed test logs the end of its output.
func Start(t testing.TB, version string, env []string, flags ...string) *Server {
	t.Helper()
	port := FreePort(t)
	return start(t, port, env, ServeCommand(version, port, flags...))
}

// StartRouter starts vllm-router with that policy in front of the servers at urls, which must be up, and returns once it
// answers. flags are the router's own. It stops when the test ends.
func StartRouter(t testing.TB, policy string, urls []string, flags ...string) *Server {
	t.Helper()
	return startRouter(t, slices.Concat([]string{"--policy", policy, "--worker-urls"}, urls, flags))
}

// StartSplit starts a prefill and a decode server of the newest version, each with its env, and vllm-router before them.
// They use vLLM's NixlConnector, whose reads move no data and take NOGPU_TRANSFER_MS. Unread blocks are held for 3 s.
func StartSplit(t testing.TB, prefillEnv, decodeEnv []string, decodeFlags ...string) (router, prefill, decode *Server) {
	t.Helper()
	ports := freePorts(t, 4)
	serve := func(role string, env []string, port, sidePort int, flags ...string) *Server {
		env = slices.Concat(env, []string{"VLLM_NIXL_SIDE_CHANNEL_HOST=127.0.0.1", "VLLM_NIXL_SIDE_CHANNEL_PORT=" + strconv.Itoa(sidePort)})
		config := fmt.Sprintf(`{"kv_connector":"NixlConnector","kv_role":%q,"kv_connector_extra_config":{"kv_lease_duration":3}}`, role)
		return launch(t, port, env, ServeCommand(Versions[len(Versions)-1], port, slices.Concat([]string{"--kv-transfer-config", config}, flags)...))
	}
	prefill = serve("kv_producer", prefillEnv, ports[0], ports[1])
	decode = serve("kv_consumer", decodeEnv, ports[2], ports[3], decodeFlags...)
	WaitReady(t, prefill.URL, prefill.exited)
	WaitReady(t, decode.URL, decode.exited)
	router = startRouter(t, []string{"--policy", "round_robin", "--vllm-pd-disaggregation", "--prefill", prefill.URL, "--decode", decode.URL})
	return router, prefill, decode
}

// freePorts returns n different FreePorts.
func freePorts(t testing.TB, n int) (ports []int) {
	t.Helper()
	for len(ports) < n {
		if port := FreePort(t); !slices.Contains(ports, port) {
			ports = append(ports, port)
		}
	}
	return ports
}

func startRouter(t testing.TB, flags []string) *Server {
	t.Helper()
	ports := freePorts(t, 2)
	env := []string{"PORT=" + strconv.Itoa(ports[0]), "METRICS_PORT=" + strconv.Itoa(ports[1])}
	return start(t, ports[0], env, append([]string{Path("router.sh")}, flags...))
}

// start runs args, a command that listens on port, and waits until it is healthy.
func start(t testing.TB, port int, env, args []string) *Server {
	t.Helper()
	s := launch(t, port, env, args)
	WaitReady(t, s.URL, s.exited)
	return s
}

// launch is start without the wait.
func launch(t testing.TB, port int, env, args []string) *Server {
	t.Helper()
	s := &Server{
		URL:     fmt.Sprintf("http://127.0.0.1:%d", port),
		LogPath: filepath.Join(t.TempDir(), "vllm.log"),
		cmd:     exec.Command(args[0], args[1:]...),
		exited:  make(chan struct{}),
	}
	log, err := os.Create(s.LogPath)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = log.Close() }()
	s.cmd.Env, s.cmd.Stdout, s.cmd.Stderr = append(os.Environ(), env...), log, log
	if err := s.cmd.Start(); err != nil {
		t.Fatal(err)
	}
	s.PID = s.cmd.Process.Pid
	go func() { _ = s.cmd.Wait(); close(s.exited) }()
	t.Cleanup(func() {
		s.Stop()
		if t.Failed() {
			output, _ := os.ReadFile(s.LogPath)
			t.Logf("the end of the output of %s:\n%s", filepath.Base(args[0]), output[max(0, len(output)-6000):])
		}
	})
	return s
}

// Stop asks the server to end, and waits until it has. It may be called again.
func (s *Server) Stop() {
	_ = s.cmd.Process.Signal(syscall.SIGTERM) // fails only if it has ended
	select {
	case <-s.exited:
	case <-time.After(time.Minute):
		_ = s.cmd.Process.Kill()
		<-s.exited
	}
}

// WaitReady waits until the server at url is healthy. It fails the test if exited, which may be nil, closes first.
func WaitReady(t testing.TB, url string, exited <-chan struct{}) {
	t.Helper()
	client := http.Client{Timeout: 10 * time.Second}
	deadline := time.After(startTimeout)
	for {
		if reply, err := client.Get(url + "/health"); err == nil {
			_ = reply.Body.Close()
			if reply.StatusCode == http.StatusOK {
				return
			}
		}
		select {
		case <-exited:
			t.Fatal("vLLM ended before it was ready")
		case <-deadline:
			t.Fatalf("vLLM was not ready after %v", startTimeout)
		case <-time.After(250 * time.Millisecond):
		}
	}
}

// Python returns a command that runs that version's Python with the no-GPU platform.
func Python(version string, args ...string) *exec.Cmd {
	return exec.Command(Path("python.sh"), append([]string{version}, args...)...)
}

// Outcome is drive.py's summary of one case.
type Outcome struct {
	Case       string `json:"case"`
	Log        string `json:"log"`        // path; ends in .gz when large; empty if vLLM refused the settings
	Terminated bool   `json:"terminated"` // false: the log stops where the case got stuck or failed
	Error      string `json:"error"`      // what vLLM raised, if anything
	Steps      int    `json:"steps"`
	Preempted  int    `json:"preempted"`
	Evicted    int    `json:"evicted"`
	// VictimWasScheduled counts the victims that kept their grant: the priority defect of releases up to 0.11.0.
	VictimWasScheduled int `json:"victim_was_scheduled"`
	// RunningSkipped counts preempting steps that passed over a running request, which that defect also causes.
	RunningSkipped int `json:"running_skipped"`
}

// Drive runs case files through the real scheduler in one process, and returns their outcomes in order.
// version may be any release that PyPI serves.
func Drive(t testing.TB, version string, cases ...string) []Outcome {
	t.Helper()
	return DriveWithEnv(t, version, nil, cases...)
}

// DriveWithEnv is Drive with env ("NAME=value") added to the scheduler's environment.
func DriveWithEnv(t testing.TB, version string, env []string, cases ...string) []Outcome {
	t.Helper()
	cmd := Python(version, append([]string{Path("drive.py"), "--out", t.TempDir()}, cases...)...)
	var stderr bytes.Buffer
	cmd.Env, cmd.Stderr = append(os.Environ(), env...), &stderr
	output, err := cmd.Output()
	if err != nil {
		t.Fatalf("drive.py on vLLM %s: %v\n%s", version, err, &stderr)
	}
	var outcomes []Outcome
	for line := range bytes.Lines(output) {
		if !bytes.HasPrefix(line, []byte(`{"case"`)) {
			continue // vLLM logs to standard output too
		}
		var outcome Outcome
		if err := json.Unmarshal(line, &outcome); err != nil {
			t.Fatalf("drive.py printed %q: %v", line, err)
		}
		outcomes = append(outcomes, outcome)
	}
	if len(outcomes) != len(cases) {
		t.Fatalf("drive.py reported %d of %d cases:\n%s%s", len(outcomes), len(cases), output, &stderr)
	}
	return outcomes
}
