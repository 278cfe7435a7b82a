is_recent = $(shell $(1) -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null && echo $(1))
PYTHON ?= $(or $(call is_recent,python3),$(call is_recent,python3.13),$(call is_recent,python3.12),$(call is_recent,python3.11),\
	$(error Python 3.11 or later is needed; name it with PYTHON=))
BIN := .venv/bin
# Half of a full run is spent waiting for servers and timeouts, so two cores keep five workers busy.
WORKERS ?= 5
PYTEST := $(BIN)/pytest --dist loadfile --no-loadscope-reorder
INSTALL := $(BIN)/uv pip install --quiet --python $(BIN)/python

.PHONY: install install-dev install-train install-gpu install-deploy image demo test quick lint kafka chaos wordpress plugin bench gpu-check wheel schemas lock

# The two wheels overwrite each other, so once the GPU's is there, no later install may bring the CPU's.
INSTALL += $(if $(wildcard .venv/gpu-excludes),--excludes .venv/gpu-excludes)

install: .venv/.main ## Create .venv with what the main job needs
install-dev: .venv/.dev
install-train: .venv/.train ## Add torch and transformers

install-gpu: .venv/.main ## Swap onnxruntime for onnxruntime-gpu
	$(BIN)/uv pip uninstall --quiet --python $(BIN)/python onnxruntime onnxruntime-gpu
	echo onnxruntime > .venv/gpu-excludes
	$(INSTALL) --excludes .venv/gpu-excludes --constraint constraints.txt --editable '.[gpu]'

install-deploy: ## Helm, Kubernetes and Compose for tests/deploy; needs micromamba
	test -d build/deploy-tools/bin || micromamba create --quiet --yes --prefix $(CURDIR)/build/deploy-tools \
		--channel conda-forge kubernetes-helm kubernetes-server etcd docker-compose

image: ## Build the image on Debian's packages and run the demo in it; needs root, buildah and mmdebstrap
	scripts/check_image.sh $(ARGS)

demo: .venv/.main ## Play a made-up news day onto the desk
	$(BIN)/headline-monitor demo $(ARGS)

test: .venv/.dev
	$(PYTEST) --numprocesses $(WORKERS) $(ARGS)

quick: .venv/.dev ## The everyday loop: all that needs no broker, server, browser or torch
	$(PYTEST) --numprocesses 2 -m 'not slow' $(ARGS)

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

kafka: ## A real Kafka on 127.0.0.1:9092; needs Java 17 and Maven
	$(PYTHON) -m scripts.local_kafka $(ARGS)

plugin: ## The WordPress plugin, as build/headline-monitor.zip
	mkdir -p build && cd deploy/wordpress && $(PYTHON) -m zipfile --create ../../build/headline-monitor.zip headline-monitor

wordpress: .venv/.dev plugin ## From a post to a published fix, on a real WordPress in a browser; needs Debian, PHP and MariaDB
	$(BIN)/python -m scripts.wordpress_story $(ARGS)

chaos: .venv/.dev ## The default models through 300 faults; ARGS=--help for other sizes
	$(BIN)/python -m scripts.chaos $(ARGS)

bench: .venv/.bench ## Time the monitor beside transformers and CTranslate2
	$(BIN)/python -m benchmarks $(ARGS)

# It installs only where there is nothing to run with, so a machine with no network uses what it has.
gpu-check: ## Compare CUDA's answers with the CPU's at full size, and time both
	@test -x $(BIN)/python || $(PYTHON) -c 'import scripts.gpu_check' 2>/dev/null || $(MAKE) install-gpu
	@$$(test -x $(BIN)/python && echo $(BIN)/python || echo $(PYTHON)) -m scripts.gpu_check $(ARGS)

wheel: .venv/.main
	$(BIN)/uv build --quiet --wheel --out-dir build/dist

schemas: .venv/.main
	$(BIN)/python -m scripts.write_schemas

lock: $(BIN)/uv
	$(BIN)/uv pip compile --quiet pyproject.toml --extra dev --extra bench --universal --python-version 3.11 \
		--no-header --no-annotate --output-file constraints.txt

$(BIN)/uv:
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --disable-pip-version-check uv

.venv/.main: pyproject.toml constraints.txt | $(BIN)/uv
	$(INSTALL) --compile-bytecode --constraint constraints.txt --editable .
	@touch $@

.venv/.%: pyproject.toml constraints.txt .venv/.main
	$(INSTALL) --constraint constraints.txt --editable '.[$*]'
	@touch $@
