# Python 3.14 is preferred, because the onnx and vi extras have no build for 3.15. Each name is also
# tried from /: here, pyenv's shims follow .python-version and fail if that version is absent.
PRINT_EXECUTABLE := import sys; assert sys.version_info >= (3, 14); print(sys.executable)
PYTHON ?= $(or $(shell for name in python3.14 python3 python3.15; do for directory in . /; do \
	(cd $$directory && $$name -c '$(PRINT_EXECUTABLE)' 2>/dev/null) && exit; done; done), \
	$(error Python 3.14 or later is required. Install it, or run: make PYTHON=/path/to/python))
PRINT_VERSION := import sys; print(*sys.version_info[:2], sep=".")
BIN := .venv/bin
INSTALLED := .venv/installed
# spaCy reaches a GPU through CuPy, whose build has to match torch's CUDA version.
CUPY := import torch; cuda = torch.version.cuda; print(cuda and f"cupy-cuda{cuda[:2]}x==14.3.0" or "")

.PHONY: install selftrain docs test test-examples test-hub

install: $(INSTALLED)

$(INSTALLED): requirements.txt pyproject.toml setup.py
	@version=$$("$(PYTHON)" -c '$(PRINT_VERSION)') || exit; \
	if [ "$$version" != "$$($(BIN)/python -c '$(PRINT_VERSION)' 2>/dev/null)" ]; then \
		echo "Creating .venv with Python $$version."; "$(PYTHON)" -m venv --clear .venv || exit; \
	fi; \
	if [ "$$version" != 3.14 ]; then \
		echo "The onnx and vi extras require Python 3.14 and are left out."; \
		echo "The tests of ONNX export and of Vietnamese segmentation (PhoBERT, twins) will skip."; \
	fi
	$(BIN)/python -m pip install --quiet -r requirements.txt -e .
	@if nvidia-smi -L >/dev/null 2>&1; then \
		cupy=$$($(BIN)/python -c '$(CUPY)'); \
		if [ -n "$$cupy" ]; then $(BIN)/python -m pip install --quiet "$$cupy"; \
		else echo "There is an NVIDIA card, but this build of torch has no CUDA."; fi; \
	fi
	@touch $@

selftrain: $(INSTALLED)
	$(BIN)/python -m spacy project run selftrain . $(ARGS)

docs: $(INSTALLED)
	$(BIN)/python docs/generate_reference.py

test: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	OMP_NUM_THREADS=1 $(BIN)/python -m pytest -n auto --maxprocesses 4 --dist worksteal

test-examples: $(INSTALLED)
	$(BIN)/python -m pytest -m hub tests/test_hub_examples.py

test-hub: $(INSTALLED)
	$(BIN)/python -m pytest -m hub
