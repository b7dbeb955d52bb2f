//go:build browsers

package browsertests

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"
)

// This file starts Firefox and WebKit, and carries WebDriver's commands to each.

type object = map[string]any

// command is one of WebDriver's, by its name in Firefox's Marionette protocol and its route in a session over HTTP.
// In a route, {id} is the parameter of that name.
type command struct{ marionette, method, route string }

var (
	navigate       = command{"WebDriver:Navigate", "POST", "/url"}
	goBack         = command{"WebDriver:Back", "POST", "/back"}
	goForward      = command{"WebDriver:Forward", "POST", "/forward"}
	reload         = command{"WebDriver:Refresh", "POST", "/refresh"}
	executeScript  = command{"WebDriver:ExecuteScript", "POST", "/execute/sync"}
	performActions = command{"WebDriver:PerformActions", "POST", "/actions"}
	findElement    = command{"WebDriver:FindElement", "POST", "/element"}
	sendKeys       = command{"WebDriver:ElementSendKeys", "POST", "/element/{id}/value"}
	takeScreenshot = command{"WebDriver:TakeScreenshot", "GET", "/screenshot"}
)

// driver sends a command to a browser, and returns its value.
type driver func(c command, parameters object) (json.RawMessage, error)

// launch starts a program with a home of its own, and ends it and all that it has started when the test ends.
func launch(t *testing.T, home string, args ...string) {
	log := must(os.Create(filepath.Join(home, "log")))
	defer log.Close()
	cmd := exec.Command(args[0], args[1:]...)
	cmd.Stdout, cmd.Stderr, cmd.SysProcAttr = log, log, &syscall.SysProcAttr{Setpgid: true}
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + home, "TMPDIR=" + home, "XDG_RUNTIME_DIR=" + home, "LANG=C.UTF-8", "NO_AT_BRIDGE=1"}
	check(t, cmd.Start())
	go cmd.Wait() //nolint:errcheck // it ends by a signal
	t.Cleanup(func() {
		group := -cmd.Process.Pid
		_ = syscall.Kill(group, syscall.SIGTERM) // so that the X server removes its lock
		for deadline := time.Now().Add(5 * time.Second); syscall.Kill(group, 0) == nil && time.Now().Before(deadline); {
			time.Sleep(50 * time.Millisecond)
		}
		_ = syscall.Kill(group, syscall.SIGKILL) // an error means that none is left
		if t.Failed() {
			said := must(os.ReadFile(log.Name()))
			t.Logf("%s said:\n%s", filepath.Base(args[0]), said[max(len(said)-2000, 0):])
		}
	})
}

// eventually waits for try to succeed, and otherwise fails with its last error.
func eventually(t *testing.T, try func() error) {
	t.Helper()
	deadline := time.Now().Add(patience)
	for err := try(); err != nil; err = try() {
		if time.Now().After(deadline) {
			t.Fatal(err)
		}
		time.Sleep(50 * time.Millisecond)
	}
}

// Firefox resolves no name, so nothing that it does can leave the machine. Port 0 has it pick one, and write that down.
const firefoxPreferences = `
user_pref("marionette.port", 0);
user_pref("network.dns.disabled", true);
user_pref("network.proxy.type", 0);
user_pref("network.captive-portal-service.enabled", false);
user_pref("network.connectivity-service.enabled", false);
user_pref("datareporting.policy.dataSubmissionEnabled", false);
`

// startFirefox speaks Marionette, which is built in, because Debian has no geckodriver.
func startFirefox(t *testing.T) driver {
	firefox, home := program(t, "firefox-esr", "firefox"), must(os.MkdirTemp(scratch, "firefox"))
	check(t, os.WriteFile(filepath.Join(home, "user.js"), []byte(firefoxPreferences), 0o666))
	launch(t, home, firefox, "--headless", "--marionette", "--no-remote", "--profile", home)
	var conn net.Conn
	eventually(t, func() error {
		port, err := os.ReadFile(filepath.Join(home, "MarionetteActivePort"))
		if err == nil {
			conn, err = net.Dial("tcp", "127.0.0.1:"+strings.TrimSpace(string(port)))
		}
		return err
	})
	t.Cleanup(func() { conn.Close() })
	m := &marionette{conn: conn, in: bufio.NewReader(conn)}
	check(t, m.receive(new(object))) // its greeting
	_, err := m.send(command{marionette: "WebDriver:NewSession"}, object{})
	check(t, err)
	_, err = m.send(command{marionette: "WebDriver:SetWindowRect"}, object{"width": 1366, "height": 736})
	check(t, err)
	return m.send
}

// marionette is a connection on which each message is its length, a colon and JSON.
type marionette struct {
	conn net.Conn
	in   *bufio.Reader
	sent int
}

func (m *marionette) receive(message any) error {
	var length int
	_ = m.conn.SetDeadline(time.Now().Add(patience)) // if it is closed, reading fails too
	if _, err := fmt.Fscanf(m.in, "%d:", &length); err != nil {
		return err
	}
	text := make([]byte, length)
	if _, err := io.ReadFull(m.in, text); err != nil {
		return err
	}
	return json.Unmarshal(text, message)
}

func (m *marionette) send(c command, parameters object) (json.RawMessage, error) {
	m.sent++
	text := must(json.Marshal([]any{0, m.sent, c.marionette, parameters}))
	if _, err := fmt.Fprintf(m.conn, "%d:%s", len(text), text); err != nil {
		return nil, err
	}
	var failure struct{ Error, Message string }
	var result struct{ Value json.RawMessage }
	if err := m.receive(&[]any{new(int), new(int), &failure, &result}); err != nil {
		return nil, fmt.Errorf("%s: %w", c.marionette, err)
	}
	if failure.Error != "" {
		return nil, fmt.Errorf("%s: %s: %s", c.marionette, failure.Error, failure.Message)
	}
	return result.Value, nil
}

// startWebKit runs WebKitGTK's MiniBrowser on an X server of its own. It stays 1024 pixels wide, because with no
// window manager a resize never ends.
func startWebKit(t *testing.T) driver {
	free := must(net.Listen("tcp", "127.0.0.1:0"))
	address := free.Addr().(*net.TCPAddr)
	free.Close()
	launch(t, must(os.MkdirTemp(scratch, "webkit")),
		program(t, "xvfb-run"), "--auto-servernum", "--server-args=-screen 0 1600x1000x24", program(t, "dbus-run-session"), "--",
		program(t, "WebKitWebDriver"), "--host=127.0.0.1", fmt.Sprint("--port=", address.Port))
	server := "http://" + address.String()
	eventually(t, func() error {
		_, err := overHTTP("GET", server+"/status", nil)
		return err
	})
	browsers := must(filepath.Glob("/usr/lib/*/webkit2gtk-4.*/MiniBrowser"))
	created, err := overHTTP("POST", server+"/session", object{"capabilities": object{"alwaysMatch": object{
		"webkitgtk:browserOptions": object{"binary": program(t, append(browsers, "MiniBrowser")...), "args": []string{"--automation"}},
	}}})
	check(t, err)
	var session struct{ SessionID string }
	check(t, json.Unmarshal(created, &session))
	server += "/session/" + session.SessionID
	t.Cleanup(func() { _, _ = overHTTP("DELETE", server, nil) }) // what is left of it ends by a signal
	return func(c command, parameters object) (json.RawMessage, error) {
		return overHTTP(c.method, server+strings.Replace(c.route, "{id}", fmt.Sprint(parameters["id"]), 1), parameters)
	}
}

func overHTTP(method, address string, parameters object) (json.RawMessage, error) {
	var body []byte
	if method == "POST" {
		body = must(json.Marshal(parameters))
	}
	response, err := (&http.Client{Timeout: patience}).Do(must(http.NewRequest(method, address, bytes.NewReader(body))))
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	var result struct{ Value json.RawMessage }
	err = json.NewDecoder(response.Body).Decode(&result)
	if err == nil && response.StatusCode != http.StatusOK {
		err = fmt.Errorf("%s %s: %s", method, address, result.Value)
	}
	return result.Value, err
}
