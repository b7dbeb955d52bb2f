version: "2"
linters:
  default: standard
  enable: [bodyclose, errorlint, gocritic, misspell, nilerr, revive, unconvert, unparam]
  settings:
    errcheck:
      # Printing to a terminal has no useful recovery; buffered writers report at Flush.
      exclude-functions: [fmt.Fprint, fmt.Fprintf, fmt.Fprintln]
  exclusions:
    presets: [std-error-handling]
formatters:
  enable: [gofmt]
