package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/kvreel/kvreel"
	"github.com/kvreel/kvreel/internal/outfile"
	"github.com/kvreel/kvreel/internal/viewfiles"
	"github.com/kvreel/kvreel/recorder/store"
	"github.com/kvreel/kvreel/web"
)

func init() { commands = append(commands, newSite) }

func newSite() *cobra.Command {
	var disclosed disclosure
	export := web.Export{Watch: disclosed.watch}
	var out string
	var single, force bool
	cmd := &cobra.Command{
		Use:     "site [FILE|FOLDER...] -o DIR",
		GroupID: groupRead,
		Short:   "Export the viewer as a static site, or as one HTML file",
		Long: "Write the viewer and the recordings as static files, which work from any path of any web server, such as\n" +
			"GitHub Pages. A run's files, or its folder, open as a fleet.\n" +
			"With no file, write the public site: the tour, the playground and the gallery.",
		Example: "  kvreel site events.jsonl -o public\n  kvreel site talk.jsonl --single-file --view mode=stage -o talk.html",
		RunE: func(_ *cobra.Command, args []string) (err error) {
			if out == "-" && !single {
				return usagef("a site is a folder: name one with -o, or give --single-file")
			}
			if export.Paths, err = viewfiles.Gather(args); err != nil {
				return err
			}
			defer disclosed.advise()
			if single {
				return writeSingleFile(&export, out, force)
			} else if force {
				return usagef("--force goes with --single-file")
			}
			if export.Viewer, err = web.LoadSplitViewer(kvreel.ViewerSource, os.Stderr); err != nil {
				return err
			}
			kept, err := export.WriteSite(out)
			if kept {
				fmt.Fprintf(os.Stderr, "%s already has an events.jsonl. It was kept, and the site opens on it.\n", printable(out))
			}
			if err == nil {
				fmt.Fprintf(os.Stderr, "Wrote the site to %s.\n", printable(out))
			}
			return err
		},
	}
	cmd.Flags().StringVarP(&out, "output", "o", "", "the `folder` to write, or with --single-file the .html file")
	cmd.Flags().BoolVar(&single, "single-file", false, "write one HTML file that works from disk with no network")
	cmd.Flags().StringVar(&export.View, "view", "", "the viewer's URL `parameters` to start with, such as mode=stage&theme=light")
	cmd.Flags().BoolVar(&force, "force", false, "with --single-file, "+forceHelp)
	cobra.CheckErr(cmd.MarkFlagRequired("output"))
	return cmd
}

// disclosure says what an export shares.
type disclosure struct{ hasText bool }

// watch shows progress, and says what a file contains.
func (d *disclosure) watch(path string, r *store.Reader) func(store.Contents, error) {
	stop := showProgress("packing "+path, r.Progress)
	return func(contents store.Contents, err error) {
		stop()
		if printWarnings(r.Warnings); err != nil {
			return
		}
		fmt.Fprintf(os.Stderr, "%s contains %s.\n", printable(path), contents)
		d.hasText = d.hasText || contents.Prompts+contents.Outputs+contents.IDs > 0
	}
}

func (d *disclosure) advise() {
	if d.hasText {
		fmt.Fprintln(os.Stderr, "To leave out text and ids, run `kvreel convert --redact` first; --keep-cues keeps a talk.")
	}
}

func writeSingleFile(export *web.Export, path string, force bool) error {
	if info, err := os.Stat(path); (err == nil && info.IsDir()) || strings.HasSuffix(path, "/") {
		if err := os.MkdirAll(path, 0o777); err != nil {
			return err
		}
		path = filepath.Join(path, "index.html")
	}
	file, err := outfile.Create(path, outfile.Options{Inputs: export.Paths, Force: &force})
	if err != nil {
		return err
	}
	defer file.Abort()
	if export.Viewer, err = web.LoadSplitViewer(kvreel.ViewerSource, os.Stderr); err != nil {
		return err
	}
	if err := export.WriteSingleFile(file); err != nil {
		return err
	}
	if err := file.Commit(); err != nil {
		return err
	}
	fmt.Fprintf(os.Stderr, "Wrote %s.\n", printable(path))
	return nil
}
