PYTHON ?= python3
BIN := .venv/bin
PYTEST := $(BIN)/pytest -q -rfEs -n auto --dist worksteal

.PHONY: install demo test test-learning test-packaging test-system lint speed costs

install: .venv/installed

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install -q -c constraints.txt -e '.[dev]'
	touch $@

demo: install
	$(BIN)/rlatlas bench demo --out build/demo/results
	$(BIN)/rlatlas site build --results published --results build/demo/results --out build/demo/site

test: install
	$(PYTEST)

test-learning: install
	$(PYTEST) -m learning $(ARGS)

test-packaging: install
	$(PYTEST) -m packaging

test-system: install
	$(PYTEST) -m system

lint: install
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/pyright

# RLtools is many times slower without a current BLAS, so it gets conda-forge's OpenBLAS.
PEERS := $(CURDIR)/build/peers
BLAS := $(PEERS)/openblas

speed: install $(PEERS)/installed
	env -u OPENBLAS_CORETYPE -u OPENBLAS_L2_SIZE \
		CPATH=$(BLAS)/include LIBRARY_PATH=$(BLAS)/lib LD_LIBRARY_PATH=$(BLAS)/lib \
		$(BIN)/python -m rlatlas.benchmarks.speed $(PEERS)/venv/bin/python $(ARGS)

costs: install
	$(BIN)/python -m rlatlas.benchmarks.speed.costs $(ARGS)

$(PEERS)/installed: benchmarks/speed/requirements.txt
	micromamba create -q -y -p $(BLAS) -c conda-forge openblas
	ln -sf libopenblas.so $(BLAS)/lib/libblas.so
	$(PYTHON) -m venv $(PEERS)/venv
	$(PEERS)/venv/bin/pip install -q -r $<
	$(PEERS)/venv/bin/pip install -q --no-deps gymnax==0.0.9 # rejax fails with gymnax 1.
	touch $@
