PYTHON ?= python3
# More arguments for pytest, such as PYTEST_ARGS="-k cluster".
PYTEST_ARGS ?=
# Each has a lab of its own. Tests mostly wait, so three suit even two cores.
WORKERS ?= 3
# Other releases than the pinned ones, such as ANSIBLE_CORE=2.16 KUBERNETES=28.1. KUBERNETES=newest works too.
ANSIBLE_CORE ?=
KUBERNETES ?=
# REAL=1 runs an official Argo CD release in place of the stand-in. ARGOCD=2.14.21 picks another, and implies REAL=1.
ARGOCD ?=
REAL ?= $(if $(ARGOCD),1)
# Or a mirror, with a folder such as v3.5.1/ for each release.
ARGOCD_URL ?= https://github.com/argoproj/argo-cd/releases/download

ifeq ($(ANSIBLE_CORE)$(KUBERNETES),)
VENV := .cache/venv
PACKAGES := -r tests/requirements.txt
LINT := lint
else
# Each combination has a venv of its own, without the lint tools, which do not run on all of them.
release = $(if $(filter-out newest,$(2)),"$(1)==$(2).*",$(1))
VENV := .cache/venv-$(notdir $(PYTHON))-core$(ANSIBLE_CORE)-kubernetes$(KUBERNETES)
PACKAGES := -r tests/requirements-base.txt $(call release,ansible-core,$(ANSIBLE_CORE)) \
	$(call release,kubernetes,$(KUBERNETES))
LINT :=
endif

CACHE := $(CURDIR)/.cache
BIN := $(VENV)/bin
RELEASE_BIN := .cache/venv-release/bin
LINK := .cache/collections/ansible_collections/gitops/argocd

export PATH := $(CURDIR)/$(BIN):$(CACHE)/programs/bin:$(PATH)
export PYTHONPATH := $(CURDIR)/tests:$(CACHE)/collections
export ANSIBLE_COLLECTIONS_PATH := $(CACHE)/collections
export ANSIBLE_HOME := $(CACHE)/ansible
export ANSIBLE_REMOTE_TMP := $(CACHE)/ansible/remote
export PIP_CACHE_DIR := $(CACHE)/pip
export XDG_CACHE_HOME := $(CACHE)/xdg
# Or each playbook in the tests would compile the whole collection again.
unexport PYTHONDONTWRITEBYTECODE
export LAB_CRDS ?= $(abspath $(wildcard ../shared/crds))

ARGOCD_RELEASE := $(patsubst v%,%,$(or $(ARGOCD),3.5.1))
ARGOCD_BINARY := .cache/argocd/$(ARGOCD_RELEASE)/argocd
ifeq ($(REAL),1)
override LAB_ARGOCD := $(CURDIR)/$(ARGOCD_BINARY)
export LAB_ARGOCD
else ifneq ($(filter-out 0,$(REAL)),)
$(error REAL is 1 or 0, not $(REAL))
endif

PROGRAMS := etcd kubernetes-server=1.34.3 kubernetes-client=1.34.3 kustomize kubernetes-helm prometheus
# Named after the list, so that an earlier setup gains a program that is added.
PROGRAMS_DONE := .cache/programs/.done-$(firstword $(shell echo $(PROGRAMS) | cksum))
REAL_PROGRAMS := redis-server

.PHONY: help setup link argocd lint test test-full pytest molecule sanity demo bench dist docs generate release-files

help:
	@echo "make demo       start three clusters and take them to a synced fleet"
	@echo "make test       lint, pytest and molecule"
	@echo "make test-full  the same, with the slow tests"
	@echo "make lint       ruff, mypy and ansible-lint"
	@echo "make sanity     ansible-test sanity"
	@echo "make bench      the benchmarks"
	@echo "make dist       the tarball, in dist/"
	@echo "make docs       the reference, in dist/docs/"
	@echo "make generate   update the modules' docs, the schema and the other generated files"
	@echo "make release-files  the same, and the changelog for the version in galaxy.yml"
	@echo "make setup      only install the tools, into .cache"
	@echo "Add REAL=1 to run the real Argo CD $(ARGOCD_RELEASE) in place of a stand-in."

setup: link $(VENV)/.done $(PROGRAMS_DONE) $(if $(LAB_ARGOCD),.cache/programs-argocd/.done)
setup: $(if $(filter 1,$(REAL)),argocd)

link:
	@mkdir -p $(dir $(LINK))
	@test -L $(LINK) || ln -s ../../../.. $(LINK)

$(VENV)/.done: requirements.txt tests/requirements.txt tests/requirements-base.txt
	test -x $(BIN)/pip || $(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --disable-pip-version-check $(PACKAGES)
	@touch $@

.cache/venv-release/.done: requirements.txt tests/requirements-release.txt
	test -x $(RELEASE_BIN)/pip || $(PYTHON) -m venv $(@D)
	$(RELEASE_BIN)/pip install --quiet --disable-pip-version-check -r tests/requirements-release.txt
	@touch $@

$(PROGRAMS_DONE): | $(VENV)/.done
	$(BIN)/python tools/fetch_programs.py $(@D) $(PROGRAMS)
	@touch $@

.cache/programs-argocd/.done: | $(VENV)/.done
	$(BIN)/python tools/fetch_programs.py $(@D) $(REAL_PROGRAMS)
	@touch $@

argocd: | $(VENV)/.done
	@$(BIN)/python tools/fetch_argocd.py "$(ARGOCD_BINARY)" "$(ARGOCD_RELEASE)" "$(ARGOCD_URL)"

.cache/peers/.done: | $(VENV)/.done
	$(BIN)/python tools/fetch_collections.py $(@D)
	@touch $@

lint: setup .cache/peers/.done
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	ANSIBLE_COLLECTIONS_PATH=$(CACHE)/collections:$(CACHE)/peers $(BIN)/ansible-lint

test: $(LINT) pytest molecule

test-full: MARKS :=
test-full: $(if $(LINT),.cache/venv-release/.done) test

MARKS = not full
pytest: setup .cache/peers/.done
	tools/isolate $(BIN)/pytest -m "$(MARKS)" -n $(WORKERS) --dist loadfile $(PYTEST_ARGS)

# molecule remembers that a scenario is prepared, but each run has a new lab.
molecule: setup
	rm -rf .cache/ansible/tmp/molecule.*
	tools/isolate $(BIN)/python -m lab run -- molecule test --all

sanity: setup
	$(BIN)/python tools/sanity.py $(SANITY_ARGS)

demo: setup
	@tools/isolate $(BIN)/python -m lab demo

bench: setup .cache/peers/.done
	tools/isolate $(BIN)/python -m bench $(BENCH_ARGS)

dist: $(VENV)/.done
	$(BIN)/ansible-galaxy collection build --force --output-path dist

generate: link $(VENV)/.done
	$(BIN)/python -m tools.generate

# These tools call the ansible-doc that they find first.
docs release-files: export PATH := $(CURDIR)/$(RELEASE_BIN):$(PATH)

docs: link .cache/venv-release/.done
	$(RELEASE_BIN)/python tools/reference.py dist/docs

release-files: generate .cache/venv-release/.done
	$(RELEASE_BIN)/antsibull-changelog release --update-existing --reload-plugins --refresh-plugins
