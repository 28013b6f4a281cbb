# Each target makes what it needs: a virtual environment in .venv, and the compiled package.
PYTHON ?= python3
BIN := .venv/bin
SPHINX := $(BIN)/sphinx-build -q -W --keep-going
LATEXMK := latexmk -cd -xelatex -silent -Werror
BUILD_INPUTS := pyproject.toml setup.py $(shell find bayesdict -name '*.pyx' -o -name '*.pxd' -o -name '*.h')

.PHONY: demo test test-slow test-all lint docs check-site bundle book sanitize

demo: .venv/built
	$(BIN)/bayesdict demo

test: .venv/has-test
	$(BIN)/pytest -q -n auto --dist worksteal -m "not slow"

test-slow: .venv/has-test
	$(BIN)/pytest -q -n auto --dist worksteal -m slow

test-all: test test-slow

lint: .venv/has-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	PATH="$(CURDIR)/$(BIN):$$PATH" cython-lint $(filter %.pyx %.pxd,$(BUILD_INPUTS))
	$(BIN)/mypy

# The student edition starts from what the full one has read, so nothing is run or drawn again.
docs: .venv/has-docs
	$(SPHINX) -E -d docs/_build/doctrees docs docs/_build/html
	rm -rf docs/_build/student docs/_build/student-doctrees
	cp -pR docs/_build/doctrees docs/_build/student-doctrees
	$(SPHINX) -t student -d docs/_build/student-doctrees docs docs/_build/student
	$(BIN)/python docs/check_student_edition.py docs/_build/html docs/_build/student

check-site: docs
	$(BIN)/python docs/check_site.py docs/_build/html

bundle: docs
	$(BIN)/python docs/bundle.py docs/_build/student docs/_build/bayesdict-course.zip

book: docs
	$(SPHINX) -b latex -d docs/_build/doctrees docs docs/_build/book
	$(SPHINX) -b latex -t student -d docs/_build/student-doctrees docs docs/_build/student-book
	$(LATEXMK) docs/_build/book/bayesdict.tex
	$(LATEXMK) docs/_build/student-book/bayesdict.tex

# In a copy, so that the slow build does not replace the usual one.
sanitize: .venv/has-test .venv/has-lint
	rm -rf build/asan && mkdir -p build/asan
	git ls-files | tar cf - -T - | tar xf - -C build/asan
	$(BIN)/pip install -q "setuptools>=77"
	cd build/asan && BAYESDICT_REQUIRE_COMPILED=1 CFLAGS="-fsanitize=address" LDFLAGS="-fsanitize=address" \
		../../$(BIN)/python setup.py -q build_ext --inplace
	cd build/asan && PYTHONPATH="$$PWD" PYTHONMALLOC=malloc ASAN_OPTIONS=detect_leaks=0:allocator_may_return_null=1 \
		LD_PRELOAD="$$(gcc -print-file-name=libasan.so) $$(gcc -print-file-name=libstdc++.so)" \
		../../$(BIN)/python -m pytest -q -n auto

# The mark comes last, so that a set-up which failed halfway is begun again.
.venv/made:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("bayesdict needs Python 3.11 or later, not %d.%d. Name another, as in: make demo PYTHON=python3.12" % sys.version_info[:2])'
	$(PYTHON) -m venv --clear .venv
	$(BIN)/pip install -q "pip>=25.1"
	touch $@

# A module left from another commit would hide its namesake in Python.
.venv/built: $(BUILD_INPUTS) .venv/made
	@echo "Compiling bayesdict; the first time takes a few minutes."
	rm -f $@ && find bayesdict -name '*.so' -delete
	BAYESDICT_REQUIRE_COMPILED=1 $(BIN)/pip install -q -e ".[formats]"
	touch $@

.venv/has-%: pyproject.toml .venv/made | .venv/built
	$(BIN)/pip install -q --group $*
	touch $@
