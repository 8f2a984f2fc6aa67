PYTHON ?= python3
VENV ?= .venv
EXTRAS ?= dev,validate
LOWEST_TESTS := jenkins models other_packages probes tflite_source torch_source
BIN := $(abspath $(VENV))/bin

.PHONY: demo test test-all test-lowest lint docs

demo: $(VENV)/.has-base
	@cd fixtures/demo && { $(BIN)/reviewer check; test $$? -eq 1; }
	@echo
	@cd fixtures/demo && { $(BIN)/reviewer fix --unsafe-fixes --diff; test $$? -eq 1; }

test: lint
	$(BIN)/pytest -m "not nightly"

# Also the larger detectors, and the workflows under `act`. It lists the tests that were skipped.
test-all: lint
	$(BIN)/pytest -rfEs

# Probes and models, with each package of the extra `validate` at the lowest version that it admits.
test-lowest: export VIRTUAL_ENV := $(VENV)-lowest
test-lowest:
	uv venv --clear --python $(PYTHON) $(VIRTUAL_ENV)
	uv pip install --resolution lowest-direct --editable '.[validate]'
	uv pip install 'click>=8.2' hypothesis junitparser pytest pytest-xdist
	$(VIRTUAL_ENV)/bin/pytest -m "not nightly" $(LOWEST_TESTS:%=tests/validation/test_%.py)

lint: $(VENV)/.has-$(EXTRAS)
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/reviewer check

docs: $(VENV)/.has-base
	$(BIN)/python -m reviewer.report.rule_page > docs/rules.md

$(VENV)/pyvenv.cfg:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.has-base: pyproject.toml | $(VENV)/pyvenv.cfg
	$(BIN)/pip install --quiet --editable .
	@touch $@

$(VENV)/.has-$(EXTRAS): pyproject.toml tests/constraints.txt | $(VENV)/pyvenv.cfg
	$(BIN)/pip install --quiet --editable '.[$(EXTRAS)]' --constraint tests/constraints.txt
	@touch $@
