# SPDX-License-Identifier: MIT
PYTHON ?= python3
BIN := .venv/bin
OUT ?= out/quickstart
FIGURE := --x cores --by policy --baseline policy=none --log

.PHONY: quickstart setup setup-test test-quick test test-all lint results validation clean
.NOTPARALLEL:

quickstart: setup
	$(BIN)/pinfold sweep quickstart -o $(OUT)
	$(BIN)/pinfold plot $(OUT) $(FIGURE) -o $(OUT)/figure.pdf
	$(BIN)/pinfold plot $(OUT) $(FIGURE) -o $(OUT)/figure.png

# An upgrade of Python, or a move of this folder, breaks the environment. It is then made again.
setup:
	@scripts/install-packages
	@test ! -e .venv/installed || $(BIN)/pip --version >/dev/null 2>&1 || rm -rf .venv
	@$(MAKE) -s .venv/installed

setup-test: setup
	@scripts/install-packages llvm arm64 test
	@$(MAKE) -s .venv/installed-test

.venv/installed: pyproject.toml
	@echo "Making the Python environment"
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --disable-pip-version-check --editable .
	$(BIN)/python -m compileall -q harness/pinfold
	touch $@

.venv/installed-test: .venv/installed
	$(BIN)/pip install --quiet --disable-pip-version-check --editable '.[test]'
	touch $@

test-quick: setup-test
	$(BIN)/pytest -n auto -m 'not full' tests/unit

# Builds come first, so that their progress shows.
test test-all: setup-test
	for machine in cortex-a7 cascadelake cortex-a53-poe; do \
		$(BIN)/pinfold build --machine $$machine >/dev/null && \
		$(BIN)/pinfold build --machine $$machine --kernel-config debug >/dev/null || exit; \
	done
	$(BIN)/pytest -n auto --durations=20 $(if $(filter test,$@),-m 'not full')

lint: setup-test
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache
	$(BIN)/python scripts/lint_c.py

results: setup-test
	$(BIN)/python scripts/write_results.py

# With PINFOLD_GEM5 set, this includes gem5. A missed target is a result too.
validation: setup
	$(BIN)/pinfold validate --results results/validation || test $$? = 1
	$(BIN)/python scripts/write_tables.py

clean:
	rm -rf .venv out
