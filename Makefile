PYTHON ?= python3
BIN := .venv/bin
READY := .venv/.ready

.PHONY: run test lint setup lock

run: $(READY)
	$(BIN)/python -m src.train +experiment=combined

test: $(READY)
	$(BIN)/python -m pytest -q -n auto --maxprocesses 4 --dist worksteal

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

setup: $(READY)

$(READY): requirements.lock pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet -r requirements.lock
	$(BIN)/python -m pip install --quiet --no-deps --no-build-isolation -e .
	touch $@

# Pins what .venv holds now. The "+cpu" of a torch build is dropped, so that any build of that release fits.
lock:
	$(BIN)/python -m pip freeze --exclude-editable | sed 's/+.*//' > requirements.lock
