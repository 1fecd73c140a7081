# The targets are described in docs/testing.md.
BUILD ?= build
export WARPSPY_BUILD = $(abspath $(BUILD))

# Checks use the tools that ./setup installed. GPU targets use the python3 on PATH, which has the frameworks.
test lint format sanitize fuzz package package-test: export PATH := $(CURDIR)/.tools/python/bin:$(PATH):$(CURDIR)/.tools/conda/bin
PYTEST = python3 -m pytest -q $(PYTEST_FLAGS)
if_xdist = $$(python3 -c 'import xdist; print("$(1)")' 2>/dev/null)
TESTS ?= tests
GPU_TESTS = $(wildcard $(if $(PART),$(PART:%=tests/gpu/test_%*.py) $(PART:%=tests/%/),tests/gpu tests/recipes))
# Contexts are created one at a time on a machine, so more tests at once only wait for each other.
GPU_JOBS ?= 8
C_FILES = $(shell find src tests bench examples -name '*.[ch]' -o -name '*.cu' -o -name '*.cuh')

.PHONY: all installed demo test sanitize fuzz lint format package package-test gpu-test bench clean

all: $(BUILD)/build.ninja
	cmake --build $(BUILD)

$(BUILD)/build.ninja:
	@command -v cmake >/dev/null || { echo 'cmake is missing: `make demo` or ./setup installs it' >&2; exit 1; }
	cmake -S . -B $(BUILD) -G Ninja $(CMAKE_FLAGS)

# `make demo` and `make test` work on a new machine.
ifneq ($(filter demo test,$(MAKECMDGOALS)),)
$(BUILD)/build.ninja: | installed
endif
installed:
	@./setup $(if $(filter test,$(MAKECMDGOALS)),--test,--demo)

demo: $(BUILD)/build.ninja
	@cmake --build $(BUILD) --target warpspy
	@if nvidia-smi -L >/dev/null 2>&1; then \
	  cmake --build $(BUILD) --target examples_heat && $(BUILD)/bin/warpspy $(BUILD)/examples/heat; \
	else \
	  printf '\nThere is no NVIDIA GPU here. This is examples/heat.cu as an H100 ran it:\n\n'; \
	  $(BUILD)/bin/warpspy report examples/heat.wspy; \
	fi

test: all
	ctest --test-dir $(BUILD) --output-on-failure -j $(shell nproc)
	$(PYTEST) $(call if_xdist,-n auto --dist worksteal) -m 'not gpu' $(TESTS)

# Before GCC 15, AddressSanitizer's runtime can leave its allocator locked in the child of a program with threads.
NEWER_RUNTIME = -DCMAKE_BUILD_RPATH=$(CURDIR)/.tools/sanitizer/lib
sanitize:
	$(MAKE) test BUILD=build-asan TESTS='tests/cli tests/agent' \
	  CMAKE_FLAGS='$(CMAKE_FLAGS) $(NEWER_RUNTIME) -DWARPSPY_SANITIZE=address,undefined,float-cast-overflow'
	$(MAKE) test BUILD=build-tsan TESTS='tests/agent/test_agent*.py' \
	  CMAKE_FLAGS='$(CMAKE_FLAGS) -DWARPSPY_SANITIZE=thread'

SECONDS = 600
fuzz: $(BUILD)/build.ninja
	cmake --build $(BUILD) --target warpspy fuzz_replay
	CC=clang cmake -S . -B build-fuzz -G Ninja -DCMAKE_BUILD_TYPE=Fuzz -DWARPSPY_SANITIZE=address,undefined \
	  -DCMAKE_C_FLAGS='-O1 -gline-tables-only -fsanitize=fuzzer-no-link'
	cmake --build build-fuzz --target fuzzer
	python3 tests/fuzzing.py build-fuzz/tests/fuzz/fuzzer $(SECONDS) $(PART)

lint: all
	clang-format --dry-run --Werror $(C_FILES)
	python3 .ci/check_includes.py
	ruff format --check .
	ruff check .
	mypy
	biome ci web
	CONDA_PREFIX=$(CURDIR)/.tools/conda tsc -p web
	find src -name '*.c' | xargs -P $(shell nproc) -n 8 clang-tidy --quiet -p $(BUILD)

format:
	clang-format -i $(C_FILES)
	ruff format .

package: all
	cpack --config $(BUILD)/CPackConfig.cmake -B $(BUILD)/dist
	python3 -m pip wheel --quiet --no-deps --wheel-dir $(BUILD)/dist .

package-test: package
	$(PYTEST) tests/packages/check_packages.py

# These two build nothing, so that they run in a copy of the built tree. pytest's status 5 means "no tests".
gpu-test:
	@nvidia-smi -L || { echo 'make gpu-test needs an NVIDIA GPU and its driver' >&2; exit 1; }
	@test -n '$(GPU_TESTS)' || { echo 'no part is called $(PART): see the files in tests/gpu' >&2; exit 2; }
	$(PYTEST) $(call if_xdist,-n $(GPU_JOBS) --dist load --maxschedchunk 1) -m 'not alone' $(GPU_TESTS); shared=$$?; \
	$(PYTEST) -m alone $(GPU_TESTS); alone=$$?; \
	case $$shared$$alone in 00|05|50) ;; *) exit 1;; esac

bench: export PATH := $(PATH):$(CURDIR)/.tools/conda/bin
bench:
	@for part in $(or $(PART:%=bench/%.py),$(wildcard bench/*.py)); do \
	  case $$part in */viewer.py|*/importing.py) first=$(CURDIR)/.tools/python/bin: ;; *) first= ;; esac; \
	  echo "== $$part"; PATH=$$first$$PATH python3 -u $$part || failed=1; done; test -z "$$failed"

clean:
	rm -rf $(BUILD) build-asan build-tsan build-fuzz build-ci
