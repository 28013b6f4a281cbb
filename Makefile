# Each target makes what it needs: a virtual environment in .venv, and the compiled package.
PYTHON ?= python3
BIN := .venv/bin
BUILD_INPUTS := pyproject.toml setup.py $(shell find bayesdict -name '*.pyx' -o -name '*.pxd' -o -name '*.h')

.PHONY: demo test test-all lint docs check-site sanitize

demo: .venv/built
	$(BIN)/bayesdict demo

test: .venv/has-test
	$(BIN)/pytest -q -n auto --dist worksteal -m "not slow"

test-all: .venv/has-test
	$(BIN)/pytest -q -n auto --dist worksteal

lint: .venv/has-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	PATH="$(CURDIR)/$(BIN):$$PATH" cython-lint $(filter %.pyx %.pxd,$(BUILD_INPUTS))
	$(BIN)/mypy
	$(BIN)/python -m mypy.stubtest --mypy-config-file pyproject.toml --concise --ignore-missing-stub \
		$(subst /,.,$(basename $(shell find bayesdict -name '*.pyi')))

docs: .venv/has-docs
	$(BIN)/sphinx-build -q -E -W --keep-going docs docs/_build/html

check-site: docs
	$(BIN)/python docs/check_site.py docs/_build/html

# In a copy, so that the slow build does not replace the usual one.
sanitize: .venv/has-test .venv/has-lint
	rm -rf build/asan && mkdir -p build/asan
	git ls-files | tar cf - -T - | tar xf - -C build/asan
	$(BIN)/pip install -q "setuptools>=77"
	cd build/asan && CFLAGS="-fsanitize=address" LDFLAGS="-fsanitize=address" \
		../../$(BIN)/python setup.py -q build_ext --inplace
	cd build/asan && PYTHONPATH="$$PWD" PYTHONMALLOC=malloc ASAN_OPTIONS=detect_leaks=0:allocator_may_return_null=1 \
		LD_PRELOAD="$$(gcc -print-file-name=libasan.so) $$(gcc -print-file-name=libstdc++.so)" \
		../../$(BIN)/python -m pytest -q -n auto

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
