PYTHON ?= python3
BIN := .venv/bin
PYTEST := $(BIN)/pytest --numprocesses 2 --dist loadfile

.PHONY: run install test test-slow lint

run: .venv/has-service
	$(BIN)/rlyard up $(ARGS)

install: .venv/has-everything

test: install
	$(PYTEST)

test-slow: install
	$(PYTEST) -m slow

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/has-service: pyproject.toml constraints.txt | $(BIN)/pip
	$(BIN)/pip install --constraint constraints.txt --editable '.[box2d,games,prover]'
	touch $@

.venv/has-everything: pyproject.toml constraints.txt | $(BIN)/pip
	$(BIN)/pip install --constraint constraints.txt --editable '.[atari,box2d,games,mujoco,postgres,prover,redis,s3,dev]'
	touch $@ .venv/has-service
