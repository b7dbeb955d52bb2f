package event

import (
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"
)

// sameAsAnyLine fails unless Decode, with its way for usual lines, gives the same event or error as the general one.
func sameAsAnyLine(t *testing.T, d *Decoder, line []byte) {
	t.Helper()
	got, gotErr := d.Decode(line)
	want, wantErr := new(Decoder).anyLine(line)
	if fmt.Sprint(gotErr) != fmt.Sprint(wantErr) || !reflect.DeepEqual(got, want) {
		t.Fatalf("%s\ngives %+v, %v\nand not %+v, %v", line, got, gotErr, want, wantErr)
	}
}

func TestUsualLinesEqualAnyLine(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 6))
	var d Decoder
	for i := range 1000 {
		e := &Event{Step: random.IntN(1 << random.IntN(30)), Payload: []Payload{new(Schedule), new(Complete)}[i%2]}
		fill(reflect.ValueOf(&e.Time).Elem(), random)
		if i%3 == 0 {
			fill(reflect.ValueOf(e.Payload).Elem(), random)
		}
		if p, ok := e.Payload.(*Schedule); ok && i%4 == 0 {
			n := func() int { return random.IntN(1 << random.IntN(24)) }
			p.Ops = append(p.Ops, Op{Kind: OpAlloc, Req: n(), Blocks: Blocks{int32(n())}}, Op{Kind: OpHash, Req: n(), At: n(), IDs: IDs{}.Append(int64(8 * n()))})
		}
		line, err := e.AppendLine(nil)
		if err != nil {
			t.Fatal(err)
		}
		if d.reset(line); !d.usualLine() {
			t.Fatalf("%sis not read as a usual line", line)
		}
		sameAsAnyLine(t, &d, line)
		for range 20 { // a byte is added, changed or lost
			const marks = `{}[],:" 09-.e`
			at, mark := random.IntN(len(line)), random.IntN(len(marks))
			sameAsAnyLine(t, &d, slices.Concat(line[:at], []byte(marks[mark:mark+random.IntN(2)]), line[at+random.IntN(2):]))
		}
	}
}
