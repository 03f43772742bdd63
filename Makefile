# Every target sets up what it needs first. docs/development.md describes them.

DUCKDB_DIR ?= .deps/duckdb
PREFIX ?= /usr/local
FUZZ_SECONDS ?= 3
FUZZ_SEED ?= 1

MAKEFLAGS += --no-builtin-rules --no-print-directory
.DELETE_ON_ERROR:
.NOTPARALLEL:

venv := .deps/venv
eslint := web/node_modules/.bin/eslint
js_tsc := clients/js/node_modules/.bin/tsc
js_pages := clients/js/example/dist/index.html clients/js/test/page/dist/index.html
js_sources := $(shell find clients/js -name node_modules -prune -o -name dist -prune -o -type f -print)
# The JavaScript client borrows the console's bundler, linter and formatter.
js_run := PATH="$$PATH:$(CURDIR)/web/node_modules/.bin" npm --prefix clients/js run --silent
pytest := $(venv)/bin/python -m pytest --numprocesses=auto
ctest := ctest --output-on-failure --no-tests=error --timeout 300 --parallel $(shell nproc)
fetched := $(DUCKDB_DIR)/lib/libduckdb.so $(DUCKDB_DIR)/include/duckdb_v2.h \
           .deps/samples/flights-3m.parquet
minio := .deps/minio/bin/minio
can_have_minio := $(wildcard $(minio))$(shell command -v minio || command -v micromamba)
no_minio := an S3 server is needed, and Debian has no small one: put `micromamba` or `minio` on the PATH
c_files = $(shell find src tests bench -name '*.[ch]' -o -name '*.cpp')

.PHONY: all run test test-unit test-e2e test-clients test-s3 test-asan test-tsan fuzz bench lint format venv clean
.PHONY: test-cluster test-cluster-e2e test-cluster-faults test-cluster-short test-helm e2e-programs
.PHONY: install package test-install fixture figures soak example

all: build/build.ninja
	@cmake --build build

run: all
	build/bin/brood serve --data data $(ARGS)

example: $(js_pages)
	BROOD_TOKEN=$${BROOD_TOKEN:-$$(cat data/admin.token)} node clients/js/example/server.js

install: all .deps/duckdb/LICENSE
	cmake --install build --strip --prefix $(PREFIX)

package: all .deps/duckdb/LICENSE | packages-package
	cpack --config build/CPackConfig.cmake

test: test-unit test-e2e test-cluster-short

test-unit: build/build.ninja | packages-test
	@cmake --build build --target unit_tests
	$(ctest) --test-dir build $(ARGS)

test-e2e: e2e-programs
	$(pytest) $(ARGS)

e2e-programs: all venv .deps/duckdb/LICENSE $(js_pages) | packages-package
	@cmake --build build --target bench_driver

test-cluster: test-cluster-e2e test-cluster-faults

test-cluster-e2e: e2e-programs $(minio) | packages-cluster
	BROOD_TEST_NODES=3 scripts/isolate $(pytest) $(ARGS)

# One at a time, so that the times that they report are their own.
test-cluster-faults: all venv $(minio) | packages-cluster
	scripts/isolate $(pytest) --numprocesses=0 tests/cluster $(ARGS)

ifdef can_have_minio
test-cluster-short: all venv $(minio)
	$(pytest) $(patsubst %,tests/cluster/test_%.py,jeopardy audit_of_bank heads mishaps statements) $(ARGS)
else
test-cluster-short:
	@echo 'The tests of clusters were NOT RUN: $(no_minio).' >&2
endif

test-clients: all venv .deps/dbt/requirements.txt .deps/superset/requirements.txt | packages-clients
	$(pytest) tests/clients $(ARGS)

test-install: all venv .deps/duckdb/LICENSE
	$(pytest) tests/install $(ARGS)

fixture: all venv
	PYTHONPATH=tests/e2e $(venv)/bin/python -m support.estate tests/fixtures

test-s3: all venv $(minio)
	$(pytest) tests/s3 $(ARGS)

test-helm: all venv $(minio) .deps/kubernetes/bin/helm | packages-cluster
	scripts/isolate $(venv)/bin/python -m pytest tests/helm $(ARGS)

test-asan: build-asan/build.ninja venv
	@cmake --build build-asan --target all unit_tests
	$(ctest) --test-dir build-asan $(CTEST_ARGS)
	BROOD_BUILD=build-asan $(pytest) -m 'not heavy' $(ARGS)

# ThreadSanitizer cannot see libduckdb's synchronization, so ducklings come from the plain build.
test-tsan: all build-tsan/build.ninja venv
	@cmake --build build-tsan --target brood unit_tests_without_engine
	$(ctest) --test-dir build-tsan --label-exclude engine
	@cp -r build/libexec build-tsan/
	BROOD_BUILD=build-tsan $(pytest) -m 'threads and not heavy' $(ARGS)

fuzz: packages-lint build-fuzz/build.ninja
	@cmake --build build-fuzz --target fuzzers
	scripts/fuzz $(FUZZ_SECONDS) $(FUZZ_SEED) $(ARGS)

bench: all venv .deps/minio/bin/minio
	@cmake --build build --target bench_driver
	$(venv)/bin/python -m bench $(ARGS)

figures: venv
	$(venv)/bin/python -m bench.publish $(ARGS)

soak: all venv
	$(venv)/bin/python tests/e2e/soak.py $(ARGS)

lint: build/build.ninja venv $(eslint) clients/js/dist/index.js | packages-lint
	@cmake --build build --target build.ninja
	@clang-format --dry-run --Werror $(c_files)
	$(venv)/bin/ruff format --check
	$(venv)/bin/ruff check
	$(venv)/bin/mypy
	npm --prefix web run --silent lint
	$(js_run) lint
	shellcheck .ci/run $(shell find scripts -maxdepth 1 -type f)
	@printf '%s\n' $(filter src/%.c bench/%.c,$(c_files)) | \
	    xargs -n 4 -P $(shell nproc) clang-tidy --quiet -p build

format: venv $(eslint) | packages-lint
	@clang-format -i $(c_files)
	$(venv)/bin/ruff check --fix-only
	$(venv)/bin/ruff format
	npm --prefix web run --silent format
	$(js_run) format

clean:
	rm -rf build build-asan build-tsan build-fuzz clients/js/dist $(dir $(js_pages))

clients/js/dist/index.js: $(js_tsc) $(filter clients/js/src/%,$(js_sources))
	$(js_run) build

$(js_pages): clients/js/%/dist/index.html: clients/js/dist/index.js $(js_sources) | $(eslint)
	$(js_run) bundle $*

# Set-up

packages-%:
	@scripts/install-packages $*

configure = cmake --preset $(1) -DBROOD_DUCKDB_DIR=$(abspath $(DUCKDB_DIR))

build/build.ninja: | packages-build $(fetched)
	$(call configure,default)

build-%/build.ninja: | packages-build $(fetched)
	$(call configure,$*)

.deps/duckdb/lib/libduckdb.so: scripts/fetch | packages-build
	@scripts/fetch duckdb-library

.deps/duckdb/LICENSE: | packages-build
	@scripts/fetch duckdb-license

.deps/duckdb/include/duckdb_v2.h: scripts/fetch | packages-build
	@scripts/fetch duckdb-headers

.deps/samples/flights-3m.parquet: scripts/fetch | packages-build
	@scripts/fetch flights

conda_forge = micromamba create --yes --quiet --prefix $(abspath $(@D)/..) --channel conda-forge

$(minio):
	$(if $(can_have_minio),,$(error $(no_minio)))
	if found=$$(command -v minio); then mkdir -p $(@D) && ln -sf "$$found" $@; \
	else $(conda_forge) minio-server; fi

.deps/kubernetes/bin/helm:
	$(conda_forge) etcd kubernetes-client kubernetes-helm kubernetes-server

venv: $(venv)/requirements.txt .deps/duckdb1/requirements.txt | packages-build packages-test

$(venv)/requirements.txt: tests/requirements.txt | packages-build
	python3 -m venv $(venv)
	$(venv)/bin/python -m pip install --quiet --requirement $<
	@cp $< $@

$(js_tsc): clients/js/package-lock.json | packages-build
	npm --prefix clients/js ci --include=dev --silent
	@touch $@

$(eslint): web/package-lock.json | packages-build
	npm --prefix web ci --include=dev --silent
	@touch $@

# These clients pin their dependencies, so each has an environment of its own.
.deps/%/requirements.txt: tests/clients/%/requirements.txt | packages-build
	python3 -m venv $(@D)
	$(@D)/bin/python -m pip install --quiet --requirement $<
	@cp $< $@
