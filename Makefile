# Each target sets up all that it needs, in .venv, .venv-edge and .tools.
PYTHON ?= python$(shell cat .python-version)
INSTALL := pip install --quiet --disable-pip-version-check --constraint constraints.txt
export PATH := $(CURDIR)/.venv/bin:$(CURDIR)/.tools/bin:$(PATH)
export PITWATCH_TEST_DATA ?= $(abspath ../shared)

.PHONY: demo test lint install tools

install: .venv/.installed

.venv/.installed: pyproject.toml constraints.txt .python-version
	$(PYTHON) -m venv --clear .venv
	.venv/bin/$(INSTALL) --editable '.[train,dev]'
	touch $@

tools:
	scripts/install-test-tools.sh

lint: install
	ruff check .
	ruff format --check .
	mypy
	lint-imports

test: lint tools
	OMP_NUM_THREADS=1 pytest --numprocesses 2 --dist worksteal

# As on an edge box: no PyTorch and no tools, so a newer Python will do.
.venv-edge/.installed: pyproject.toml constraints.txt
	python3 -m venv --clear .venv-edge
	.venv-edge/bin/$(INSTALL) --editable .
	touch $@

demo: .venv-edge/.installed
	.venv-edge/bin/pitwatch demo --save out/pitwatch-demo.mp4
	@echo "For those commands, first run: . .venv-edge/bin/activate"
