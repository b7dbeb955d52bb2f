package words

import "testing"

func TestWording(t *testing.T) {
	for _, c := range [][2]string{
		{Count(0), "0"}, {Count(999), "999"}, {Count(1234567), "1,234,567"}, {Count(-123456), "-123,456"},
		{Plural(1, "block"), "1 block"}, {Plural(2000, "block"), "2,000 blocks"},
		{Number(0), "0"}, {Number(10), "10"}, {Number(99.96), "100"}, {Number(1.256), "1.26"}, {Number(0.0123), "0.0123"},
		{Duration(0.0418), "41.8 ms"}, {Duration(0.9996), "1.00 s"}, {Duration(4.9), "4.90 s"}, {Duration(1800), "1,800 s"},
		{Clock(221.24, 1), "03:41.2"}, {Clock(59.9996, 3), "01:00.000"}, {Clock(3725, 0), "1:02:05"}, {Clock(-0.5, 1), "-00:00.5"},
		{Percent(1, 3), "33.3%"}, {Percent(0, 5), "0.0%"}, {Percent(0, 0), "–"},
		{Bytes(38_000), "38 kB"}, {Bytes(44_100_000), "44.1 MB"},
		{Short("cmpl-0123456789abcdef-0", 10), "cmpl-0…f-0"}, {Short("日本語", 3), "日本語"}, {Short("abcdef", 2), ""},
	} {
		if c[0] != c[1] {
			t.Errorf("got %q, want %q", c[0], c[1])
		}
	}
}
