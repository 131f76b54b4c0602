PYTHON ?= python3
# More arguments for pytest, such as PYTEST_ARGS="-k cluster".
PYTEST_ARGS ?=

CACHE := $(CURDIR)/.cache
BIN := .cache/venv/bin
LINK := .cache/collections/ansible_collections/gitops/argocd

export PATH := $(CACHE)/venv/bin:$(CACHE)/programs/bin:$(PATH)
export PYTHONPATH := $(CURDIR)/tests:$(CACHE)/collections
export ANSIBLE_COLLECTIONS_PATH := $(CACHE)/collections
export ANSIBLE_HOME := $(CACHE)/ansible
export PIP_CACHE_DIR := $(CACHE)/pip
export XDG_CACHE_HOME := $(CACHE)/xdg
export LAB_CRDS ?= $(abspath $(wildcard ../shared/crds))

PROGRAMS := etcd kubernetes-server=1.34.3 kubernetes-client=1.34.3 kustomize
REAL_PROGRAMS := redis-server kubernetes-helm

.PHONY: help setup lint test test-full pytest molecule sanity demo bench

help:
	@echo "make demo       start three clusters and take them to a synced fleet"
	@echo "make test       lint, pytest and molecule"
	@echo "make test-full  the same, with the slow tests"
	@echo "make lint       ruff, mypy and ansible-lint"
	@echo "make sanity     ansible-test sanity"
	@echo "make bench      the benchmarks"
	@echo "make setup      only install the tools, into .cache"

setup: .cache/venv/.done .cache/programs/.done $(if $(LAB_ARGOCD),.cache/programs-argocd/.done)
	@mkdir -p $(dir $(LINK))
	@test -L $(LINK) || ln -s ../../../.. $(LINK)

.cache/venv/.done: requirements.txt tests/requirements.txt
	test -x $(BIN)/pip || $(PYTHON) -m venv .cache/venv
	$(BIN)/pip install --quiet --disable-pip-version-check -r tests/requirements.txt
	@touch $@

.cache/programs/.done: | .cache/venv/.done
	$(BIN)/python tools/fetch_programs.py $(@D) $(PROGRAMS)
	@touch $@

.cache/programs-argocd/.done: | .cache/venv/.done
	$(BIN)/python tools/fetch_programs.py $(@D) $(REAL_PROGRAMS)
	@touch $@

.cache/peers/.done: | .cache/venv/.done
	$(BIN)/python tools/fetch_collections.py $(@D)
	@touch $@

lint: setup
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/ansible-lint

test: lint pytest molecule

test-full: MARKS :=
test-full: test

MARKS = not full
pytest: setup
	tools/isolate $(BIN)/pytest -m "$(MARKS)" $(PYTEST_ARGS)

molecule: setup
	tools/isolate $(BIN)/python -m lab run -- molecule test --all

sanity: setup
	$(BIN)/python tools/sanity.py $(SANITY_ARGS)

demo: setup
	@tools/isolate $(BIN)/python -m lab demo

bench: setup .cache/peers/.done
	tools/isolate $(BIN)/python -m bench $(BENCH_ARGS)
