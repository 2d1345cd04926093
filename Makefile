PYTHON ?= python3
BIN := .venv/bin
# With a thread each, since torch's threads spin while they wait for a core.
# MALLOC_* spares glibc taking memory from the kernel in small steps, which halves the time spent there.
PYTEST := OMP_NUM_THREADS=1 MALLOC_TOP_PAD_=67108864 MALLOC_MMAP_THRESHOLD_=33554432 \
	$(BIN)/pytest --numprocesses 3 --dist loadgroup --no-loadscope-reorder

.PHONY: setup demo test test-quick test-deployment test-cluster check format

setup: .venv/installed

.venv/installed: pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("Python 3.11 or newer is needed. Name one: make PYTHON=python3.12")'
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt torch
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[dev]'
	touch $@

demo: setup
	$(BIN)/faultferry demo

test: setup
	$(PYTEST) -m "not (deployment or kills)"

test-quick: setup
	$(PYTEST) -m "not (browser or deployment or kills or postgres or sites or slow)"

test-deployment: setup
	$(PYTEST) -m "deployment or kills"

test-cluster: setup
	$(PYTEST) --cluster

check: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

format: setup
	$(BIN)/ruff check --fix .
	$(BIN)/ruff format .
