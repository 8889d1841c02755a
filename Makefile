PYTHON ?= python3
BIN := .venv/bin
# Python compiles a module when it is first used, and most of torch never is.
# Many images forbid keeping the result, and each process that a test starts would then compile torch anew.
unexport PYTHONDONTWRITEBYTECODE
INSTALL := $(BIN)/python -m pip install --quiet --no-compile --constraint requirements.lock
# Two test processes with one thread each.
ONE_THREAD := OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1
# npm writes this file at the end of an install.
NODE_MODULES := node_modules/.package-lock.json
PYTEST := -m pytest -n 2 --dist loadfile -ra

.PHONY: demo test quick test-lowest test-compose lint docs install lock

demo: .venv/installed
	$(BIN)/reprior demo --report demo-report.html

# For a part: make test ARGS=tests/cli
test: .venv/installed-dev
	$(ONE_THREAD) $(BIN)/python $(PYTEST) $(ARGS)

# All but the tests that are marked slow.
quick:
	$(MAKE) test ARGS="-m 'not slow' $(ARGS)"

# The quick tests, with the lowest version that pyproject.toml allows of each dependency.
test-lowest: .venv-lowest/installed
	$(ONE_THREAD) .venv-lowest/bin/python $(PYTEST) -m 'not slow' $(ARGS)

# Builds the images and runs the stack, on Docker or Podman. Run it whenever the Dockerfile or a Compose file changes.
test-compose: .venv/installed-dev
	$(BIN)/python -m pytest -v tests/compose $(ARGS)

docs: .venv/installed-dev
	NO_MKDOCS_2_WARNING=1 $(BIN)/mkdocs build --strict

lint: .venv/installed-dev $(NODE_MODULES)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	npm run --silent lint

install: .venv/installed-dev

# It keeps the versions that it has. For newer ones: make lock ARGS=--upgrade
lock:
	uv pip compile --quiet --universal --python-version 3.11 --all-extras --no-annotate --no-header $(ARGS) \
		pyproject.toml --output-file requirements.lock

# The page's linter and type checker, and axe-core for its tests.
$(NODE_MODULES): package-lock.json
	npm ci --no-audit --no-fund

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

# With --no-deps each version is the declared one, so the install fails if another package needs a later one.
.venv-lowest/installed: pyproject.toml
	uv venv --quiet --allow-existing --python $(PYTHON) .venv-lowest
	uv pip compile --quiet --resolution lowest-direct --no-deps --extra postgres --extra s3 \
		--python .venv-lowest pyproject.toml > .venv-lowest/lowest.txt
	uv pip install --quiet --python .venv-lowest --constraint .venv-lowest/lowest.txt --editable ".[dev]"
	@touch $@
