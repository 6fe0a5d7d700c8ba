GO ?= go
# CI passes TESTFLAGS=-race.
TESTFLAGS ?=

.PHONY: build test lint bench chaos soak dist

build:
	CGO_ENABLED=0 $(GO) build -o bin/runner ./runner

test:
	$(GO) test -timeout 30m $(TESTFLAGS) ./...

lint:
	golangci-lint run ./...
	cd bench && golangci-lint run ./...
	$(GO) vet ./...
	GOOS=wasip1 GOARCH=wasm $(GO) vet $$($(GO) list ./sdk/... ./examples/... | grep -v /sdk/client)
