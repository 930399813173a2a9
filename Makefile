PYTHON ?= python$(shell cat .python-version)
BIN := .venv/bin

.PHONY: demo test test-checked lint

demo: .venv/installed
	$(BIN)/gaussmix fit examples/watermelon.csv -k 3 --out out/watermelon

test: .venv/installed-dev
	$(BIN)/pytest -q -n 2

# With every index checked. Reading files and drawing plots run no compiled code of their own.
test-checked: .venv/installed-dev
	GAUSSMIX_CHECKED=1 $(BIN)/pytest -q -n 2 --ignore tests/tables --ignore tests/plot

lint: .venv/installed-dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

.venv/installed-dev: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable ".[dev]"
	touch $@ .venv/installed
