PYTHON ?= python3
BIN := .venv/bin
# The install compiles no bytecode, so Python must be able to cache that of the modules it imports.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: install demo test test-all lint docs

install: .venv/installed

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --no-compile --constraint constraints.txt --editable '.[dev,docs]'
	touch $@

demo: install
	$(BIN)/python train.py

test: install
	$(BIN)/pytest --numprocesses 2 --dist worksteal -ra -m 'not extended'

test-all: install
	$(BIN)/pytest --numprocesses 2 --dist worksteal -ra

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

# Strict: a broken link or an undescribed option fails the build. The cache does not track the code that the macros read.
docs: install
	$(BIN)/zensical build --strict --clean
