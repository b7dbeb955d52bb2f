name: CI
on:
  push:
    branches: [main]
  pull_request:
  workflow_call:
permissions:
  contents: read
jobs:
  test:
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0 # `make apidiff` verifies its baseline against the released commit
      - uses: actions/setup-go@v6
        with:
          go-version-file: go.mod
          cache-dependency-path: "**/go.sum"
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
          micromamba-binary-path: ${{ runner.temp }}/micromamba-bin/micromamba
      - run: PATH=$RUNNER_TEMP/micromamba-bin:$PATH bash .ci/run
