package store

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

func TestARememberedQueueEqualsAFreshOne(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	entry := func() string {
		return fmt.Sprintf(`{"request_id":"r%d","status":"waiting","prompt_len":%d,"block_table":[%d]}`, random.IntN(200), random.IntN(3), random.IntN(3))
	}
	var queue []string
	var kept snapshotLine
	var buffer []byte // reused, as a reader's is
	outcome := func(l *snapshotLine) string {
		column, _, _ := strings.Cut(fmt.Sprint(l.parse(buffer)), ",") // the key that follows is the latest that was read
		return fmt.Sprint(column, l.waiting)
	}
	for range 2000 {
		at := random.IntN(len(queue) + 1)
		queue = slices.Replace(queue, at, min(at+random.IntN(3), len(queue)), []string{entry(), entry(), "null"}[:random.IntN(4)]...)
		queue = queue[max(0, len(queue)-100):]
		buffer = append(buffer[:0], `{"type":"snapshot","payload":{"waiting":[`+strings.Join(queue, ",")+`]}}`...)
		if random.IntN(10) == 0 {
			buffer[random.IntN(len(buffer))] = '?'
		}
		var fresh snapshotLine
		if got, want := outcome(&kept), outcome(&fresh); got != want {
			t.Fatalf("%s gives\n%s and not\n%s", buffer, got, want)
		}
	}
}
