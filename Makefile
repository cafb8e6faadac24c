PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
LOWEST ?= build/lowest

# What `make quick` runs: the pinned results, the released files and names, the package's rules,
# the bounds' reference values, certificates, metrics, and the manual's links and options.
QUICK := tests/test_pinned_results.py tests/test_releases.py tests/test_fixtures.py \
	tests/test_public_surface.py tests/test_package.py \
	tests/bounds/test_reference_values.py tests/guarantee/test_claims.py \
	tests/guarantee/test_certificate.py tests/results/test_evaluation.py src/errbound/metrics \
	tests/audit/test_defaults.py::test_every_metric_has_a_route_that_counts_by_it \
	tests/test_docs.py::test_links_lead_somewhere \
	tests/test_docs.py::test_files_that_the_docs_name_exist \
	tests/test_docs.py::test_the_index_lists_every_page \
	tests/test_docs.py::test_commands_in_the_docs_use_real_options

.PHONY: demo quick test test-lowest lint docs smoke

demo: $(VENV)/.installed
	@mkdir -p build
	@$(BIN)/python examples/write_breast_cancer.py build/breast_cancer.csv
	$(BIN)/errbound fit build/breast_cancer.csv --target diagnosis --out build/breast_cancer.errbound

quick: $(VENV)/.installed-dev
	$(BIN)/pytest -q $(QUICK)

test: $(VENV)/.installed-dev
	$(BIN)/pytest -q -n auto --maxprocesses 4

# The tests, with each dependency at exactly the least version that pyproject.toml allows.
test-lowest: $(LOWEST)/.installed
	$(LOWEST)/bin/pytest -q $(or $(TESTS),-n auto --maxprocesses 4)

lint: $(VENV)/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy --strict src
	$(BIN)/lint-imports

# The manual, in build/site. A broken link or an unlisted page fails it.
docs: $(VENV)/.installed-docs
	$(BIN)/mkdocs build

smoke: $(VENV)/.installed-dev
	bash .ci/smoke $(BIN)/python

$(BIN)/python:
	$(PYTHON) -c 'import sys; sys.exit(0 if sys.version_info >= (3, 11) else "errbound needs Python 3.11 or later: set PYTHON")'
	$(PYTHON) -m venv $(VENV)

$(VENV)/.installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	@touch $@

$(VENV)/.installed-dev: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable '.[dev]'
	@touch $@ $(VENV)/.installed

$(VENV)/.installed-docs: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable '.[docs]'
	@touch $@ $(VENV)/.installed

$(LOWEST)/.installed: pyproject.toml .ci/lowest.py
	$(PYTHON) -m venv --clear $(LOWEST)
	$(LOWEST)/bin/python .ci/lowest.py > $(LOWEST)/pins.txt
	$(LOWEST)/bin/python -m pip install --quiet --requirement $(LOWEST)/pins.txt --editable .
	@touch $@
