PYTHON ?= python3
BIN := .venv/bin
# The oldest supported Python gets the oldest supported PyTorch, so that CI tests that bound.
TORCH := torch==2.13.0; python_version == '3.11'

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
	$(BIN)/pip install --editable '.[$*]' "$(TORCH)"
	touch $@
