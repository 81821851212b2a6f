# Every target sets up what it needs, in .venv. It takes Python 3.11 or newer and a C++20 compiler.

PYTHON ?= python3
# Whether a compiler warning stops the build.
WERROR ?= ON

BIN := $(CURDIR)/.venv/bin
export PATH := $(BIN):$(PATH)
PIP_INSTALL := $(BIN)/pip install --quiet --no-compile
CPP_FILES = $(shell find cpp -name '*.[ch]pp')

.PHONY: demo test wheel build lint pytest sanitize format stub build/stub docs bench clean
MAKEFLAGS += --no-print-directory

demo: WERROR = OFF
demo: build
	$(BIN)/fastfair demo

# Steps that use one core run beside the compiles. The tests of Ctrl-C need an idle machine.
test: .venv/has-build .venv/has-lint
	$(MAKE) -j .venv/has-dev wheel
	$(MAKE) -j --old-file=wheel lint sanitize
	$(MAKE) --old-file=build pytest

wheel: .venv/has-build
	rm -rf build/wheel
	$(BIN)/pip wheel --quiet --no-build-isolation --no-deps --wheel-dir build/wheel \
	  -C build-dir=build/release -C cmake.define.FASTFAIR_WERROR=$(WERROR) .

# In this folder `import fastfair` finds the sources and not the installed wheel, so they get a
# copy of the extension modules.
build: wheel
	$(PIP_INSTALL) --force-reinstall --no-deps build/wheel/*.whl
	$(PIP_INSTALL) "$$(echo build/wheel/*.whl)[plot]"
	$(BIN)/cmake --install build/release --prefix .

lint: .venv/has-dev build/stub
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	@$(BIN)/clang-format --dry-run --Werror $(CPP_FILES)
	diff -u fastfair/_core.pyi build/stub/fastfair/_core.pyi || { echo "Run: make stub"; exit 1; }
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache --no-logo

pytest: .venv/has-dev build
	OMP_NUM_THREADS=1 $(BIN)/pytest -q -n 2 --dist worksteal

sanitize: sanitize-address,undefined sanitize-thread

sanitize-%: .venv/has-dev build
	bash .ci/sanitize $*

format: .venv/has-lint
	$(BIN)/ruff format
	$(BIN)/ruff check --fix
	@$(BIN)/clang-format -i $(CPP_FILES)

stub: build/stub
	cp build/stub/fastfair/_core.pyi fastfair/

build/stub: .venv/has-lint build
	$(BIN)/pybind11-stubgen fastfair._core -o $@
	$(BIN)/ruff check --silent --exit-zero --fix --unsafe-fixes $@/fastfair/_core.pyi
	$(BIN)/ruff format --quiet $@/fastfair/_core.pyi

docs: .venv/has-dev build
	$(BIN)/python docs/make_api.py

bench: WERROR = OFF
bench: build .venv-peers/has-peers
	$(if $(DATA),,$(error Give DATA=folder, laid out as in docs/reference/benchmark-data.md))
	$(BIN)/python -m bench.kernels --peers .venv-peers/bin/python
	$(BIN)/python -m bench.race --data $(DATA) --peers .venv-peers/bin/python

clean:
	rm -rf .venv .venv-peers build fastfair/*.so

# pip reads dependency groups from 25.1 on.
.venv/has-pip .venv-peers/has-pip:
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/pip install --quiet 'pip>=25.1'
	@touch $@

.venv/has-build .venv/has-lint .venv/has-dev: .venv/has-%: .venv/has-pip pyproject.toml
	$(PIP_INSTALL) --group $*
	@touch $@

.venv-peers/has-peers: .venv-peers/has-pip pyproject.toml
	$(@D)/bin/pip install --quiet --group peers
	@touch $@
