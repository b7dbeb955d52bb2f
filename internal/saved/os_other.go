//go:build !unix

package saved

import "os"

// There is no rolling window here, and so nothing is ever saved.

var saveSignals []os.Signal

func lockShared(*os.File) {}

func lockAlone(*os.File) bool { return false }
