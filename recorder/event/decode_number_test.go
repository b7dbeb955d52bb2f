package event

import "testing"

// pandas writes a column of integers with a gap in it as floats.
func TestWholeNumbersMayHaveAPoint(t *testing.T) {
	var d Decoder
	e, err := d.Decode([]byte(`{"type":"client","step":1.0,"timestamp":2.0,"payload":{"id":"\"1.0,","sent":1.05,"prompt_len":120.00 ,"generated":3.0}}`))
	if err != nil {
		t.Fatal(err)
	}
	if c := e.Payload.(*Client); c.ID != `"1.0,` || c.Sent != 1.05 || c.PromptLen != 120 || c.Generated != 3 {
		t.Errorf("got %+v", c)
	}
	if _, err := d.Decode([]byte(`{"type":"client","step":1,"timestamp":2,"payload":{"generated":3.01}}`)); err == nil {
		t.Error("3.01 was taken for a count")
	}
}
