# make run [SRC=some/tree] [PORT=8080]   install, index and serve
# make test                              install and run the tests
# make test-long                         the fault tests, with many more rounds
# make lint                              ruff, mypy and import-linter
PYTHON ?= python3
SRC ?= .
PORT ?= 8080
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check --only-binary :all: -c constraints.txt

.PHONY: run test test-long lint constraints

run: .venv/installed
	$(BIN)/codeloupe serve --port $(PORT) -- '$(subst ','\'',$(SRC))'

test: .venv/installed-dev
	$(BIN)/pytest -n auto --dist loadfile

test-long: .venv/installed-dev
	CODELOUPE_TESTS_LONG=1 $(BIN)/pytest -n auto tests/faults

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Pins the newest versions that pyproject.toml allows.
constraints:
	$(PYTHON) -m venv --clear .venv
	$(BIN)/python -m pip install --quiet --only-binary :all: -e '.[dev]'
	$(BIN)/python -m pip freeze --exclude-editable > constraints.txt

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "codeloupe needs Python 3.11 or later: try make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) -e .
	touch $@

.venv/installed-dev: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) -e '.[dev]'
	touch $@ .venv/installed
