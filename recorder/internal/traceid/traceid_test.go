package traceid

import (
	"strings"
	"testing"
)

func TestReading(t *testing.T) {
	const id, span = "4bf92f3577b34da6a3ce929d0e0e4736", "-00f067aa0ba902b7"
	for _, c := range []struct {
		text         string
		header, user bool
	}{
		{"00-" + id + span + "-01", true, true},
		{" 00-" + id + span + "-00\t", true, true},
		{"01-" + id + span + "-01-more", true, true},
		{"00-" + strings.ToUpper(id) + span + "-01", false, true},
		{"Traceparent: 00-" + id + span + "-01", false, true},
		{id, false, true},
		{strings.ToUpper(id), false, true},
		{"00-" + id + span + "-01-more", false, false},
		{"ff-" + id + span + "-01", false, false},
		{"00-" + id + "-0000000000000000-01", false, false},
		{"00-" + strings.Repeat("0", 32) + span + "-01", false, false},
		{id[1:], false, false},
		{id[:9] + "g" + id[10:], false, false},
		{"", false, false},
	} {
		want := map[bool]string{true: id}
		if header, user := FromHeader(c.text), FromUser(c.text); header != want[c.header] || user != want[c.user] {
			t.Errorf("%q is %q as a header, and %q from a user", c.text, header, user)
		}
	}
}
