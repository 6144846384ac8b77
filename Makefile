PYTHON ?= python3
VENV ?= .venv

# The tests start thousands of processes, and each would compile the sources anew.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test lint commands bench fuzz

demo: $(VENV)/installed
	$(VENV)/bin/witseal demo

test: $(VENV)/installed-dev
	$(VENV)/bin/pytest -n auto --dist worksteal

lint: $(VENV)/installed-dev
	$(VENV)/bin/ruff check .
	$(VENV)/bin/ruff format --check .
	$(VENV)/bin/mypy --strict witseal action
	$(VENV)/bin/lint-imports

# Writes docs/commands.md from the help of every command.
commands: $(VENV)/installed-dev
	$(VENV)/bin/python -m tests.docs.command_reference

# A regular install in a venv of its own, since an editable one starts more slowly.
# ONLY=NAME runs just benchmarks/NAME.py.
bench:
	$(PYTHON) -m venv .venv-bench
	.venv-bench/bin/pip install --quiet 'pip>=25.2'
	.venv-bench/bin/pip install --quiet '.[all]' pytest
	.venv-bench/bin/python benchmarks/run.py $(ONLY)

# A minute for each target. ONLY=NAME runs just fuzz/targets/NAME.py.
fuzz: $(VENV)/installed-dev
	$(VENV)/bin/pip install --quiet 'pip>=25.1'
	$(VENV)/bin/pip install --quiet --group fuzz
	$(VENV)/bin/python -m fuzz $(ONLY)

$(VENV)/bin/pip:
	$(PYTHON) -m venv $(VENV)

$(VENV)/installed: pyproject.toml | $(VENV)/bin/pip
	$(VENV)/bin/pip install --quiet --editable .
	touch $@

$(VENV)/installed-dev: pyproject.toml | $(VENV)/bin/pip
	$(VENV)/bin/pip install --quiet --editable '.[dev]'
	touch $@
