# A thin front to the CMake presets. Build output goes to standard error, so that `make run` prints only
# the model's answer.

MODEL ?= -hf HuggingFaceTB/SmolLM2-135M-Instruct --temp 0.2
PRESET ?= release
CMAKE_FLAGS ?=
GPU ?= 0

# ARGS goes to the shell as typed: make must not expand a $ in a prompt.
unexport ARGS

# Hides cards, as tests/CMakeLists.txt does.
test-web test-bindings: export VK_LOADER_DRIVERS_SELECT = *lvp*

.PHONY: build run test new-node test-web test-gpu test-bindings sanitize lint clean

build:
	@scripts/install-packages build
	@cmake --preset $(PRESET) --log-level=WARNING $(CMAKE_FLAGS) >&2
	@cmake --build --preset $(PRESET) --target suri >&2

run: build
	@exec build/suri run $(MODEL) $(value ARGS)

test:
	@scripts/install-packages build test
	cmake --preset $(PRESET) --log-level=WARNING -DSURI_TESTS=ON $(CMAKE_FLAGS)
	cmake --build --preset $(PRESET)
	ctest --preset $(PRESET) -j 2

new-node:
	@scripts/check-node

node_modules: package-lock.json
	@scripts/install-packages web
	npm ci --no-audit --no-fund && touch $@

test-web: new-node build node_modules
	@scripts/install-packages web
	npm test

test-gpu:
	@scripts/install-packages build test gpu
	cmake --preset $(PRESET) --log-level=WARNING -DSURI_TESTS=ON -DSURI_VULKAN=ON $(CMAKE_FLAGS)
	cmake --build --preset $(PRESET) --target suri test_backends
	SURI_TEST_GPU=$(GPU) ctest --test-dir build -C gpu -L gpu --output-on-failure --no-tests=error

# The packages take the library from this installation, and do not each build their own.
test-bindings: new-node
	@scripts/install-packages build bindings
	cmake --preset $(PRESET) --log-level=WARNING $(CMAKE_FLAGS)
	cmake --build --preset $(PRESET) --target suri suri_shared suri_static
	cmake --install build --prefix build/installed >/dev/null
	for check in bindings/*/check; do SURI_PREFIX="$$PWD/build/installed" timeout 600 $$check test || exit 1; done

sanitize:
	@$(MAKE) --no-print-directory test PRESET=sanitizers

lint: node_modules
	@scripts/install-packages build test lint bindings
	@cmake --preset $(PRESET) --log-level=WARNING -DSURI_TESTS=ON $(CMAKE_FLAGS)
	scripts/lint

clean:
	rm -rf build build-sanitizers build-threads build-clang build-fuzz build-emulated build-arm64
