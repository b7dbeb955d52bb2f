package input

import (
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"
)

// readTable returns "time:tokens" for each row of a table with those two columns, and the first error.
func readTable(text string) (string, error) {
	f, err := NewReader("t", strings.NewReader(text))
	if err != nil {
		return "", err
	}
	table, err := f.Table(func(r Row) bool { return r.Has("time") && r.Has("in_tokens") })
	if err != nil {
		return "", err
	}
	table.Learn([]string{"time"}, []string{"in_tokens"})
	var rows []string
	for {
		row, err := table.Next()
		if errors.Is(err, io.EOF) {
			return strings.Join(rows, " "), nil
		} else if err != nil {
			return "", err
		}
		cell, seconds := row.Get("time"), Cell.Float
		if cell.IsDate() {
			seconds = Cell.Seconds
		}
		at, err1 := seconds(cell)
		tokens, err2 := row.Get("in_tokens").Int()
		if err := errors.Join(err1, err2); err != nil {
			return "", err
		}
		rows = append(rows, fmt.Sprintf("%v:%d", at, tokens))
	}
}

var sameTable = map[string]string{
	"clean":           "time,in_tokens\n0.5,12\n1.25,1200\n",
	"Windows":         "\xef\xbb\xbftime,in_tokens\r\n0.5,12\r\n\r\n1.25,1200",
	"Macintosh":       "time,in_tokens\r0.5,12\r1.25,1200\r",
	"columns":         "In Tokens,notes,TIME\n12,\"two\nlines, \"\"quoted\"\"\",0.5\n1200,,1.25\n",
	"pandas":          ",time,in_tokens\n0,0.5,12.0\n1,1.25,1.2e3\n",
	"semicolons":      "sep=;\ntime;in_tokens\n0,5;12\n1,25;1.200\n",
	"thousands":       "time,in_tokens\n0.5,12\n1.25,\"1,200\"\n",
	"exponents":       "time,in_tokens\n5.00E-01,1.20E+01\n1.25E+00,１２００\n",
	"tabs":            "time\tin_tokens\n0.5\t12\n1.25\t1 200\n",
	"title":           "Export, May\n,,\n# note\ntime,in_tokens,,\n0.5,12,,\n,,,\n1.25,1200,,\n",
	"PowerShell":      "#TYPE System.Object\n\"time\",\"in_tokens\"\n\"0.5\",\"12\"\n\"1.25\",\"1200\"\n",
	"joined with cat": "time,in_tokens\n0.5,12\n\xef\xbb\xbftime,in_tokens\n1.25,1200\n",
	"aligned":         "time   in_tokens\n0.5    12\n1.25   1200\n",
	"JSON Lines":      "{\"time\":0.5,\"in_tokens\":12}\n{\"in_tokens\":\"1200\",\"time\":1.25,\"x\":NaN}\n",
	"jq":              "[\n  {\n    \"Time\": 0.5,\n    \"inTokens\": 12.0\n  },\n  {\"time\": 1.25, \"in_tokens\": 1200, \"o\": {\"time\": [\"}\"]}}\n]\n",
}

func TestTablesHoweverSaved(t *testing.T) {
	for name, text := range sameTable {
		if got, err := readTable(text); err != nil || got != "0.5:12 1.25:1200" {
			t.Errorf("%s: got %q, %v", name, got, err)
		}
	}
}

func TestCountsShowWhatPartsThousands(t *testing.T) {
	for _, text := range []string{"time;in_tokens\n1.001.012;1.087\n1.028;5\n", "time;in_tokens\n1,001,012;1,087\n1,028;5\n", "time;in_tokens\n1 001 012;1087\n1028;5\n"} {
		if got, err := readTable(text); err != nil || got != "1.001012e+06:1087 1028:5" {
			t.Errorf("%q: got %q, %v", text, got, err)
		}
	}
	if got, err := readTable("time;in_tokens\n5;1.087\n1.028;5\n"); err != nil || got != "5:1087 1028:5" {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestDateSpellings(t *testing.T) {
	for _, pair := range [][2]string{
		{"2023-11-16 18:00:00.5", "2023-11-17 00:00:01"},
		{"2023-11-16T18:00:00.500Z", "2023-11-17T01:00:01+01:00"},
		{"2023/11/16 18:00:00.5", "20231117T000001"},
		{"16.11.2023 18:00:00,5", "17.11.2023 0:00:01"},
		{"11/16/2023 6:00:00.5 PM", "11/17/2023 12:00:01 AM"},
		{"16/11/23 18:00:00.5", "17/11/23 00:00:01"},
		{"Nov 16, 2023 18:00:00.5", "Fri, 17 Nov 2023 00:00:01 GMT"},
	} {
		if got, err := readTable(fmt.Sprintf("time;in_tokens\n%s;1\n%s;2\n", pair[0], pair[1])); err != nil || got != "64800.5:1 86401:2" {
			t.Errorf("%q: got %q, %v", pair, got, err)
		}
	}
	// A later date settles which way an earlier one reads.
	if got, err := readTable("time,in_tokens\n01/02/2024,1\n02/02/2024,2\n13/02/2024,3\n"); err != nil || got != "0:1 86400:2 1.0368e+06:3" {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestTableFaults(t *testing.T) {
	for text, want := range map[string]string{
		"time,in_tokens\n01/02/2024,1\n01/03/2024,1\n":       "the day or the month",
		"time,in_tokens\n15:46.7,1\n":                        "a spreadsheet dropped its date",
		"time;in_tokens\n1;2.000\n":                          "ambiguous",
		"time;in_tokens\n5;1\n1.028;2\n":                     "ambiguous",
		"{\n\"time\": 1,\n\"in_tokens\": 2,,\n}":             "t:3: malformed",
		"time,in_tokens,Time\n1,2,3\n":                       "t:1: two columns are named",
		"time,in_tokens\n1,\"2\n3,4\n":                       "t:2: a quoted cell is never closed",
		"time,in_tokens\n1,2\n1,5,2\n":                       "t:3: malformed record: 3 cells under 2",
		"time,in_tokens\n1e999,1\n":                          "out of range",
		"time,in_tokens\n1,0x10\n":                           "not a number",
		"time,in_tokens\n1,1e17\n":                           "too large",
		"time,in_tokens\n1,\n":                               "in_tokens is missing",
		"a,b\n1,2\n":                                         "no known columns",
		"[]":                                                 "no rows",
		"time,in_tokens\n" + strings.Repeat(",", maxColumns): "t:2: over the limit",
	} {
		if got, err := readTable(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.50q: got %q, %v; want %q", text, got, err, want)
		}
	}
}

func FuzzTable(f *testing.F) {
	for _, text := range sameTable {
		f.Add(text)
	}
	f.Add("time,in_tokens\nThu Nov 16 6:00:00 PM UTC 2023,1\n01/02/24 1:02+01,'1_000\n")
	f.Fuzz(func(t *testing.T, text string) {
		if rows, err := readTable(text); err == nil && (strings.Contains(rows, "NaN") || strings.Contains(rows, "Inf")) {
			t.Errorf("read %s", rows)
		}
	})
}

func TestItemsAsNumPyPrintsThem(t *testing.T) {
	var got []string
	for item := range (Cell{text: "[np.int64(7), np.int64(8)]"}).Items() {
		got = append(got, item.Text())
	}
	if strings.Join(got, " ") != "7 8" {
		t.Errorf("got %q", got)
	}
}
