//go:build browsers

package browsertests

import "testing"

func TestALightClip(t *testing.T) { checkClip(t, "light") }
