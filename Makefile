PYTHON ?= python3
BIN := .venv/bin
# uv leaves bytecode to the first import. If that could not keep it, every process would compile PyTorch again.
unexport PYTHONDONTWRITEBYTECODE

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

.venv/installed-serve: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --editable '.[serve]'
	touch $@

# uv installs these gigabytes in a third of pip's time.
.venv/installed-dev: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install uv
	$(BIN)/uv pip install --python $(BIN)/python --editable '.[dev]'
	touch $@
