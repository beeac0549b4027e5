PYTHON ?= $(shell command -v python$$(cat .python-version) || echo python3)
VENV ?= .venv
BIN = $(VENV)/bin

.PHONY: demo test lint wheel bench clean

demo: $(VENV)/core.stamp
	$(BIN)/footpoint fit examples/simulated_dyeings.csv -x 'D*' -y 'LS*' --no-intercept --normalize-rows mean \
		--components 30 --target-components 4 --clip --holdout 0.2 --split random --repeats 20

test: $(VENV)/dev.stamp
	$(BIN)/pytest -q -n 2 --dist loadfile

lint: $(VENV)/dev.stamp
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

wheel: $(VENV)/dev.stamp
	PYTHON=$(BIN)/python .ci/wheel

# These two settings can tie OpenBLAS to an older processor's kernels. CASES picks cases by file or name.
bench: $(VENV)/bench.stamp
	env -u OPENBLAS_CORETYPE -u OPENBLAS_L2_SIZE $(BIN)/python -m benchmarks $(CASES)

clean:
	find src -name __pycache__ -prune -exec rm -r {} +

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/%.stamp: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable '.$(if $(filter core,$*),,[$*])'
	touch $@
