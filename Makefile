PYTHON ?= python3
BIN := .venv/bin

.PHONY: book test test-book error-rates lint bench parameters requirements

book: .venv/installed
	PATH="$(CURDIR)/$(BIN):$$PATH" jupyter-book build . --all --warningiserror --keep-going

test: .venv/installed
	$(BIN)/pytest --numprocesses auto

test-book: book
	$(BIN)/pytest -m book tests/book

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

bench: .venv/installed
	$(BIN)/python -m benchmarks.speed
	$(BIN)/python -m benchmarks.functions

error-rates: .venv/installed
	$(BIN)/python -m benchmarks.error_rates

parameters: .venv/installed
	$(BIN)/python scripts/write_parameters_cells.py

requirements:
	$(BIN)/uv pip compile pyproject.toml --all-extras --universal --python-version 3.15 \
		--upgrade --no-annotate --quiet --custom-compile-command "make requirements" -o requirements.txt

.venv/installed: requirements.txt pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet -r requirements.txt
	$(BIN)/python -m pip install --quiet --no-deps --editable .
	touch $@
