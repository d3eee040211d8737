# Every target makes the environment that it needs in .venv. Recipes take WORK=folder and ARGS="options".
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
WORK ?= exp/$@
# Quoted for the shell, whatever the value holds.
quote = '$(subst ','\'',$(1))'
need = $(if $($(1)),$(call quote,$($(1))),$(error give $(1)=..., as in: make $@ $(1)=/path))
COMPILED := pyproject.toml setup.py $(wildcard sv/*.pyx sv/*/*.pyx sv/*.pxd sv/*.h)

CORPORA := sre02 sre06 sre08 sre10 sre16 polycost librispeech voxceleb folder

.PHONY: demo experiment thesis katz $(CORPORA) test test-slurm fuzz lint benchmark docs clean

demo: $(VENV)/installed
	$(BIN)/sv run demo $(ARGS) $(call quote,$(WORK))

experiment thesis katz: $(VENV)/installed
	$(BIN)/sv run $@ $(ARGS) $(call need,TASK) $(call quote,$(WORK))

$(CORPORA): $(VENV)/installed
	$(BIN)/sv run $@ $(ARGS) $(call need,CORPUS) $(call quote,$(WORK))

test: $(VENV)/developed
	$(BIN)/pytest -q -n auto --dist loadfile $(ARGS)

# Needs root, Slurm and munge. It starts a one-node cluster on loopback.
test-slurm: $(VENV)/developed
	$(BIN)/pytest -q -m slurm $(ARGS)

fuzz: $(VENV)/developed
	$(BIN)/python tests/fuzz/lists.py 180
	$(BIN)/python tests/fuzz/audio.py 180
	PYTHONPATH=tests $(BIN)/python tests/fuzz/fuzzing.py 15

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
