# make run [SRC=some/tree] [PORT=8080]   install, index and serve
# make test                              install and run the tests
# make test-long                         the fault tests, with many more rounds
# make test-lowest                       the tests, on the oldest versions that pyproject.toml allows
# make lint                              ruff, mypy and import-linter
PYTHON ?= python3
SRC ?= .
PORT ?= 8080
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check --only-binary :all: -c constraints.txt

.PHONY: run test test-long test-lowest lint constraints

run: .venv/installed
	$(BIN)/codeloupe serve --port $(PORT) -- '$(subst ','\'',$(SRC))'

test: .venv/installed-dev
	$(BIN)/pytest -n auto --dist loadfile

test-long: .venv/installed-dev
	CODELOUPE_TESTS_LONG=1 $(BIN)/pytest -n auto tests/faults

# TESTS may name fewer than all.
test-lowest:
	$(PYTHON) -m venv --clear .venv-lowest
	sed -n 's/.*"\([a-z][a-z0-9-]*\)>=\([0-9.]*\).*/\1==\2/p' pyproject.toml > .venv-lowest/constraints.txt
	.venv-lowest/bin/python -m pip install --quiet --only-binary :all: -c .venv-lowest/constraints.txt -e '.[dev]'
	.venv-lowest/bin/pytest -n auto --dist loadfile $(TESTS)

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
