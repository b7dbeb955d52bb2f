package metrics

import (
	"fmt"
	"net/netip"
	"strings"
)

// ParseAddress reads PORT, :PORT, localhost:PORT or IP:PORT. All but the last mean 127.0.0.1, so that other hosts
// can scrape only if the user has named an address for them.
func ParseAddress(given string) (netip.AddrPort, error) {
	full := given
	if host, port, hasHost := strings.Cut(given, ":"); !hasHost {
		full = "127.0.0.1:" + given
	} else if host == "" || host == "localhost" {
		full = "127.0.0.1:" + port
	}
	address, err := netip.ParseAddrPort(full)
	if err != nil {
		return address, fmt.Errorf("%.80q is no address: give a port up to 65535, such as 9570, or an IP address and a port, "+
			"such as 0.0.0.0:9570 or [::1]:9570", given)
	}
	return address, nil
}
