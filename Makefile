# Both `make demo` and `make test` need only Python 3, pip and make: they build .conda/ first.

PYTHON ?= python3
BIN := .conda/bin
BOOTSTRAP := build/bootstrap

.PHONY: demo test lint environment

demo: environment
	$(BIN)/python -m clef.saturate --check

test: environment
	$(BIN)/python -m pytest -n 2

lint: environment
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

environment: .conda/.installed

# The stamps are written last, so that an interrupted step runs again.
.conda/.created: environment.yml
	$(PYTHON) -m pip install --quiet --upgrade --target $(BOOTSTRAP) py-rattler pyyaml
	PYTHONPATH=$(BOOTSTRAP) $(PYTHON) tools/create_environment.py environment.yml .conda
	touch $@

.conda/.installed: .conda/.created pyproject.toml
	$(BIN)/python -m pip install --quiet --editable '.[dev]'
	touch $@
