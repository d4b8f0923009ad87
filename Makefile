export CGO_ENABLED := 0
export CHECKPOINT_DISABLE := 1
export PATH := $(CURDIR)/.tools/bin:$(PATH)

# Tests and linters share one build, which compiles a quarter faster without inlining and debug data.
test test-all test-providers record-providers lint soak: export GOFLAGS := $(shell go env GOFLAGS) -tags=nomsgpack -trimpath '-gcflags=all=-l -dwarf=false'
test test-all test-providers record-providers lint soak: export GOGC := 300

.PHONY: sim test-all test-providers record-providers bench-agents bench-load bench-roots dist check-deploy soak bench bench-review generate build test lint demo tools clean

## build: the static binary, at bin/planwarden. The tag leaves out gin's MessagePack codec, which is unused.
build:
	go build -trimpath -tags nomsgpack -o bin/planwarden ./cmd/planwarden

## test: the tests, against real OpenTofu, Terraform, Redis and Gitea. A story that suits every forge runs on one.
# Tests build and run the binary, so the test cache would miss a change to its code. -count 1 turns the cache off.
test: tools
	PLANWARDEN_REQUIRE_TOOLS=1 go test -vet=off -count 1 -short -timeout 20m ./...

## test-all: the same on every forge, with the costly tests that make test skips
test-all: tools
	PLANWARDEN_REQUIRE_TOOLS=1 go test -vet=off -count 1 -timeout 40m ./...

## test-providers: the real bpg and Telmate providers against the fake Proxmox. `tofu init` installs them,
## from the registry or from the mirror that your CLI configuration names.
test-providers record-providers: export PLANWARDEN_TEST_PROVIDERS := 1
test-providers:
	@scripts/tools.sh tofu redis-server
	go test -vet=off -count 1 -run TestInstall ./internal/testbed/providers
	go test -vet=off -count 1 -parallel 4 -timeout 20m ./internal/testbed/providers
	go test -vet=off -count 1 -timeout 30m -run TestWithProviders ./e2e

## record-providers: runs every story with the real providers, and records anew those that make test replays
record-providers:
	@scripts/tools.sh tofu redis-server
	go test -vet=off -count 1 -timeout 30m -run TestWithProviders ./e2e -record

## soak: real processes through 500 random faults; SEED=N makes other choices
soak: tools
	PLANWARDEN_REQUIRE_TOOLS=1 go test -vet=off -count 1 -v -run TestSoak -timeout 60m ./e2e -soak.faults $(or $(FAULTS),500) -soak.seed $(or $(SEED),1)

## sim: 20,000 histories of the simulator; SEED=N plays one, and prints it
sim:
	GOGC=800 go test -count 1 -v -run TestHistories -timeout 30m ./sim \
		$(if $(SEED),-sim.seed $(SEED),-sim.histories $(or $(HISTORIES),20000))

## lint: gofmt, go vet and golangci-lint, on tests too
# Each checkout has its own cache: findings cached by another carry its paths, which no exclusion matches.
lint: export GOLANGCI_LINT_CACHE := $(CURDIR)/.tools/lint-cache
lint:
	@scripts/tools.sh golangci-lint
	@unformatted=$$(gofmt -l $$(go list -f '{{.Dir}}' ./...)); \
		test -z "$$unformatted" || { echo "gofmt would change:" $$unformatted; exit 1; }
	go vet ./...
	.tools/bin/golangci-lint run ./...

## demo: a real Gitea and planwarden play a story; ONCE=1 exits after it
demo:
	@scripts/tools.sh tofu gitea
	@echo "Building planwarden"
	@go build -o bin/ ./cmd/planwarden ./demo
	@bin/demo $(if $(filter-out 0,$(ONCE)),-once)

## generate: every file that is made from the code
generate:
	go generate ./...

## bench: bench-review, then speed and forge calls against a real Gitea; fails when one misses its target
bench: tools bench-review
	PLANWARDEN_REQUIRE_TOOLS=1 go test -run '^$$' -bench 'Push|Discovery' -skip Calls -benchtime 9x -timeout 30m ./e2e
	PLANWARDEN_REQUIRE_TOOLS=1 go test -run '^$$' -bench 'FirstPlan|Calls' -benchtime 3x -timeout 30m ./e2e
	go test -run TestQuietRepositories -v -timeout 30m ./internal/forge/github -quiet.repos 1000 -quiet.poll 15m

## bench-agents: 50 agents and 200 repositories on one server; fails when an agent adds over 20 % to a push
bench-agents: tools
	PLANWARDEN_REQUIRE_TOOLS=1 go test -run '^$$' -bench ManyAgents -benchtime 1x -timeout 30m ./e2e
	PLANWARDEN_REQUIRE_TOOLS=1 go test -run '^$$' -bench AgentDelay -benchtime 21x -timeout 30m ./e2e

## bench-load: 5,000 webhooks at 200 a second, and 50 merge requests at once
bench-load: tools
	PLANWARDEN_REQUIRE_TOOLS=1 go test -run '^$$' -bench 'Load$$' -benchtime 1x -v -timeout 30m ./e2e

## bench-roots: requests of 50 and 500 roots; fails when the larger costs over 12 times as much
bench-roots: tools
	PLANWARDEN_REQUIRE_TOOLS=1 go test -run '^$$' -bench ManyRoots -benchtime 1x -timeout 30m ./e2e

## bench-review: reviews of 10,000 VMs, of a long list and of a plan past the limit; fails when one misses a target
bench-review:
	go test -run '^$$' -bench BenchmarkReview -benchtime 3x -timeout 30m ./internal/cli/review

## dist: archives and a .deb for each architecture, in dist
dist:
	@scripts/tools.sh goreleaser
	.tools/bin/goreleaser release --snapshot --clean

## check-deploy: each file in deploy with its own tool, and installs from the .deb and from a clone
check-deploy:
	@scripts/tools.sh tofu gitea redis-server actionlint docker-compose helm promtool goreleaser
	PLANWARDEN_REQUIRE_TOOLS=1 go test -count=1 -trimpath -tags nomsgpack,packaging -timeout 30m ./deploy
	PLANWARDEN_REQUIRE_TOOLS=1 go test -count=1 -trimpath -tags nomsgpack,packaging -timeout 30m -run Installed ./e2e

## tools: the pinned programs that tests run, in .tools
tools:
	@scripts/tools.sh tofu terraform terragrunt terragrunt0 terraform-provider-local ansible-playbook redis-server gitea actionlint ntfy git-lfs conftest

clean:
	rm -rf bin dist .tools
