# Each target sets up all that it needs, in .venv and .tools.
PYTHON ?= python3
PIP := .venv/bin/pip install --quiet --disable-pip-version-check --constraint constraints.txt
TORCH := $(shell grep '^torch==' constraints.txt)
export PATH := $(CURDIR)/.venv/bin:$(CURDIR)/.tools/bin:$(PATH)
export PITWATCH_TEST_DATA ?= $(abspath ../shared)
WEIGHTS ?= $(PITWATCH_TEST_DATA)/weights/yolov8n.pt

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

demo: install
	pitwatch export $(WEIGHTS) --classes person -o out/person.onnx
	cd out && pitwatch demo --model person.onnx
