"""Telling which launcher started a process, if any did, and how a failure of MPI ends it."""

import os
import pty
import subprocess
import sys

import pytest

from hyperboard.runtime import world
from tests.helpers.running import MPIEXEC, command, execute

PMI2 = {"PMI_RANK": "0", "PMI_SIZE": "1", "SLURM_PROCID": "0", "SLURM_STEP_NUM_TASKS": "1"}
SHELL = {"SLURM_PROCID": "0", "SLURM_STEP_NUM_TASKS": "4", "SLURM_PTY_PORT": "4000"}
OPEN_MPI = {"OMPI_COMM_WORLD_RANK": "2", "OMPI_COMM_WORLD_SIZE": "3", "PMIX_RANK": "2"}
MPICH = {"PMI_RANK": "2", "PMI_SIZE": "3", "MPI_LOCALNRANKS": "3"}
SHOW = "from hyperboard.runtime.world import *; w = current_world(); s = w.gather(launched_rank())"
SEND_TO_NOBODY = """
import sys
from hyperboard.cli import main
from hyperboard.runtime.world import MpiWorld, launched_rank
if launched_rank() == 1:
    MpiWorld.sum = lambda world, numbers: world.deliver({world.size: []}, [])
sys.exit(main())
"""


@pytest.mark.parametrize(
    ("variables", "rank_and_size"),
    [
        ({}, (0, 1)),
        ({"SLURM_PROCID": "0", "SLURM_NTASKS": "4"}, (0, 1)),
        ({"SLURM_PROCID": "3", "SLURM_STEP_NUM_TASKS": "4"}, (3, 4)),
        (PMI2 | OPEN_MPI, (2, 3)),
        (PMI2 | {"PMI_ID": "1"}, (1, None)),
        (SHELL, (0, 1)),
        (SHELL | {"PMI_RANK": "0", "PMI_SIZE": "4"}, (0, 1)),
        (SHELL | OPEN_MPI, (2, 3)),
        (SHELL | MPICH, (2, 3)),
    ],
)
def test_the_innermost_launcher_counts(variables, rank_and_size, monkeypatch):
    monkeypatch.setattr(os, "environ", variables)
    assert world._launch() == rank_and_size


@pytest.mark.parametrize(("has_terminal", "size"), [(True, 1), (False, 4)])
def test_only_a_task_with_a_terminal_is_a_shell(has_terminal, size, monkeypatch):
    program = "import pty, os; os.open(os.ttyname(1), os.O_RDWR); " * has_terminal
    ours, theirs = pty.openpty()
    line = [sys.executable, "-c", program + "print(flush=True); open(0).read()"]
    with subprocess.Popen(
        line, stdin=subprocess.PIPE, stdout=theirs, start_new_session=True
    ) as task:
        os.close(theirs)
        os.read(ours, 1)
        monkeypatch.setattr(os, "environ", SHELL | {"SLURM_TASK_PID": str(task.pid)})
        assert world._launch() == (0, size)
    os.close(ours)


@pytest.mark.parametrize(("options", "variables"), [(["-pmi-port"], {}), ([], SHELL)])
def test_real_ranks_find_each_other(options, variables):
    line = [MPIEXEC, *options, "-n", 2, sys.executable, "-c", SHOW + "; s and print(s)"]
    assert execute(line, env=variables).out == "[0, 1]\n"


def test_an_error_of_mpi_ends_all_ranks_with_one_line():
    line = command("solve", "KQvK", "--backend", "numpy", ranks=2, program=("-c", SEND_TO_NOBODY))
    log = execute(line, status=1).err
    assert log.count("hyperboard:") == 1 and "MPI failed on rank 1" in log and "Invalid rank" in log
