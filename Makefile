PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
EXTRAS ?= dev
INSTALLED := $(VENV)/.installed-$(EXTRAS)
# Most pinned versions have no build for an Intel Mac, so there pip chooses.
PINS := $(if $(filter Darwin-x86_64,$(shell uname -sm | tr ' ' -)),,--constraint constraints.txt)
PIP := $(BIN)/pip install --quiet $(PINS)

.PHONY: demo install policies docs test test-airflow test-bounds test-oldest-numba test-ray test-spark test-wheel lint install-all

demo: $(VENV)/.simulator
	$(BIN)/sched-sim compare

install: $(INSTALLED)

# $(call ship,POLICY,CONFIG,ITERATIONS,FLAGS) trains a config of experiments/configs, or goes on
# with it, and copies the result into agents/shipped.
define ship
	$(BIN)/sched-sim train --config $2 --workload "$(PROFILES)" --iterations $3 $4 \
	  --out runs/policies/$2 --resume
	cp runs/policies/$2/policy.* agents/shipped/$1
endef
FITTED := agents/shipped/multi-resource/multi-resource.json

policies: $(INSTALLED)
	$(if $(PROFILES),,$(error name the folder of Decima's profiles: make policies PROFILES=FOLDER))
	$(call ship,general,general,900)
	$(call ship,benchmark,benchmark,1200)
	$(call ship,multi-resource,multi-resource,110,--objective jct \
	  --set training.teacher=tuned:$(FITTED) --set training.imitation_share=0.3)
	$(call ship,decima,decima,160)
	$(call ship,decima-batch,decima-batch,200)

docs: $(INSTALLED)
	$(BIN)/python docs/generate.py

test: $(INSTALLED)
	$(BIN)/pytest --numprocesses 2 --dist loadfile -m "not airflow and not ray and not spark and not wheel"

test-bounds: $(INSTALLED)
	NUMBA_BOUNDSCHECK=1 $(BIN)/pytest --capture=no tests/sched_sim/core/test_plain_model.py tests/released

# The other tests use the newest numba that pyproject.toml allows.
test-oldest-numba: $(INSTALLED)
	$(BIN)/pip install --quiet --upgrade --target $(VENV)/oldest-numba numba==0.62.0
	PYTHONPATH=$(abspath $(VENV))/oldest-numba $(BIN)/pytest tests/sched_sim/jit -k "not lookahead"

test-ray test-spark: test-%: $(INSTALLED) $(VENV)/.installed-%
	$(BIN)/pytest -m $*

AIRFLOW ?= 3.3.2

test-airflow: $(INSTALLED) $(VENV)/airflow-$(AIRFLOW)/bin/airflow
	AIRFLOW_ENVIRONMENT=$(VENV)/airflow-$(AIRFLOW) $(BIN)/pytest -m airflow tests/real_airflow

# Airflow pins too many packages to share our environment.
$(VENV)/airflow-%/bin/airflow:
	$(PYTHON) -m venv $(VENV)/airflow-$*
	$(VENV)/airflow-$*/bin/pip install --quiet apache-airflow==$*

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
