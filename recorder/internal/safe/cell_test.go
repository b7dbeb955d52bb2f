package safe

import "testing"

func TestCell(t *testing.T) {
	for text, want := range map[string]string{
		"": "", "a=b": "a=b", "-1": "-1", "-1+2": "'-1+2", "\u2003=1": "'\u2003=1", "\u00a0@x": "'\u00a0@x",
		"\t=1": "\uFFFD=1", "\x1b[2J\u009b": "\uFFFD[2J\uFFFD", "a\u202eb": "a\uFFFDb",
	} {
		if got := Cell(text); got != want {
			t.Errorf("Cell(%q) = %q, want %q", text, got, want)
		}
	}
}
