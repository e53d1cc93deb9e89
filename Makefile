PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test checks pytest

demo: .venv/installed-serve
	$(BIN)/hopsage demo

test: checks pytest

checks: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

pytest: .venv/installed-dev
	OMP_NUM_THREADS=1 $(BIN)/pytest -q -n auto --maxprocesses 4 --dist loadfile

.venv/installed-%: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --editable '.[$*]'
	touch $@
