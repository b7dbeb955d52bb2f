package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/kvreel/kvreel/internal/metrics"
)

func addMetricsFlag(cmd *cobra.Command) {
	cmd.Flags().String("metrics", "", "serve Prometheus metrics at this `address`: a PORT on loopback, or IP:PORT")
}

// serveMetrics adds the exporter to the job, if it was asked for. The saver must have been started. Call stop once
// the job has run.
func (c *recordCommand) serveMetrics(cmd *cobra.Command) (stop func(), err error) {
	flag := cmd.Flag("metrics")
	if !flag.Changed {
		return func() {}, nil
	}
	address, err := metrics.ParseAddress(flag.Value.String())
	if err != nil {
		return nil, usagef("--metrics: %w", err)
	}
	exporter, err := metrics.Listen(address, c.job.Log)
	if err != nil {
		return nil, fmt.Errorf("--metrics: %w; give a free port on one of this host's addresses", err)
	}
	exporter.Expected = len(c.job.Attach)
	if c.save.saver != nil {
		exporter.Saves = c.save.saver.Stats
	}
	c.job.Watchers, c.job.AlwaysOn = append(c.job.Watchers, exporter), true
	c.job.Log("metrics are at " + exporter.URL())
	return exporter.Close, nil
}
