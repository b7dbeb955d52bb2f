// Ownsite writes a site into a folder, file by file, with only what release 3e210b0 offered.
package main

import (
	"bytes"
	"errors"
	"log"
	"os"
	"path/filepath"

	"github.com/kvreel/kvreel"
	"github.com/kvreel/kvreel/app/shell"
	"github.com/kvreel/kvreel/web"
)

func main() {
	viewer, err := web.LoadViewer(kvreel.ViewerSource, os.Stderr)
	var page bytes.Buffer
	err = errors.Join(err, shell.WritePage(&page, shell.Config{}))
	for name, data := range map[string][]byte{
		"index.html": page.Bytes(), shell.ScriptFile: []byte(viewer.Script), shell.StyleFile: []byte(viewer.Style), shell.WasmFile: viewer.Wasm,
	} {
		err = errors.Join(err, os.WriteFile(filepath.Join(os.Args[1], name), data, 0o666))
	}
	if err != nil {
		log.Fatal(err)
	}
}
