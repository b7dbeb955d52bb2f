package tap

import (
	"strings"
	"testing"
)

func TestBriefFormsOfEveryRevisionGiveTheSameEvents(t *testing.T) {
	// A request gets two blocks and hashes one, generates two tokens, drops a block, and has its table moved along.
	lines := func(forms ...string) string {
		messages := strings.NewReplacer(forms...).Replace(`{"kind":"request","counts":[3,0,1],"request":{"id":"r","prompt_len":3}}
{"kind":"schedule","step":1,"counts":[1,1,0],GRANTS,"ops":[{"op":"admit","id":"r"},ALLOC,{"op":"alloc","id":"r","blocks":[2]},HASH]}
{"kind":"complete","step":1,"counts":[2,1,0],OUTPUTS,"ops":[RELEASE,TABLE]}
`)
		events, asked := follow(t, 100, emptyPool+strings.ReplaceAll(messages, "#", hashOf(7)))
		if got := types(events); got != "keyframe request schedule complete" || asked != "" {
			t.Fatalf("got %s, and the recorder asked %q, for\n%s", got, asked, messages)
		}
		var text []byte
		for _, e := range events {
			e.Time = 0
			text, _ = e.AppendLine(text) // follow has checked that it can
		}
		return string(text)
	}
	plain := []string{
		"GRANTS", `"counts_by_id":{"r":3}`, "OUTPUTS", `"counts_by_id":{"r":2}`,
		"ALLOC", `{"op":"alloc","id":"r","blocks":[1]}`, "HASH", `{"op":"hash","id":"r","blocks":[1],"hashes":[#]}`,
		"RELEASE", `{"op":"release","id":"r","blocks":[1],"front":[1]}`, "TABLE", `{"op":"tables","id":"r","tables":[[0,0,2]]}`,
	}
	want := lines(plain...)
	for name, forms := range map[string][]string{
		"before revision 6": {"ALLOC", `["r",1]`, "HASH", `["r",0,#]`},
		"from revision 6": {
			"GRANTS", `"grants":[3]`, "OUTPUTS", `"outputs":{"r":2}`,
			"ALLOC", `[0,"r",0,1]`, "HASH", `[1,"r",0,1,0,#]`, "RELEASE", `[2,"r",0,1,0,1]`, "TABLE", `[3,"r",0,2,[2]]`,
		},
	} {
		if got := lines(append(forms, plain...)...); got != want {
			t.Errorf("%s:\n%s\nwant:\n%s", name, got, want)
		}
	}
}
