# Each target installs what it needs into .venv, and needs only Python 3.11 or later.
PYTHON ?= python3
BIN := $(CURDIR)/.venv/bin
export PATH := $(BIN):$(PATH)
# With it set, each of the tests' many processes would compile the sources anew.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test test-cluster faults lint

demo: .venv/installed-mpich
	"$(BIN)/mpiexec" -n 2 hyperboard solve KRBvKR
	"$(BIN)/hyperboard" probe "3k4/4r3/3K4/3B4/8/8/8/5R2 w - - 0 1"
	"$(BIN)/hyperboard" verify KRBvKR

test: .venv/installed-test
	"$(BIN)/pytest" -n 2 --dist loadfile

# Slurm and network namespaces need root. As root this installs Debian's packages for them.
test-cluster: .venv/installed-test
	if [ "$$(id -u)" = 0 ]; then .ci/debian-packages slurmctld slurmd slurm-client munge iproute2; fi
	"$(BIN)/pytest" -m cluster --timeout 3600 --durations 0

faults: .venv/installed-test
	"$(BIN)/python" -m tests.faults

lint: .venv/installed-lint
	"$(BIN)/ruff" check .
	"$(BIN)/ruff" format --check .
	"$(BIN)/mypy" hyperboard
	"$(BIN)/lint-imports"

# The stem names an extra of setup.cfg.
.venv/installed-%: setup.cfg
	test -x .venv/bin/pip || $(PYTHON) -m venv .venv
	.venv/bin/pip install --quiet --disable-pip-version-check --editable '.[mpich,$*]'
	touch $@
