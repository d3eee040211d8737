# Every target makes the environment that it needs in .venv. Recipes take WORK=folder and ARGS="options".
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
WORK ?= exp/$@
# Quoted for the shell, whatever the value holds.
quote = '$(subst ','\'',$(1))'
need = $(if $($(1)),$(call quote,$($(1))),$(error give $(1)=..., as in: make $@ $(1)=/path))
COMPILED := pyproject.toml setup.py $(wildcard sv/*.pyx sv/*/*.pyx sv/*.pxd sv/*.h)

.PHONY: demo experiment test lint benchmark docs clean

demo: $(VENV)/installed
	$(BIN)/sv run demo $(ARGS) $(call quote,$(WORK))

experiment: $(VENV)/installed
	$(BIN)/sv run $@ $(ARGS) $(call need,TASK) $(call quote,$(WORK))

test: $(VENV)/developed
	$(BIN)/pytest -q -n auto --dist loadfile $(ARGS)

lint: $(VENV)/developed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/shellcheck --external-sources --shell=bash recipes/*/*.sh bin/.stage .ci/run

benchmark: $(VENV)/developed
	$(BIN)/python -m benchmarks $(ARGS) $(call quote,$(WORK))

# Rewrites what is generated from the stages: docs/stages.md and the names in bin/.
docs: $(VENV)/installed
	$(BIN)/python docs/generate.py

$(VENV)/installed: $(COMPILED)
	test -x $(BIN)/pip || $(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --editable .
	touch $@

$(VENV)/developed: $(COMPILED)
	test -x $(BIN)/pip || $(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --editable '.[dev]'
	touch $@ $(VENV)/installed

clean:
	rm -rf $(VENV) build dist *.egg-info
	find sv -name '*.so' -delete
