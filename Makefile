PYTHON ?= python3
CONFIG ?= config/config.yaml
BIN := .venv/bin
INSTALLED := .venv/installed

.PHONY: run test verify lint docs figure bench

run: $(INSTALLED)
	@$(BIN)/spinsweep run "$(CONFIG)" $(if $(CORES),--cores $(CORES))

test: $(INSTALLED)
	$(BIN)/pytest -n auto

verify: $(INSTALLED)
	$(BIN)/pytest -m slow -s

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache
	PATH="$(CURDIR)/$(BIN):$$PATH" snakefmt --check Snakefile src/spinsweep/workflow src/spinsweep/templates
	$(BIN)/snakemake --lint

docs: $(INSTALLED)
	$(BIN)/mkdocs build
	@echo "Manual: site/index.html"

figure: run
	$(BIN)/python docs/tools/figure.py

# DADApy needs NumPy 1, so it gets an environment of its own.
bench: $(INSTALLED) .venv-dadapy/installed
	$(BIN)/pip install --quiet --constraint constraints.txt --editable ".[bench]"
	$(BIN)/python benchmarks/compare.py $(ONLY)

$(INSTALLED): pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "spinsweep needs Python 3.11 or later: make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable ".[dev]"
	@touch $@

.venv-dadapy/installed:
	$(PYTHON) -m venv .venv-dadapy
	.venv-dadapy/bin/pip install --quiet dadapy==0.3.4
	@touch $@
