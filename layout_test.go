package kvreel

import (
	"encoding/json"
	"io/fs"
	"os"
	"os/exec"
	"path"
	"slices"
	"strings"
	"testing"
)

const module = "github.com/kvreel/kvreel"

// layers orders the folders of recorder/. A package imports only from its own folder and those before it.
var layers = []string{"internal", "input", "output", "event", "internal/figure", "internal/sketch", "state", "internal/follow", "store", "workload", "internal/clients", "analysis", "internal/capture", "sim", "internal/budget", "internal/advice", "experiment", "vllm", "replay"}

type goPackage struct {
	ImportPath                   string
	Imports, GoFiles, EmbedFiles []string
}

// ownPackages runs `go list` and returns this module's packages, by folder.
func ownPackages(t *testing.T, env []string, args ...string) map[string]goPackage {
	t.Helper()
	cmd := exec.Command("go", append([]string{"list", "-json=ImportPath,Imports,GoFiles,EmbedFiles"}, args...)...)
	cmd.Env, cmd.Stderr = append(os.Environ(), env...), os.Stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatal(err)
	}
	packages := map[string]goPackage{}
	for decoder := json.NewDecoder(strings.NewReader(string(out))); decoder.More(); {
		var p goPackage
		if err := decoder.Decode(&p); err != nil {
			t.Fatal(err)
		}
		if folder, own := folderOf(p.ImportPath); own {
			packages[folder] = p
		}
	}
	if len(packages) < len(layers) {
		t.Fatalf("go list %v found only %d packages", args, len(packages))
	}
	return packages
}

func folderOf(importPath string) (folder string, own bool) {
	rest, own := strings.CutPrefix(importPath, module)
	return path.Clean("." + rest), own
}

func within(folder, parent string) bool { return strings.HasPrefix(folder+"/", parent+"/") }

func layerOf(folder string) int {
	switch folder { // cmd, web or app need these too, so they are outside recorder/
	case "internal/outfile", "internal/runfiles":
		folder = "recorder/store"
	case "internal/excerpt":
		folder = "recorder/analysis"
	case "internal/fleet", "internal/totals":
		folder = "recorder/event"
	case "internal/relay":
		folder = "recorder/internal"
	}
	for i, layer := range slices.Backward(layers) { // a folder of internal/ may have a later place of its own
		if within(folder, "recorder/"+layer) {
			return i
		}
	}
	return -1
}

func TestImportOrder(t *testing.T) {
	for folder, p := range ownPackages(t, nil, "./...") {
		if within(folder, "recorder") && layerOf(folder) < 0 {
			t.Errorf("%s has no place among the layers", folder)
		}
		for _, imported := range p.Imports {
			switch other, own := folderOf(imported); {
			case !own:
			case other == "recorder/output" && folder != "internal/outfile":
				t.Errorf("%s imports recorder/output: write files through internal/outfile, which compresses and guards them", folder)
			case other == "." && !within(folder, "cmd"):
				t.Errorf("%s imports the root package, which only cmd may", folder)
			case layerOf(folder) >= 0 && (layerOf(other) < 0 || layerOf(other) > layerOf(folder)):
				t.Errorf("%s imports %s, which does not come before it", folder, other)
			}
		}
	}
}

func TestWebAssemblyBuild(t *testing.T) {
	for folder, p := range ownPackages(t, []string{"GOOS=js", "GOARCH=wasm"}, "-deps", "./wasm/...") {
		if folder == "." || within(folder, "web") || within(folder, "recorder/vllm") || within(folder, "recorder/replay") {
			t.Errorf("the viewer links %s", folder)
		}
		for _, name := range slices.Concat(p.GoFiles, p.EmbedFiles) {
			if _, err := fs.Stat(ViewerSource, path.Join(folder, name)); err != nil {
				t.Errorf("the viewer needs %s/%s, which source.go does not embed", folder, name)
			}
		}
	}
}
