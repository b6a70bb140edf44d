# Each target sets up all that it needs, in .venv and .tools.
PYTHON ?= python3
PIP := .venv/bin/pip install --quiet --disable-pip-version-check --constraint constraints.txt
TORCH := $(shell grep '^torch==' constraints.txt)
export PATH := $(CURDIR)/.venv/bin:$(CURDIR)/.tools/bin:$(PATH)
export PITWATCH_TEST_DATA ?= $(abspath ../shared)

.PHONY: demo test lint install tools

install: .venv/.installed

.venv/.installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	# With no GPU, the CPU build saves gigabytes. A local mirror may have it; else PyTorch's index does.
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
	pytest --numprocesses 2 --dist worksteal

demo: install
	pitwatch export $(PITWATCH_TEST_DATA)/weights/yolov8n.pt --classes person --size 640x480 \
		--int8 --data $(PITWATCH_TEST_DATA)/data/lowlight -o out/demo/person.onnx
	pitwatch watch $(PITWATCH_TEST_DATA)/data/video/pets.avi --model out/demo/person.onnx \
		--zone "0.05,0.55 0.45,0.55 0.45,0.95 0.05,0.95" \
		--events out/demo/events.jsonl --save out/demo
