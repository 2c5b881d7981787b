# To test on a cluster of your own: make test TEST_KUBECONFIG=path TEST_IMAGE=mongo:8.0
PYTHON ?= python3
BIN := .venv/bin
COLLECTION := .venv/collections/ansible_collections/operatorless/mongodb
LAB := PYTHONPATH=tests $(BIN)/python -m lab
# More than two cores would suggest, because a test spends most of each restart waiting for the DNS cache.
IN_PARALLEL := --numprocesses 4 --dist loadfile

export PATH := $(CURDIR)/$(BIN):$(PATH)
export ANSIBLE_COLLECTIONS_PATH := $(CURDIR)/.venv/collections
export TEST_IMAGE
# Or each of the many playbook runs would compile the collection anew.
unexport PYTHONDONTWRITEBYTECODE

ifdef TEST_KUBECONFIG
CLUSTER := install
TEST_IMAGE := $(or $(TEST_IMAGE),mongo:8.0)
ON_CLUSTER := export KUBECONFIG="$(abspath $(TEST_KUBECONFIG))";
else
CLUSTER := lab-up
ON_CLUSTER := eval "$$($(LAB) env)";
endif

.PHONY: test test-long lint unit integration molecule bench faults simulate demo install lab-up lab-down lab-env
.PHONY: cores core-oldest core-newest core-sample
.NOTPARALLEL:

test: lint unit integration molecule core-sample

lint: install
	ruff check .
	ruff format --check .
	mypy
	PYTHONPATH=.:tests python -m lint.scripts
	ansible-lint --offline
	antsibull-docs lint-collection-docs --plugin-docs .
	PYTHONPATH=.:tests python -m lint.sanity

unit: install
	pytest tests/unit --numprocesses 2

integration: $(CLUSTER)
	$(ON_CLUSTER) pytest tests/integration $(IN_PARALLEL) -m "not long and not alone"
	$(ON_CLUSTER) pytest tests/integration -m "not long and alone"

# The tests that are too slow for `make test`. Four at once can starve two cores until writes and waits time out.
test-long: $(CLUSTER)
	$(ON_CLUSTER) pytest tests/integration $(IN_PARALLEL) --maxprocesses 3 -m "long and not alone"
	$(ON_CLUSTER) pytest tests/integration -m "long and alone"

molecule: $(CLUSTER)
	$(ON_CLUSTER) ls extensions/molecule/*/molecule.yml | cut -d / -f 3 | \
		xargs --max-procs 2 --max-args 1 timeout 600 molecule test --scenario-name

# The oldest and the newest ansible-core and libraries, each in a venv of its own.
# NEWEST_PYTHON spares the download of a Python.
NEWEST_PYTHON ?= $$(PYTHONPATH=tests $(BIN)/python -c 'from lab import tools; print(tools.newest_python())')
CORE_TESTS ?= $(patsubst %,tests/unit/test_%.py,access proxies atlas_http certificates messages serial) \
	$(patsubst %,tests/integration/test_%.py,access package awx bad_input general_modules)
FLOORS = $(shell sed -n 's/>=/==/p' requirements.txt)

define on_core
$(2) -m venv .venv/cores/$(1)
.venv/cores/$(1)/bin/pip install --quiet --upgrade $(3) -r requirements.txt ansible-builder ansible-runner pytest-timeout
.venv/cores/$(1)/bin/pip list --format freeze | grep -iE "^(ansible-core$$(sed -n 's/>=.*//p' requirements.txt | xargs printf '|%s'))=="
$(ON_CLUSTER) PATH="$(CURDIR)/.venv/cores/$(1)/bin:$$PATH" pytest -m "not long" $(CORE_TESTS)
endef

cores: core-oldest core-newest

core-oldest: $(CLUSTER)
	$(call on_core,oldest,$(PYTHON),ansible-core==2.18.0 $(FLOORS))

# Templates work differently before ansible-core 2.19, so every playbook is started there, and one deploys.
core-sample:
	$(MAKE) core-oldest CORE_TESTS="tests/unit/test_messages.py tests/unit/test_serial.py \
		tests/integration/test_trail.py::test_a_change_leaves_who_what_and_how_it_ended_and_no_change_leaves_nothing"

core-newest: $(CLUSTER)
	$(call on_core,newest,"$(NEWEST_PYTHON)",ansible-core)

# Without --foreground, Ctrl-C would not reach these three.
bench: lab-up .venv/peers
	$(ON_CLUSTER) PYTHONPATH=.:tests timeout --foreground 21600 python -m benchmarks.speed $(ARGS)

# kubernetes.core, from the community package.
.venv/peers: | .venv/installed
	$(BIN)/pip install --quiet --no-deps --no-compile --target $@.new --upgrade ansible
	mv $@.new $@

faults: lab-up
	$(ON_CLUSTER) PYTHONPATH=.:tests timeout --foreground 57600 python -m faults.campaign $(ARGS)

simulate: install
	PYTHONPATH=.:tests timeout --foreground 14400 python -m simulation $(ARGS)

demo: lab-up
	$(ON_CLUSTER) timeout 300 ansible-playbook -i examples/replset.yml operatorless.mongodb.deploy
	$(ON_CLUSTER) timeout 60 lab exec -- python examples/client.py demo notes-admin-connection

lab-up: install
	$(LAB) up

lab-down: install
	$(LAB) down

lab-env: install
	@$(LAB) env

install: .venv/installed

# Messages go to standard error, because the output of lab-env is evaluated.
.venv/installed: requirements.txt tests/requirements.txt
	$(PYTHON) -m venv .venv >&2
	$(BIN)/pip install --quiet --requirement tests/requirements.txt >&2
	mkdir -p $(COLLECTION)
	for part in galaxy.yml meta playbooks plugins roles; do ln -sfn "../../../../../$$part" $(COLLECTION)/$$part; done
	touch $@
