// Package kvreel embeds the viewer's source, so that a binary from a plain `go install` can compile its own viewer.
package kvreel

import "embed"

// ViewerSource holds all that the WebAssembly build reads, laid out as in the module.
//
//go:embed LICENSE go.mod go.sum wasm app internal/fleet internal/livestatus internal/outfile internal/relay internal/runfiles internal/totals
//go:embed recorder/analysis recorder/event recorder/experiment recorder/input recorder/output
//go:embed recorder/internal/advice recorder/internal/clients recorder/internal/digits recorder/internal/figure recorder/internal/follow
//go:embed recorder/internal/arch/*.go recorder/internal/budget recorder/internal/kvspec
//go:embed recorder/internal/release recorder/internal/room recorder/internal/safe recorder/internal/scan recorder/internal/sketch
//go:embed recorder/internal/traceid
//go:embed recorder/sim/*.go recorder/sim/internal recorder/sim/scene recorder/sim/sched recorder/sim/timing
//go:embed recorder/state recorder/store recorder/workload/*.go recorder/workload/py
var ViewerSource embed.FS
