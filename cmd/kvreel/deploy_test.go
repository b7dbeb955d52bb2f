//go:build unix

package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/kvreel/kvreel/internal/metrics"
)

const deployFolder = "../../deploy/"

// deployment is what the files of one way to deploy give to `kvreel tap`, to `kvreel record` and to the engine.
type deployment struct {
	tap, record []string // the arguments after "kvreel"
	engineEnv   []string // NAME=value
}

type podTemplate struct {
	Spec struct {
		InitContainers []podContainer `yaml:"initContainers"`
		Containers     []podContainer
	}
}

type podContainer struct {
	Args []string
	Env  []struct{ Name, Value string }
}

func (p podTemplate) deployment(t *testing.T) deployment {
	if len(p.Spec.InitContainers) != 2 || len(p.Spec.Containers) != 1 {
		t.Fatalf("want the tap's container, the recorder's and the engine's, got %+v", p.Spec)
	}
	d := deployment{tap: p.Spec.InitContainers[0].Args, record: p.Spec.InitContainers[1].Args}
	for _, variable := range p.Spec.Containers[0].Env {
		d.engineEnv = append(d.engineEnv, variable.Name+"="+variable.Value)
	}
	return d
}

func deployFile(t *testing.T, name string) string {
	text, err := os.ReadFile(deployFolder + name)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func deployYAML(t *testing.T, name string, into any) {
	if err := yaml.Unmarshal([]byte(deployFile(t, name)), into); err != nil {
		t.Fatalf("%s: %v", name, err)
	}
}

// wordsAfter returns the words of every line of text that begins with a match of prefix. A backslash continues a line.
func wordsAfter(t *testing.T, text, prefix string) (words []string) {
	for _, line := range regexp.MustCompile(`(?m)^`+prefix+`(.*)$`).FindAllStringSubmatch(strings.ReplaceAll(text, "\\\n", " "), -1) {
		words = append(words, strings.Fields(line[1])...)
	}
	if len(words) == 0 {
		t.Fatalf("no line begins with %s in:\n%s", prefix, text)
	}
	return words
}

// runUnder runs kvreel with every absolute path among its arguments moved under root. Its output has them moved back.
func runUnder(t *testing.T, root string, args ...string) (string, error) {
	cmd := exec.CommandContext(t.Context(), "kvreel")
	for _, arg := range args {
		cmd.Args = append(cmd.Args, regexp.MustCompile(`^(--[\w-]+=)?/`).ReplaceAllString(arg, "${1}"+root+"/"))
	}
	cmd.Dir, cmd.Env = root, []string{"GORACE=atexit_sleep_ms=0"}
	out, err := cmd.CombinedOutput()
	return strings.ReplaceAll(string(out), root, ""), err
}

// checkTap runs `kvreel tap`, and requires that it prints each of the engine's variables.
func checkTap(t *testing.T, args, engineEnv []string) {
	root, err := os.MkdirTemp("", "") // t.TempDir may be too long for a socket's path
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = os.RemoveAll(root) })
	out, err := runUnder(t, root, args...)
	if err != nil {
		t.Fatalf("kvreel %v: %v\n%s", args, err, out)
	}
	printed := wordsAfter(t, out, "export ")
	if len(engineEnv) < 2 || slices.ContainsFunc(engineEnv, func(given string) bool { return !slices.Contains(printed, given) }) {
		t.Errorf("the engine is given %q, but kvreel %v prints %q", engineEnv, args, printed)
	}
}

// checkRecord requires that `kvreel record` gets as far as waiting for the engine's tap. The two addresses may be
// in use on this host, so they are checked apart, and the run has its own.
func checkRecord(t *testing.T, d deployment) {
	record := newRecord()
	if err := record.ParseFlags(d.record[1:]); err != nil {
		t.Fatalf("kvreel %v: %v", d.record, err)
	}
	attach, _ := record.Flags().GetStringArray("attach")
	if len(attach) != 1 || !slices.Contains(d.engineEnv, "KVREEL_TAP="+attach[0]) {
		t.Fatalf("the recorder attaches to %q, but the engine has %q", attach, d.engineEnv)
	}
	if _, err := metrics.ParseAddress(record.Flag("metrics").Value.String()); err != nil {
		t.Errorf("--metrics: %v", err)
	}
	var args []string
	for _, arg := range d.record {
		args = append(args, strings.Replace(arg, attach[0], "absent.sock", 1))
	}
	out, _ := runUnder(t, t.TempDir(), append(args, "--metrics=127.0.0.1:0", "--duration=1ms")...)
	if !strings.Contains(out, "the tap never appeared") {
		t.Errorf("kvreel %v did not wait for a tap:\n%s", d.record, out)
	}
}

func TestDeployedCommandsRun(t *testing.T) {
	var sidecar struct {
		Spec struct{ Template podTemplate }
	}
	deployYAML(t, "kubernetes/sidecar.yaml", &sidecar)
	var cluster struct {
		Spec struct {
			Workers [1]struct{ Template podTemplate } `yaml:"workerGroupSpecs"`
		}
	}
	deployYAML(t, "ray/kuberay.yaml", &cluster)
	dropIn := deployFile(t, "systemd/vllm.service.d/kvreel.conf")

	for name, d := range map[string]deployment{
		"Kubernetes": sidecar.Spec.Template.deployment(t),
		"KubeRay":    cluster.Spec.Workers[0].Template.deployment(t),
		"systemd": {
			tap:       wordsAfter(t, dropIn, `ExecStartPre=\S*/kvreel `),
			record:    wordsAfter(t, deployFile(t, "systemd/kvreel.service"), `ExecStart=\S*/kvreel `),
			engineEnv: wordsAfter(t, dropIn, "Environment="),
		},
	} {
		t.Run(name, func(t *testing.T) {
			checkTap(t, d.tap, d.engineEnv)
			checkRecord(t, d)
		})
	}
}

func TestDeployedRayVariablesAreTheTaps(t *testing.T) {
	const command = "# Every node needs the plugin: kvreel "
	env := deployFile(t, "ray/tap.env")
	checkTap(t, wordsAfter(t, env, command), wordsAfter(t, env, "export "))

	serve := strings.ReplaceAll(deployFile(t, "ray/serve-llm.yaml"), ":${PYTHONPATH}", "")
	var variables []string
	for _, name := range []string{"PYTHONPATH", "KVREEL_TAP"} {
		variables = append(variables, name+"="+wordsAfter(t, serve, " +"+name+": ")[0])
	}
	checkTap(t, wordsAfter(t, serve, command), variables)
}

func TestDeployedUnitsVerify(t *testing.T) {
	if _, err := exec.LookPath("systemd-analyze"); err != nil {
		t.Skip("systemd-analyze is not installed")
	}
	program, err := exec.LookPath("kvreel")
	if err != nil {
		t.Fatal(err)
	}
	units := map[string]string{"vllm.service": fmt.Sprintf("[Service]\nExecStart=%s\n", program)} // stands for the user's own
	for _, name := range []string{"kvreel.service", "vllm.service.d/kvreel.conf"} {
		units[name] = strings.ReplaceAll(deployFile(t, "systemd/"+name), "/usr/local/bin/kvreel", program)
	}
	dir := t.TempDir()
	for name, text := range units {
		path := filepath.Join(dir, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(text), 0o644)); err != nil {
			t.Fatal(err)
		}
	}
	out, err := exec.CommandContext(t.Context(), "systemd-analyze", "verify", dir+"/kvreel.service", dir+"/vllm.service").CombinedOutput()
	// A misspelt setting is only a warning, which names its file. Warnings about the host's own units do not count.
	if err != nil || strings.Contains(string(out), dir) {
		t.Errorf("systemd-analyze verify: %v\n%s", err, out)
	}
}
