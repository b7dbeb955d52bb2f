// Buildviewer compiles the viewer into web/built, where the next build of kvreel embeds it. The Makefile runs it.
package main

import (
	"log"
	"os"

	"github.com/kvreel/kvreel"
	"github.com/kvreel/kvreel/web"
)

func main() {
	if err := web.BuildViewer(kvreel.ViewerSource, "web/built", os.Stderr); err != nil {
		log.Fatal(err)
	}
}
