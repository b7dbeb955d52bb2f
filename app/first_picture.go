//go:build !js

// Package app is the viewer. Outside a browser, it only prepares what a site's page shows before the viewer has loaded.
package app

import (
	"github.com/kvreel/kvreel/app/internal/firstpicture"
	"github.com/kvreel/kvreel/app/shell"
)

// AddFirstPicture lets the page of a site that opens on the tour show a picture before the viewer has loaded, and play
// before its worker has. file is the site's shell.DefaultFile, and style its style sheet.
func AddFirstPicture(config *shell.Config, file []byte, style string) error {
	return firstpicture.Add(config, file, style)
}
