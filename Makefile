# Each target makes the virtual environment that it needs.
PYTHON ?= python$(shell cat .python-version)
VENV ?= .venv
BIN := $(VENV)/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt --editable
PYTEST := $(BIN)/python -m pytest --numprocesses 2 --dist loadfile
BIOME := BIOME_CONFIG_PATH=.ci/biome.json npx --yes @biomejs/biome@2.6.13

.PHONY: demo test lint check-all

demo: $(VENV)/.installed
	$(BIN)/affectjax demo $(ARGS)

test: $(VENV)/.installed-dev
	$(PYTEST) -m "not slow"

lint: $(VENV)/.installed-dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIOME) ci affectjax/coding/static affectjax/report/templates/video.js
	$(BIN)/pyright --pythonpath $(BIN)/python
	$(BIN)/lint-imports

check-all: lint
	.ci/install-check
	$(PYTEST)

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.installed: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) .
	touch $@

$(VENV)/.installed-dev: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) ".[dev,bench]"
	touch $@ $(VENV)/.installed
