# Each target makes what it needs: a virtual environment in .venv, and the compiled package.
PYTHON ?= python3
BIN := .venv/bin
BUILD_INPUTS := pyproject.toml setup.py $(shell find bayesdict -name '*.pyx' -o -name '*.pxd' -o -name '*.h')

.PHONY: demo test lint docs

demo: .venv/built
	$(BIN)/bayesdict demo

test: .venv/has-test
	$(BIN)/pytest -q -n auto

lint: .venv/has-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	PATH="$(CURDIR)/$(BIN):$$PATH" cython-lint $(filter %.pyx %.pxd,$(BUILD_INPUTS))
	$(BIN)/mypy
	$(BIN)/python -m mypy.stubtest --mypy-config-file pyproject.toml --concise --ignore-missing-stub \
		$(subst /,.,$(basename $(shell find bayesdict -name '*.pyi')))

docs: .venv/has-docs
	$(BIN)/sphinx-build -q -E -W --keep-going docs docs/_build/html

$(BIN)/pip:
	$(PYTHON) -m venv .venv
	$(BIN)/pip install -q "pip>=25.1"

.venv/built: $(BUILD_INPUTS) | $(BIN)/pip
	@echo "Compiling bayesdict; the first time takes a few minutes."
	$(BIN)/pip install -q -e .
	touch $@

.venv/has-%: pyproject.toml | .venv/built
	$(BIN)/pip install -q --group $*
	touch $@
