PREFERRED_PYTHON := python$(shell cat .python-version)
NEWEST_PYTHON ?= python3.15
# Only the optional CatBoost needs the preferred version. The newest is looked up from /, since
# pyenv would apply .python-version here.
PYTHON ?= $(shell $(PREFERRED_PYTHON) -V >/dev/null 2>&1 && echo $(PREFERRED_PYTHON) \
	|| { cd / && $(NEWEST_PYTHON) -c "import sys; print(sys.executable)"; })
BIN := .venv/bin
UV := $(BIN)/uv
READY := .venv/.ready

.PHONY: run quick test lint reproduce gather benchmark peers docs pin setup compatibility

run: $(READY)  ## Train the cascade on all of MNIST
	$(BIN)/dbcascade run experiments/mnist.yaml

quick: $(READY)  ## A small experiment that ends in seconds
	$(BIN)/dbcascade run experiments/quick.yaml

test: $(READY)
	$(BIN)/pytest -n 2

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

reproduce: $(READY)  ## PAPER=name selects one paper; FULL=1 runs its whole protocol
	$(BIN)/dbcascade reproduce $(PAPER) $(if $(filter-out 0,$(FULL)),--full)

gather: $(READY)  ## Copy what reproduce wrote into docs/
	$(BIN)/python -m benchmarks.gather

benchmark: $(READY)  ## Peers that `make peers` has not installed are listed as not run
	$(BIN)/python -m benchmarks.run
	$(BIN)/python -m benchmarks.direct_comparison
	$(BIN)/python -m benchmarks.text
	$(BIN)/python -m benchmarks.non_iid
	$(BIN)/python -m benchmarks.regression
	$(BIN)/python -m benchmarks.decisions
	$(BIN)/python -m benchmarks.speed

peers: $(READY)
	$(UV) pip install --python $(BIN)/python desdeo-brb==1.1.0
	$(UV) venv --allow-existing --python 3.9 .envs/deep_forest
	$(UV) pip install --python .envs/deep_forest/bin/python -r benchmarks/peers/deep_forest.txt
	$(UV) venv --allow-existing --python 3.11 .envs/autogluon
	$(UV) pip install --python .envs/autogluon/bin/python -r benchmarks/peers/autogluon.txt
	$(UV) venv --allow-existing --python 3.11 .envs/realmlp
	$(UV) pip install --python .envs/realmlp/bin/python -r benchmarks/peers/realmlp.txt

compatibility: $(READY)  ## The tests with the lowest allowed libraries, and on the newest Python
	$(UV) venv --clear --python $(PYTHON) .envs/lowest
	$(UV) pip install --quiet --python .envs/lowest/bin/python --resolution lowest-direct -e .
	$(UV) pip install --quiet --python .envs/lowest/bin/python -e ".[dev]"
	.envs/lowest/bin/pytest -n 2
	$(UV) venv --clear --python $(NEWEST_PYTHON) .envs/newest
	$(UV) pip install --quiet --python .envs/newest/bin/python -e ".[dev]"
	.envs/newest/bin/pytest -n 2

docs: $(READY)  ## Generate docs/api.md and docs/cli.md
	$(BIN)/python docs/build_api.py
	$(BIN)/python docs/build_cli.py

pin: $(READY)  ## XGBoost needs NVIDIA's large library only for several GPUs, so it is left out
	$(UV) pip compile --quiet --universal --no-header --no-annotate --upgrade --python-version 3.14 \
		--no-emit-package nvidia-nccl-cu13 --extra dev pyproject.toml -o requirements.txt

setup: $(READY)

$(READY): pyproject.toml requirements.txt
	test -x $(UV) || { $(PYTHON) -m venv .venv && $(BIN)/pip install --quiet uv; }
	$(UV) pip install --quiet --compile-bytecode --python $(BIN)/python --no-deps \
		-r requirements.txt -e .
	touch $@
