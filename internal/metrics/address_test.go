package metrics

import (
	"strings"
	"testing"
)

func TestAnAddressIsLoopbackUnlessAnotherIsGiven(t *testing.T) {
	for given, want := range map[string]string{
		"9570": "127.0.0.1:9570", ":9570": "127.0.0.1:9570", "localhost:9570": "127.0.0.1:9570", "0": "127.0.0.1:0",
		"127.0.0.1:65535": "127.0.0.1:65535", "[::1]:9570": "[::1]:9570", "0.0.0.0:9570": "0.0.0.0:9570", "[::]:9570": "[::]:9570",
	} {
		if got, err := ParseAddress(given); err != nil || got.String() != want {
			t.Errorf("%q is %v, %v; want %s", given, got, err, want)
		}
	}
	for _, given := range []string{
		"", ":", "65536", "-1", "http", "127.0.0.1", "localhost", "::1", "::9570", "::1:9570", "myhost:9570", " 9570",
		"http://127.0.0.1:9570", "127.0.0.1:9570/metrics", strings.Repeat("9", 1e6),
	} {
		if got, err := ParseAddress(given); err == nil || !strings.Contains(err.Error(), "such as 9570") || len(err.Error()) > 300 {
			t.Errorf("%.20q is %v, %.300v", given, got, err)
		}
	}
}
