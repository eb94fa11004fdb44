PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test bench

.venv/installed: setup.cfg pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --editable ".[study,dask,package,dev]"
	touch $@

demo: .venv/installed
	$(BIN)/python -m spacy project run all .
	$(BIN)/nerfr tag training/sample/crf-efficiency assets/sample/hi/raw.txt --to text

bench: .venv/installed
	$(BIN)/python -m benchmarks $(ARGS)

test: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/pytest --numprocesses 2 --dist worksteal --quiet
