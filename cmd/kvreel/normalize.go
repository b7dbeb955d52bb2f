package main

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/kvreel/kvreel/recorder/workload/normalize"
)

func init() { commands = append(commands, newNormalize) }

func newNormalize() *cobra.Command {
	job := &normalize.Job{}
	cmd := &cobra.Command{
		Use:     "normalize --base-public-csv FILE --base-private-jsonl FILE --tp N --output-root DIR",
		GroupID: groupStudy,
		Short:   "Speed a trace up so that each of N GPUs gets the original load",
		Long: `Divide a trace's arrival times by the tensor-parallel size. The trace is a Frontier CSV and a private
JSON Lines twin that may hold prompts; the two must agree row for row, or nothing is written.

  DIR/public/frontier.csv           the new times, with full blocks only
  DIR/public/manifest.json          counts, rates and digests; also printed
  DIR/private/real_requests.jsonl   the new times, with every other field; for its owner's eyes only`,
		Example: "  kvreel normalize --base-public-csv base.csv --base-private-jsonl base.jsonl --tp 4 --output-root tp4",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := job.Validate(); err != nil {
				return usageError{err}
			}
			stop := showProgress("normalizing", job.Progress)
			manifest, err := job.Run()
			if stop(); err != nil {
				return err
			}
			_, err = fmt.Fprintf(cmd.OutOrStdout(), "%s\n", manifest)
			return err
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&job.PublicCSV, "base-public-csv", "", "the Frontier CSV `file`")
	flags.StringVar(&job.PrivateJSONL, "base-private-jsonl", "", "its private twin, a JSON Lines `file`")
	flags.IntVar(&job.TP, "tp", 0, "tensor-parallel size: the `N` to divide times by")
	flags.StringVar(&job.OutputRoot, "output-root", "", "`folder` to write public/ and private/ in")
	flags.Float64Var(&job.WindowSeconds, "base-window-seconds", 600, "`seconds` that the base trace covers, for the manifest's rates")
	flags.IntVar(&job.BlockSize, "runtime-block-size", 16, "`tokens` that one block id stands for")
	cobra.CheckErr(errors.Join(cmd.MarkFlagRequired("base-public-csv"), cmd.MarkFlagRequired("base-private-jsonl"),
		cmd.MarkFlagRequired("tp"), cmd.MarkFlagRequired("output-root")))
	return cmd
}
