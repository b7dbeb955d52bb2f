package main

import (
	"fmt"
	"go/types"
	"os"
	"slices"
	"strings"

	"golang.org/x/tools/go/packages"
)

// platforms gives the GOARCH of each GOOS. The viewer's packages exist only under js.
var platforms = []struct{ goos, goarch string }{{"linux", "amd64"}, {"js", "wasm"}}

// load returns the packages that the patterns name in the module at dir, sorted by path.
// One that does not compile on the platform has Errors.
func load(dir, goos, goarch string, patterns ...string) ([]*packages.Package, error) {
	loaded, err := packages.Load(&packages.Config{
		Mode:       packages.NeedName | packages.NeedTypes | packages.NeedFiles,
		Dir:        dir,
		Env:        append(os.Environ(), "GOOS="+goos, "GOARCH="+goarch, "CGO_ENABLED=0"),
		BuildFlags: []string{"-tags=vllm", "-trimpath"}, // without -trimpath, each unpacked copy would miss the build cache
	}, patterns...)
	if err != nil {
		return nil, fmt.Errorf("loading for %s: %w", goos, err)
	}
	slices.SortFunc(loaded, func(a, b *packages.Package) int { return strings.Compare(a.PkgPath, b.PkgPath) })
	return loaded, nil
}

func isInternal(p *types.Package) bool { return strings.Contains(p.Path()+"/", "/internal/") }

func isImportable(p *packages.Package) bool {
	return p.Name != "main" && len(p.GoFiles) > 0 && !isInternal(p.Types)
}
