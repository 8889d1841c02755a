PYTHON ?= python3
BIN := .venv/bin
# Python compiles a module when it is first used, and most of torch never is.
# Many images forbid keeping the result, and each process that a test starts would then compile torch anew.
unexport PYTHONDONTWRITEBYTECODE
INSTALL := $(BIN)/python -m pip install --quiet --no-compile --constraint requirements.lock

.PHONY: demo test quick lint docs install lock

demo: .venv/installed
	$(BIN)/reprior demo --report demo-report.html

# Two test processes with one thread each. For a part: make test ARGS=tests/cli
test: .venv/installed-dev
	OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 $(BIN)/python -m pytest -n 2 --dist loadfile -ra $(ARGS)

# All but the tests that are marked slow.
quick:
	$(MAKE) test ARGS="-m 'not slow' $(ARGS)"

docs: .venv/installed-dev
	NO_MKDOCS_2_WARNING=1 $(BIN)/mkdocs build --strict

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

install: .venv/installed-dev

# It keeps the versions that it has. For newer ones: make lock ARGS=--upgrade
lock:
	uv pip compile --quiet --universal --python-version 3.11 --all-extras --no-annotate --no-header $(ARGS) \
		pyproject.toml --output-file requirements.lock

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml requirements.lock | $(BIN)/pip
	@echo "Installing into .venv. torch is large, so the first time takes a few minutes."
	$(INSTALL) --editable .
	@touch $@

.venv/installed-dev: pyproject.toml requirements.lock | $(BIN)/pip
	@echo "Installing into .venv. torch is large, so the first time takes a few minutes."
	$(INSTALL) --editable ".[dev]"
	@touch $@ .venv/installed
