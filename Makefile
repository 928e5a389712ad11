# Each target does its own set-up, in .venv. All that it needs is Python 3.11 or later.
PYTHON ?= python3
BIN := .venv/bin
REQUIRE_3_11 := -c 'import sys; sys.version_info >= (3, 11) or sys.exit( \
  "Cogpit needs Python 3.11 or later, and this is %d.%d. Name a newer one, as in: make play PYTHON=python3.11" \
  % sys.version_info[:2])'

.PHONY: play test quick lint docs bench soak stubs lock screenshots bytecode

play: .venv/runtime
	@$(BIN)/python -m cogpit.from_variables

# Two of the workers begin with the container tests, which mostly wait for Docker.
test: bytecode
	$(BIN)/pytest -n 4 --dist loadgroup $(TESTS)

quick: bytecode
	$(BIN)/pytest -n 2 --dist loadgroup -m "not (containers or browser or slow)" $(TESTS)

lint: .venv/dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	scripts/biome check --error-on-warnings
	$(BIN)/mypy
	$(BIN)/lint-imports
	scripts/stubs --check

docs: .venv/dev
	$(BIN)/python scripts/site

bench: bytecode benchmarks/peers/.kaggle benchmarks/peers/.overcooked benchmarks/peers/.inspect benchmarks/peers/.jaxmarl
	$(BIN)/python benchmarks/speed.py $(PARTS)

soak: bytecode
	$(BIN)/python benchmarks/soak.py $(MATCHES)
	$(BIN)/python benchmarks/league_soak.py $(LEAGUE_MATCHES)
	$(BIN)/python benchmarks/weather_soak.py $(WEATHER_MATCHES)

stubs: .venv/dev
	scripts/stubs

lock: .venv/runtime
	scripts/lock

screenshots: .venv/dev
	$(BIN)/python scripts/screenshots

# Tests start hundreds of interpreters, and Python may have been told not to keep its bytecode.
bytecode: .venv/dev
	$(BIN)/python -m compileall -q proto baselines player referee arena

# A .venv keeps the interpreter that made it, so one with an older Python is made again.
.venv/runtime: pyproject.toml requirements/runtime.txt deploy/Dockerfile
	@$(BIN)/python $(REQUIRE_3_11) 2>/dev/null || { $(PYTHON) $(REQUIRE_3_11) && $(PYTHON) -m venv --clear .venv; }
	@$(BIN)/pip --version >/dev/null 2>&1 || $(BIN)/python -m ensurepip --default-pip >/dev/null
	$(BIN)/pip install --quiet --disable-pip-version-check -r requirements/runtime.txt
	$(BIN)/pip install --quiet --disable-pip-version-check --no-deps --editable .
	@touch $@

.venv/dev: .venv/runtime requirements/dev.txt
	$(BIN)/pip install --quiet --disable-pip-version-check -r requirements/dev.txt
	@touch $@

benchmarks/peers/.%: benchmarks/peers/%.txt
	$(PYTHON) -m venv --clear $@
	$@/bin/pip install --quiet --disable-pip-version-check --no-deps -r $< || { rm -rf $@; exit 1; }
