package panel

import "testing"

// Register adds a panel for the length of a test.
func Register(t *testing.T, s Spec) {
	register(s)
	t.Cleanup(func() { delete(registry, s.Name) })
}
