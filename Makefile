GO ?= go
# CI passes TESTFLAGS=-race.
TESTFLAGS ?=
# See docs/performance.md, or BENCHFLAGS=-help.
BENCHFLAGS ?=

.PHONY: build test lint load bench chaos soak dist

build:
	CGO_ENABLED=0 $(GO) build -o bin/runner ./runner

test:
	$(GO) test -timeout 30m $(TESTFLAGS) ./...

lint:
	golangci-lint run ./...
	cd bench && golangci-lint run ./...
	$(GO) vet ./...
	GOOS=wasip1 GOARCH=wasm $(GO) vet $$($(GO) list ./sdk/... ./examples/... | grep -v /sdk/client)

bench:
	@cd bench && $(GO) run . $(value BENCHFLAGS)

load:
	$(GO) test ./scheduler -run '^$$' -bench Load -benchtime 1x -timeout 30m

VERSION ?= $(shell sed -n 's/^\#\# //p' CHANGELOG.md | head -n 1)
# Those for which wazero has a compiler.
PLATFORMS ?= linux/amd64 linux/arm64 darwin/amd64 darwin/arm64 windows/amd64 windows/arm64
SHA256 ?= $(shell command -v sha256sum || echo shasum -a 256)

dist:
	rm -rf dist
	set -e; for platform in $(PLATFORMS); do \
		os=$${platform%/*}; arch=$${platform#*/}; name=runner_$(VERSION)_$${os}_$$arch; \
		CGO_ENABLED=0 GOOS=$$os GOARCH=$$arch $(GO) build -trimpath -ldflags '-s -w -X main.version=$(VERSION)' -o dist/$$name/ ./runner; \
		cp -R README.md CHANGELOG.md docs dist/$$name/; \
		tar -C dist -czf dist/$$name.tar.gz $$name; \
		rm -r dist/$$name; \
	done
	cd dist && $(SHA256) *.tar.gz > checksums.txt

# CI runs `make chaos JOBS=5000 ROUNDS=1`.
JOBS ?= 100000
ROUNDS ?= 3
SEED ?= 1
chaos:
	$(GO) test -count 1 -timeout 30m -v -run Chaos ./runner/internal/chaos -chaos.jobs $(JOBS) -chaos.rounds $(ROUNDS) -chaos.seed $(SEED)

SOAK ?= 10m
soak:
	$(GO) test -count 1 -timeout 0 -v -run Soak ./runner/internal/chaos -soak $(SOAK)
