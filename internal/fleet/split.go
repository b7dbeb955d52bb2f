package fleet

import (
	"slices"
	"strings"

	"github.com/kvreel/kvreel/recorder/event"
)

// Split is what messages call the deployment that Splits recognises.
const Split = "running prefill and decode on separate engines"

// splitConnectors are those of vLLM's KV connectors, besides NIXL's, whose only work is to pass a request's KV from a
// prefill to a decode engine.
var splitConnectors = []string{"MooncakeConnector", "MoRIIOConnector", "P2pNcclConnector"}

// Splits reports whether an engine with that KV connector only prefills or only decodes, or did so for r, which may be
// nil. Other connectors can do the same, and then only the requests show it.
func Splits(connector string, r *event.Request) bool {
	return (r != nil && r.Half != nil) || strings.Contains(connector, "Nixl") || slices.Contains(splitConnectors, connector)
}
