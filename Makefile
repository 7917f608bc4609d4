PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
EXTRAS ?= dev
INSTALLED := $(VENV)/.installed-$(EXTRAS)
# Most pinned versions have no build for an Intel Mac, so there pip chooses.
PINS := $(if $(filter Darwin-x86_64,$(shell uname -sm | tr ' ' -)),,--constraint constraints.txt)
PIP := $(BIN)/pip install --quiet $(PINS)

.PHONY: demo install policies docs test test-bounds test-oldest-numba test-ray test-spark test-wheel lint install-all

demo: $(VENV)/.simulator
	$(BIN)/sched-sim compare

install: $(INSTALLED)

# Each policy's config in experiments/configs, and its iterations. `general` is the others' start.
POLICIES := general:700 benchmark:400 multi-resource:150 decima:160 decima-batch:200

policies: $(INSTALLED)
	$(if $(PROFILES),,$(error name the folder of Decima's TPC-H profiles: make policies PROFILES=FOLDER))
	set -e; for policy in $(POLICIES); do \
	  name=$${policy%:*}; \
	  $(BIN)/sched-sim train --config $$name --workload "$(PROFILES)" --seed 1 \
	    --iterations $${policy#*:} --out runs/policies/$$name --resume; \
	  cp runs/policies/$$name/policy.* agents/shipped/$$name; \
	done

docs: $(INSTALLED)
	$(BIN)/python docs/generate.py

test: $(INSTALLED)
	$(BIN)/pytest --numprocesses 2 --dist loadfile -m "not ray and not spark and not wheel"

test-bounds: $(INSTALLED)
	NUMBA_BOUNDSCHECK=1 $(BIN)/pytest --capture=no tests/sched_sim/core/test_plain_model.py tests/released

# The other tests use the newest numba that pyproject.toml allows.
test-oldest-numba: $(INSTALLED)
	$(BIN)/pip install --quiet --upgrade --target $(VENV)/oldest-numba numba==0.62.0
	PYTHONPATH=$(abspath $(VENV))/oldest-numba $(BIN)/pytest tests/sched_sim/jit -k "not lookahead"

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

# All but what training needs, since PyTorch brings gigabytes of CUDA libraries on Linux.
$(VENV)/.simulator: pyproject.toml constraints.txt
	$(PYTHON) -m venv $(VENV)
	sed -n '/^dependencies/,/^]/s/^ *"\(.*\)",/\1/p' $< | grep -Ev '^(torch|tensorboard)' > $@.txt
	$(PIP) --requirement $@.txt
	$(PIP) --no-deps --editable .
	touch $@

$(VENV)/.installed-%: pyproject.toml constraints.txt
	$(PYTHON) -m venv $(VENV)
	$(PIP) --editable ".[$*]"
	touch $@ $(VENV)/.simulator
