PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
EXTRAS ?= dev
INSTALLED := $(VENV)/.installed-$(EXTRAS)

.PHONY: demo test test-bounds test-ray test-spark test-wheel lint install-all

demo: $(INSTALLED)
	$(BIN)/sched-sim compare

test: $(INSTALLED)
	$(BIN)/pytest --numprocesses 2 --dist loadfile -m "not ray and not spark and not wheel"

test-bounds: $(INSTALLED)
	NUMBA_BOUNDSCHECK=1 $(BIN)/pytest --capture=no tests/sched_sim/core/test_plain_model.py tests/released

test-ray test-spark: test-%: $(INSTALLED) $(VENV)/.installed-%
	$(BIN)/pytest -m $*

test-wheel: $(INSTALLED)
	$(BIN)/pytest -m wheel

lint: $(INSTALLED) $(VENV)/.installed-spark
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/clang-format --dry-run --Werror $$(git ls-files '*.java')
	$(BIN)/python -c "from agents._live.build import lint; lint()"

install-all: $(INSTALLED) $(VENV)/.installed-spark $(VENV)/.installed-ray

$(VENV)/.installed-%: pyproject.toml constraints.txt
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --constraint constraints.txt --editable ".[$*]"
	touch $@
