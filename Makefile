# Each target sets up what it needs in $(VENV). Stamp files there make that happen once,
# and again when pyproject.toml changes.
VENV ?= .venv
PYTHON ?= python3

BIN := $(VENV)/bin
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check
# Development runs on one known torch. Users get the range in pyproject.toml.
TORCH := torch==2.13.0
QUESTION := Where was the designer of the Heron pump born?

ifneq ($(filter rewriting pretrain benchmarks,$(MAKECMDGOALS)),)
ifndef DATA
$(error Name the folder of data sets, as in `make $(MAKECMDGOALS) DATA=path/to/data`)
endif
endif

.PHONY: demo test quick lint ollama llm router conversations rewriting pretrain benchmarks

demo: $(VENV)/base.stamp
	$(BIN)/wikimem index examples/vault
	$(BIN)/wikimem ask --vault examples/vault -k 3 "$(QUESTION)"

test: $(VENV)/dev.stamp
	$(BIN)/python -m pytest --numprocesses auto --maxprocesses 4 --dist loadfile $(ARGS)

quick: $(VENV)/dev.stamp
	$(MAKE) test ARGS="-m 'not slow' $(ARGS)"

lint: $(VENV)/dev.stamp
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

ollama: $(VENV)/base.stamp
	PYTHON=$(BIN)/python sh scripts/ollama.sh

llm: $(VENV)/base.stamp
	PYTHON=$(BIN)/python sh scripts/ollama.sh serve

router: $(VENV)/train.stamp
	$(BIN)/python -m pretraining.router
	$(BIN)/python -m pretraining.extractor

conversations: $(VENV)/base.stamp
	$(BIN)/python -m pretraining.conversations

rewriting: $(VENV)/train.stamp
	$(BIN)/python -m pretraining.spelling $(DATA)
	$(BIN)/python -m pretraining.follow_ups $(DATA)

pretrain: $(VENV)/dev.stamp
	$(BIN)/python -m pretraining.pretrain $(DATA)

benchmarks: $(VENV)/base.stamp
	$(BIN)/python -m benchmarks.people $(DATA)
	$(BIN)/python -m benchmarks.recall $(DATA)

$(VENV)/base.stamp: pyproject.toml
	test -x $(BIN)/python || $(PYTHON) -m venv $(VENV)
	$(INSTALL) --editable .
	@touch $@

$(VENV)/train.stamp: $(VENV)/base.stamp
	$(INSTALL) $(TORCH)
	$(INSTALL) --editable ".[train]"
	@touch $@

# pip reads dependency groups from 25.1 on.
$(VENV)/dev.stamp: $(VENV)/train.stamp
	$(INSTALL) "pip>=25.1"
	$(INSTALL) --editable ".[internalize,langchain]" --group dev
	@touch $@
