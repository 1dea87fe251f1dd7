# Both `make demo` and `make test` need only Python 3, pip and make: they build .conda/ first.

PYTHON ?= python3
BIN := .conda/bin
BOOTSTRAP := build/bootstrap

.PHONY: demo test test-all lint paper environment

demo: environment
	$(BIN)/python -m clef.saturate --check

test: environment
	$(BIN)/python -m pytest -n 2 --dist loadgroup

# With the tests that are marked slow, and more generated programs.
test-all: environment
	CLEF_EXAMPLES=25 $(BIN)/python -m pytest -n 2 --dist loadgroup -m ""

# The tables and figures of papers/design.md. It times programs, so let nothing else run.
paper: environment
	$(BIN)/python papers/design.py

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

# Without bytecode, which a read-only setting may never let Python write, commands start slowly.
.conda/.installed: .conda/.created pyproject.toml
	$(BIN)/python -m pip install --quiet --editable '.[dev]'
	$(BIN)/python -m compileall -q -j 0 -x '/(site-packages|test|lib2to3)/' .conda/lib/python3.12
	$(BIN)/python -m compileall -q clef emit hypergraph proofs
	touch $@
