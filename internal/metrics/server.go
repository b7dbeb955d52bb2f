package metrics

import (
	"context"
	"errors"
	"net"
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"golang.org/x/net/netutil"
)

const (
	maxScrapes = 4 // at once; a further one gets status 503
	// maxConnections keeps clients from using up the file descriptors that the recording needs. Further ones wait.
	maxConnections = 32
	// clientTimeout is how long a client has to send its request, and again to read the reply.
	clientTimeout  = 10 * time.Second
	maxHeaderBytes = 16 << 10
)

// serve answers scrapes until ctx is done, and then closes the listener and every connection. The figures are gathered
// before the first byte of a reply is written, so a client that stalls holds none of their locks.
func serve(ctx context.Context, listener net.Listener, figures prometheus.Gatherer) error {
	routes := http.NewServeMux()
	routes.Handle("GET /metrics", promhttp.HandlerFor(figures, promhttp.HandlerOpts{MaxRequestsInFlight: maxScrapes}))
	server := &http.Server{Handler: routes, ReadTimeout: clientTimeout, WriteTimeout: clientTimeout, MaxHeaderBytes: maxHeaderBytes}
	server.DisableGeneralOptionsHandler = true
	server.SetKeepAlivesEnabled(false) // an idle connection would count against maxConnections
	defer context.AfterFunc(ctx, func() { _ = server.Close() })()
	err := server.Serve(netutil.LimitListener(listener, maxConnections))
	if errors.Is(err, http.ErrServerClosed) {
		return nil
	}
	return err
}
