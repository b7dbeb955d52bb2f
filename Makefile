# `make run` opens the viewer, `make build` writes bin/kvreel, and `make test` runs the tests.
.PHONY: build viewer run site test test-browsers test-race test-wasm test-vllm test-releases test-install lint apidiff bench dist clean

VERSION ?= $(shell git describe --tags --always --dirty)
PLATFORMS ?= linux/amd64 linux/arm64 darwin/amd64 darwin/arm64 windows/amd64
CONCURRENT_TESTS = Cores|Cancelled|SettleOneByOne|WhatGetsWorse|LiveFile|GrowingFile|Background|FullDisk
# `make test` leaves these to `make test-browsers`, to stay under five minutes.
LONG_BROWSER_TESTS = FirstPicture|Accessibility|TheWorkersProgram|AFleetLeads|AFleetsAdvice|ARunIsGiven|RoutingScene|WaysToOpen|FitsItsWindow|CuesAreSaved|AddressNamesWhatIsPlaying|SnapshotForm|EmbedInASandbox|AClickerPlays|PoolAtEverySize|FastDrag|AFolderOfSaves|BackAndForwardRetrace|OnTheSmallestPhone|StagesFrameFitsPhones|TimelineByTouch

build: viewer
	CGO_ENABLED=0 go build -trimpath -o bin/kvreel ./cmd/kvreel

viewer:
	go run ./cmd/buildviewer

run: build
	bin/kvreel view $(ARGS)

site: build
	bin/kvreel site -o public

# The browser tests are skipped where there is no Chromium, unless CI is set.
test: build
	go test -timeout 30m ./...
	go -C web/browsertests test -count=1 -timeout 30m -skip '$(LONG_BROWSER_TESTS)' ./...

# Firefox and WebKit; in Chromium, the tests that take long. A missing browser is skipped, unless CI is set.
test-browsers: build
	go -C web/browsertests test -tags browsers -count=1 -timeout 30m -run 'Firefox|WebKit|ReloadingGivesTheSameStep|PartialTable|GivenOffline|TheLiveView|ALightClip|OnEveryPhone|$(LONG_BROWSER_TESTS)' ./...

# The packages that share memory between goroutines. The race detector needs a C compiler; kvreel itself does not.
# The limits script caps memory below what the detector needs. The second line's packages mostly compute on one
# goroutine, which the detector slows tenfold, so only their tests of concurrent work run.
test-race:
	CGO_ENABLED=1 go test -race -timeout 30m -skip TestScripts/limits ./cmd/kvreel/... ./internal/eventqueue ./internal/metrics ./internal/relay ./internal/tally ./recorder/internal/capture ./recorder/output ./recorder/replay/... ./recorder/vllm/... ./web
	CGO_ENABLED=1 go test -race -timeout 30m -run '$(CONCURRENT_TESTS)' ./recorder/experiment ./recorder/internal/advice ./recorder/store

# A seed must give the same bytes under WebAssembly. Go's runner needs Node.js, and has room for few variables.
# awk fails unless tests ran and passed.
test-wasm:
	GOOS=js GOARCH=wasm go test -count=1 -exec "env -i 'PATH=$$PATH' '$$(go env GOROOT)/lib/wasm/go_js_wasm_exec'" \
		-run 'OnEveryMachine$$' ./recorder/sim | awk '{ print } /^ok .*s$$/ { passed = 1 } END { exit !passed }'

# Fails if an importable package would break a program written against the release.
apidiff:
	go -C .ci/apidiff test .
	go -C .ci/apidiff run .

# Most of the time goes to starting servers, each on one core, so two packages run at once.
test-vllm: build
	recorder/vllm/lab/install.sh
	go test -tags vllm -p 2 -count=1 -timeout 60m -run VLLM ./...
	go -C web/browsertests test -tags vllm -count=1 -run VLLM ./...

# test-vllm runs one release for each change of the scheduler's rules. This runs all of them, patch releases too.
test-releases:
	recorder/vllm/lab/install.sh
	go test -tags vllm -count=1 -timeout 120m -v -run VLLMReleases ./recorder/sim -releases all

# docs/internals/performance.md has the figures, and docs/reference/fleets.md those of RecordFleet. Run it on an idle machine; it takes about half an hour.
bench: build
	recorder/vllm/lab/install.sh 0.10.2 0.35.0 dynosim
	go test -tags vllm -run '^$$' -bench 'Simulate|CheckHour|ReportHour' -benchtime 5x -timeout 30m ./cmd/kvreel
	go test -run '^$$' -bench TenTimes -benchtime 3x -timeout 30m ./cmd/kvreel
	go test -tags vllm -run '^$$' -bench . -benchtime 1x -timeout 60m -p 1 ./internal/tally ./recorder/vllm ./recorder/replay ./recorder/analysis
	go -C web/browsertests test -run '^$$' -bench . -benchtime 3x -timeout 60m

test-install: dist
	bash .ci/test-install $(VERSION)

dist: viewer
	bash .ci/dist $(VERSION) $(PLATFORMS)

# .ci/setup installs these linters.
lint:
	golangci-lint run --build-tags vllm ./...
	GOOS=js GOARCH=wasm golangci-lint run ./app/... ./wasm/...
	cd web/browsertests && golangci-lint run --build-tags vllm,browsers ./...
	cd .ci/apidiff && golangci-lint run ./...
	ruff check .
	mypy
	actionlint

clean:
	rm -rf bin dist public
	find web/built -type f ! -name README -delete
