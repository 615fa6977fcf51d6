PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
PEERS := $(VENV)/node_modules/.bin

# The tests start Python thousands of times, and each start would compile the source again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test test-all quick lint bench bench-secrets check-firefox check-stories

demo: $(VENV)/.demo
	@$(BIN)/ccw demo

test: lint
	$(BIN)/pytest -n 5 --dist worksteal -m "not slow"

test-all: lint
	$(BIN)/pytest -n 5 --dist worksteal

# All that needs neither claude nor a browser.
quick: lint
	$(BIN)/pytest -n 4 --dist worksteal -m "not claude and not browser and not slow"

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache --no-logo

# The page's tests again, in the Firefox on PATH. The latest Playwright needs commands that Firefox ESR lacks.
check-firefox: $(VENV)/.dev $(VENV)/for-firefox
	CCW_TEST_BROWSER=firefox PYTHONPATH=$(VENV)/for-firefox $(BIN)/pytest tests/ui

$(VENV)/for-firefox: | $(VENV)/.dev
	$(BIN)/pip install --quiet --target $@ playwright==1.62.0

# TRANSCRIPTS is a folder of Claude Code transcripts. Without it, some are generated.
# ONLY="files live" runs those parts. tests/bench/__main__.py lists them.
bench: $(VENV)/.dev
	-test -d $(PEERS) || npm install --silent --prefix $(VENV) ccusage@20.0.24
	PATH="$(abspath $(PEERS)):$$PATH" $(BIN)/python -m tests.bench $(TRANSCRIPTS) $(addprefix --only=,$(ONLY))

# Masking on the corpus beside two scanners, and on hostile text.
bench-secrets: $(VENV)/.dev $(VENV)/scanners/.installed
	$(BIN)/python -m tests.redact.corpus.compare --peers $(VENV)/scanners/bin
	$(BIN)/python -m tests.redact.corpus.hostile

$(VENV)/scanners/.installed: | $(VENV)/.dev
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/pip install --quiet credsweeper==1.19.5 detect-secrets==1.5.0
	touch $@

# Looks for wrong results in random stories. SEEDS="7 31" plays only those.
COUNT ?= 1000
FIRST ?= 1
JOBS ?= 8
check-stories: $(VENV)/.dev
	$(BIN)/python -m tests.stories --count $(COUNT) --first $(FIRST) --jobs $(JOBS) $(SEEDS)

# One stamp for each extra, so the demo does not wait for the test tools.
$(VENV)/.%: pyproject.toml
	test -x $(BIN)/pip || $(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --editable '.[$*]'
	touch $@

include deploy/targets.mk
