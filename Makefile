# Each target sets up all that it needs, in .venv, .venv-edge and .tools.
PYTHON ?= python3
INSTALL := pip install --quiet --disable-pip-version-check --constraint constraints.txt
PIP := .venv/bin/$(INSTALL)
TORCH := $(shell grep '^torch==' constraints.txt)
export PATH := $(CURDIR)/.venv/bin:$(CURDIR)/.tools/bin:$(PATH)
export PITWATCH_TEST_DATA ?= $(abspath ../shared)

.PHONY: demo test lint install tools

install: .venv/.installed

# With no GPU, PyTorch's CPU build saves gigabytes. A mirror may have it; if not, its own index does.
.venv/.installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	command -v nvidia-smi >/dev/null || $(PIP) '$(TORCH)+cpu' 2>/dev/null \
		|| $(PIP) '$(TORCH)+cpu' --index-url https://download.pytorch.org/whl/cpu
	$(PIP) --editable '.[train,dev]'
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

# As on an edge box: no PyTorch, and no tools.
.venv-edge/.installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv-edge
	.venv-edge/bin/$(INSTALL) --editable .
	touch $@

demo: .venv-edge/.installed
	.venv-edge/bin/pitwatch demo --save out/pitwatch-demo.mp4
	@echo "For those commands, first run: . .venv-edge/bin/activate"
