package analysis

import (
	"bytes"
	"regexp"
	"strconv"
	"testing"

	"pgregory.net/rapid"

	"github.com/kvreel/kvreel/recorder/input"
	"github.com/kvreel/kvreel/recorder/store"
)

// A file may say anything that State.Apply accepts, and then the answers may be nonsense. They must still come.
func TestDamagedRecordingsDoNotPanic(t *testing.T) {
	number := regexp.MustCompile(`\d+(\.\d+)?`)
	rapid.Check(t, func(t *rapid.T) {
		file, _ := drawRecording(t)
		switch reader := file.open(t); rapid.IntRange(0, 4).Draw(t, "form") {
		case 0:
			file = record(t, reader.Header, store.Options{Snapshots: true}, reader.Each)
		case 1:
			file = withGap(t, file, 0.02, 0.05)
		case 2:
			source := rapid.SampledFrom([]string{"observed", "imported"}).Draw(t, "source")
			file = bytes.Replace(file, []byte(`"source":"simulated"`), []byte(`"source":"`+source+`"`), 1)
		case 3: // the first tap's, whose pauses, stop strings and causes the analysis works out
			file = bytes.Replace(file, []byte(`"source":"simulated"`), []byte(`"source":"recorded"`), 1)
			file = bytes.ReplaceAll(file, []byte(`"reason":"length"`), []byte(`"reason":"stop","tokens":3`))
		}
		lines := bytes.SplitAfter(file, []byte("\n"))
		for range rapid.IntRange(1, 6).Draw(t, "faults") {
			i := rapid.IntRange(0, len(lines)-1).Draw(t, "line")
			places := number.FindAllIndex(lines[i], -1)
			if rapid.Bool().Draw(t, "replace line") || len(places) == 0 {
				lines[i] = lines[rapid.IntRange(1, len(lines)-1).Draw(t, "with")]
				continue
			}
			at := rapid.SampledFrom(places).Draw(t, "number")
			value := rapid.SampledFrom([]int{0, 1, 2, 3, 7, -1, 1000, 1 << 40}).Draw(t, "value")
			lines[i] = bytes.Join([][]byte{lines[i][:at[0]], lines[i][at[1]:]}, []byte(strconv.Itoa(value)))
		}
		f, err := input.NewReader("damaged", bytes.NewReader(bytes.Join(lines, nil)))
		must(t, err)
		reader, err := store.NewReader(f)
		if err != nil {
			return
		}
		a, err := New(reader.Header)
		must(t, err)
		_ = reader.Each(a.Apply) // the viewer shows what came before an error
		for _, row := range a.Requests(TableQuery{}).Rows {
			checkJSON(t, a.Request(row.Req))
		}
		checkJSON(t, a.Lanes(LaneQuery{Width: 9}))
		queryAll(t, a)
	})
}
