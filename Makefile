VERSION ?= 0.3.0
PROVIDER := bin/terraform-provider-fleetpool

# Each is a conda-forge package and version, installed under .tools/.
TEST_TOOLS := terraform-0.12.31 terraform-0.13.7 terraform-1.15.5 opentofu-1.11.5 \
	moto-5.1.22 kubernetes-server-1.34.3 etcd-3.4.16 actionlint-1.7.12 prometheus-2.34.0
PEER := terraform-provider-aws-6.46.0
KUBECTL := kubernetes-client-1.34.3
LINTER := golangci-lint-2.12.2

GO_TOOL := go tool -modfile=tools/go.mod
ON_BUILT = FLEETPOOL_PROVIDER_BINARY="$(CURDIR)/$(PROVIDER)" FLEETPOOL_TERRAFORM="$$(scripts/terraform-path)"
# Tests mostly wait for a CLI or a poll, so more run at once than there are cores.
TEST = $(ON_BUILT) $(GO_TOOL) gotestsum --format pkgname -- -count=1 -parallel=6 -timeout=30m -vet=off -ldflags='-s -w'

# None of these imports the EC2 SDK, which takes minutes to compile for the race detector.
# The searches in rollout/roll and rollout/rotation take as long under it, and start no goroutine.
CORE := client clusters/pf9 core core/attr core/lifecycle core/sdkfix core/tfvalue deadline health nodes report/... \
	rollout rollout/drain rollout/forecast rollout/gate rollout/group rollout/schedule rollout/swap

PLUGINS := $(HOME)/.terraform.d/plugins
BINDIR ?= $(HOME)/.local/bin

export VERSION
export CHECKPOINT_DISABLE := 1
# Everything builds as a release does, so the EC2 SDK is compiled only once.
export CGO_ENABLED := 0
export GOFLAGS := $(shell go env GOFLAGS) -trimpath

.PHONY: build install uninstall dist install-check demo check race test test-full testacc soak placement fuzz bench lint docs docs-check tools clean help

build: ## Build the provider and the simulator into bin/
	go build -ldflags '-s -w -X main.version=$(VERSION)' -o bin/ . ./cmd/fleetpool-sim

install: build ## Install the provider for every CLI, and its command and the simulator in BINDIR
	scripts/lay-out-plugin "$(PLUGINS)"
	mkdir -p "$(BINDIR)"
	install $(PROVIDER) bin/fleetpool-sim "$(BINDIR)"

uninstall: ## Remove what install put in place
	rm -rf "$(PLUGINS)/terraform.local/fleetpool"
	rm -f "$(PLUGINS)"/terraform-provider-fleetpool_v* "$(BINDIR)/terraform-provider-fleetpool" "$(BINDIR)/fleetpool-sim"

dist: ## Build the release archives into dist/ (GPG_FINGERPRINT signs them)
	scripts/build-dist

install-check: tools ## Install from this machine's zip and from git, and use each
	scripts/build-dist host
	scripts/check-install

demo: build ## Run a real Terraform against the simulator (ONLY=name picks one part)
	scripts/run-demo $(ONLY)

check: ## Run the tests that start no other program
	$(GO_TOOL) gotestsum --format pkgname -- -short -parallel=16 -vet=off -ldflags='-s -w' ./...

race: ## Run the core's tests under the race detector
	CGO_ENABLED=1 $(GO_TOOL) gotestsum --format pkgname --hide-summary=skipped -- -race -short -count=1 -vet=off $(addprefix ./internal/,$(CORE))

test: build tools ## Run the tests (PKG=./internal/... and RUN=TestName narrow them)
	$(TEST) -run='$(RUN)' $(or $(PKG),./...)

# Terraform hides the provider's output, so the detector reports to files.
# It slows the provider so much that tests of timeouts fail if as many run at once as in `make test`.
test-full: PROVIDER := bin/race/terraform-provider-fleetpool
test-full: build tools ## Run the tests, the slow ones too, with them and the provider under the race detector
	@scripts/install-tools $(PEER)
	rm -f bin/race/report.*
	CGO_ENABLED=1 go build -race -ldflags '-s -w -X main.version=$(VERSION)' -o $(PROVIDER) .
	CGO_ENABLED=1 FLEETPOOL_FULL=1 GORACE="log_path=$(CURDIR)/bin/race/report atexit_sleep_ms=0" $(TEST) -race -p=1 -parallel=3 -timeout=2h -run='$(RUN)' $(or $(PKG),./...); \
		status=$$?; ! grep -sh '' bin/race/report.* && exit $$status

testacc: build ## Create, resize, import and destroy one object on your account (FLEETPOOL_TESTACC=system)
	$(ON_BUILT) go test -tags=live -count=1 -v -timeout=0 ./internal/testing/live

soak: build tools ## Run seeded random sequences under faults and kills (FLEETPOOL_SOAK_COUNT, FLEETPOOL_SOAK_SEED)
	$(ON_BUILT) FLEETPOOL_SOAK_COUNT="$${FLEETPOOL_SOAK_COUNT:-300}" go test -count=1 -v -parallel=10 -timeout=0 -ldflags='-s -w' -run=TestSoak ./internal/testing/soak

placement: tools ## Compare placement with kube-scheduler on random clusters (FLEETPOOL_PLACEMENT_COUNT, FLEETPOOL_PLACEMENT_SEED)
	FLEETPOOL_PLACEMENT_COUNT="$${FLEETPOOL_PLACEMENT_COUNT:-500}" go test -count=1 -v -timeout=0 -ldflags='-s -w' ./internal/testing/scheduling

fuzz: ## Fuzz each parser (FUZZTIME, 3m by default)
	scripts/run-fuzz $(or $(FUZZTIME),3m)

bench: build tools ## Measure the speed targets (RUN=Name picks one, CHART=FILE.svg draws them, FLEETPOOL_BENCH_REPEAT=1 repeats the long ones)
	@scripts/install-tools $(PEER) $(KUBECTL)
	CHART="$(abspath $(CHART))" $(ON_BUILT) go test -run='^$$' -bench='$(or $(RUN),.)' -benchtime=1x -timeout=2h ./internal/testing/bench

# A cache that checkouts share names another checkout's files, and their nolint lines are then missed.
lint: export GOLANGCI_LINT_CACHE := $(CURDIR)/.tools/lint-cache
lint: ## Run go vet and golangci-lint
	go vet -tags=live ./...
	@scripts/install-tools $(LINTER)
	PATH="$(CURDIR)/.tools/$(LINTER)/bin:$$PATH" golangci-lint run ./...

docs: build ## Regenerate the reference pages
	scripts/reference-docs write

docs-check: build ## Fail if the reference pages are stale
	scripts/reference-docs check

tools: ## Install the programs that the tests run
	@scripts/install-tools $(TEST_TOOLS)

clean: ## Remove what was built
	rm -rf bin dist

help: ## List the targets
	@awk -F':.*## ' '/^[a-z-]+:.*## / { printf "  %-14s %s\n", $$1, $$2 }' Makefile
