package digits

import "testing"

func TestGroup(t *testing.T) {
	for text, want := range map[string]string{"0": "0", "999": "999", "-100": "-100", "-1000": "-1,000", "1234567": "1,234,567"} {
		if got := Group(text); got != want {
			t.Errorf("Group(%s) = %s", text, got)
		}
	}
}
