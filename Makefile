PYTHON ?= python3
BIN := .venv/bin
READY := .venv/ready

.PHONY: demo test lint docs bench pins

demo: $(READY)
	$(BIN)/chainwf demo

test: $(READY)
	$(BIN)/pytest -q -n auto

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: $(READY)
	$(BIN)/chainwf schema > docs/workflow.schema.json
	$(BIN)/python -c 'from chainwf.components.reference import *; print(reference_page(), end="")' > docs/components.md
	$(BIN)/python -c 'from chainwf.engines.spark.catalogue.reference import *; print(functions_page(), end="")' > docs/functions.md

bench: $(READY)
	$(BIN)/python benchmarks/chaining.py
	$(BIN)/python benchmarks/reading.py
	$(BIN)/python benchmarks/responsiveness.py
	$(BIN)/python benchmarks/spark.py
	$(BIN)/python benchmarks/serving.py

pins: $(READY)
	$(BIN)/pip freeze --exclude-editable > constraints.txt

$(READY): pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "chainwf needs Python 3.11 or later: make PYTHON=python3.11")'
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --disable-pip-version-check --constraint constraints.txt --editable '.[dev]'
	touch $@
