package browsertests

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"sync"
	"testing"

	"github.com/chromedp/chromedp"
)

var (
	root, _ = filepath.Abs("../..")
	binary  = filepath.Join(root, "bin", "kvreel")
	scratch string // shared by all tests
	closers []func()
)

func TestMain(m *testing.M) {
	_, err := os.Stat(binary)
	if err == nil {
		scratch, err = os.MkdirTemp("", "kvreel-browser")
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err, "(run `make build` first)")
		os.Exit(1)
	}
	code := m.Run()
	for _, closer := range closers {
		closer()
	}
	os.RemoveAll(scratch)
	os.Exit(code)
}

// program finds one of some programs. Without it the test is skipped, but in CI it fails.
func program(t testing.TB, names ...string) string {
	t.Helper()
	for _, name := range names {
		if path, err := exec.LookPath(name); err == nil {
			return path
		}
	}
	if os.Getenv("CI") != "" {
		t.Fatalf("%s is not installed", names[0])
	}
	t.Skipf("%s is not installed", names[0])
	return ""
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

var chromium context.Context

// browserContext starts Chromium once. It can resolve no name, so nothing that it does can leave the machine.
func browserContext(t testing.TB) context.Context {
	if chromium != nil {
		return chromium
	}
	path := program(t, "chromium", "chromium-browser", "google-chrome", "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome")
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(path), chromedp.DisableGPU,
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true),
		chromedp.Flag("disable-features", "site-per-process,IsolateSandboxedIframes,Translate"), // so that a tab's hooks reach its frames
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"), chromedp.Flag("no-sandbox", os.Getuid() == 0 || os.Getenv("CI") != ""))
	allocator, stopAllocator := chromedp.NewExecAllocator(context.Background(), options...)
	ctx, stop := chromedp.NewContext(allocator)
	closers = append(closers, stop, stopAllocator)
	check(t, chromedp.Do(ctx))
	chromium = ctx
	return ctx
}

// kvreel runs the command line and returns its standard output.
func kvreel(t testing.TB, args ...string) []byte {
	t.Helper()
	var stderr bytes.Buffer
	cmd := exec.Command(binary, args...)
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("kvreel %v: %v\n%s", args, err, stderr.Bytes())
	}
	return out
}

// made returns a file or folder that a command writes with -o, making it once for all tests.
func made(t testing.TB, name string, args ...string) string {
	t.Helper()
	path := filepath.Join(scratch, name)
	if earlier, done := madeBy[name]; !done {
		kvreel(t, append(args, "-o", path)...)
		madeBy[name] = args
	} else if !slices.Equal(earlier, args) {
		t.Fatalf("%s has been made by %v, so %v needs another name", name, earlier, args)
	}
	return path
}

var madeBy = map[string][]string{}

// twoRequests is the default scene. B hits 16 of its 20 tokens in step 8, on a pool of 24 blocks.
func twoRequests(t testing.TB) string { return made(t, "demo.jsonl", "demo") }

// thrashing is chats on 2,000 blocks, which are too few to keep their history.
func thrashing(t testing.TB) string {
	return made(t, "chat.jsonl.zst", "simulate", "gen:chat,sessions=60,turns=4,rate=3,think=8", "--num-blocks", "2000")
}

// host serves scratch under a sub-path, as a static host does. Under /plain/ it also ignores Range, and under /cors/ it
// allows other origins, as GitHub Pages does.
var host = sync.OnceValue(func() string {
	files, mux := http.FileServer(http.Dir(scratch)), http.NewServeMux()
	for prefix, adjust := range map[string]func(http.ResponseWriter, *http.Request){
		"/some/project": func(http.ResponseWriter, *http.Request) {},
		"/plain":        func(_ http.ResponseWriter, r *http.Request) { r.Header.Del("Range") },
		"/cors":         func(w http.ResponseWriter, _ *http.Request) { w.Header().Set("Access-Control-Allow-Origin", "*") },
	} {
		mux.HandleFunc(prefix+"/", func(w http.ResponseWriter, r *http.Request) {
			adjust(w, r)
			http.StripPrefix(prefix, files).ServeHTTP(w, r)
		})
	}
	server := httptest.NewServer(mux)
	closers = append(closers, server.Close)
	return server.URL
})

// site exports a site and returns its address.
func site(t testing.TB, name string, recordings ...string) string {
	t.Helper()
	made(t, name, append([]string{"site"}, recordings...)...)
	return host() + "/some/project/" + name + "/"
}

// serve starts a command that prints a viewer's address, and returns that. stop interrupts it and waits.
func serve(t testing.TB, args ...string) (address string, stop func() error) {
	t.Helper()
	cmd := exec.Command(binary, args...)
	output := must(cmd.StdoutPipe())
	cmd.Stderr = cmd.Stdout
	check(t, cmd.Start())
	found, drained := make(chan string, 1), make(chan struct{})
	var log bytes.Buffer
	go func() {
		defer close(drained)
		announce := sync.OnceFunc(func() { found <- regexp.MustCompile(`http://127\.0\.0\.1:\d+/`).FindString(log.String()) })
		defer announce()
		for lines := bufio.NewScanner(output); lines.Scan(); {
			if log.WriteString(lines.Text() + "\n"); bytes.Contains(lines.Bytes(), []byte("http://127.0.0.1:")) {
				announce()
			}
		}
	}()
	stop = sync.OnceValue(func() error {
		_ = cmd.Process.Signal(os.Interrupt) // it may have ended
		<-drained
		return cmd.Wait()
	})
	t.Cleanup(func() {
		if err := stop(); t.Failed() {
			t.Logf("kvreel %s: %v\n%s", args[0], err, log.Bytes()[max(log.Len()-3000, 0):])
		}
	})
	if address = <-found; address == "" {
		t.Fatal("no address was printed")
	}
	return address, stop
}
