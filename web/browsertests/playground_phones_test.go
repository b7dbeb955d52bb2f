//go:build browsers

package browsertests

import (
	"fmt"
	"testing"
)

func TestThePlaygroundOnEveryPhone(t *testing.T) {
	for _, w := range tourPhones {
		for _, theme := range []string{"light", "dark"} {
			t.Run(fmt.Sprint(w.width, "x", w.height, "-", theme), func(t *testing.T) { crowdThePlayground(t, w.width, w.height, theme) })
		}
	}
}
