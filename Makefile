PYTHON ?= python3
BIN := .venv/bin
# uv finds or downloads the Python version in .python-version.
UV := $(or $(shell command -v uv),.uv/bin/uv)

.PHONY: demo test lint bench docs install

demo: install
	$(BIN)/snakemake results/kemff_sample.json --cores all --quiet rules host
	$(BIN)/kabsa predict models/kemff_sample examples/reviews.csv

test: install
	$(BIN)/pytest --numprocesses auto --maxprocesses 4

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

bench: install
	$(BIN)/python -m benchmarks.speed
	$(BIN)/python -m benchmarks.tables

docs: install
	$(BIN)/python -m benchmarks.tables

install: .venv/installed

.venv/installed: pyproject.toml constraints.txt .venv/pyvenv.cfg | $(UV)
	$(UV) pip install --python .venv --compile-bytecode --constraint constraints.txt --editable '.[dev]'
	touch $@

.venv/pyvenv.cfg: .python-version | $(UV)
	$(UV) venv --quiet --clear .venv

# Run from /, where a version manager does not see .python-version: any Python 3 can install uv.
.uv/bin/uv:
	cd / && $(PYTHON) -m venv "$(CURDIR)/.uv"
	.uv/bin/pip install --quiet --constraint constraints.txt uv
