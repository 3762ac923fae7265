"""A fresh installation with all that it depends on: without MPI, and then with Open MPI."""

import signal

import pytest

from tests.helpers.endings import digest_of, header_of, prepare, right_digest, solving
from tests.helpers.installing import AWAY, built_wheel, install, new_environment
from tests.helpers.running import MPIEXEC, execute, run, started

NAME = "KRBvKR.5x5.dtm"


@pytest.fixture(scope="module")
def programs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("installation")
    programs = new_environment(folder / "venv")
    install(programs, built_wheel(folder))
    return programs


@pytest.fixture(scope="module")
def open_mpi(programs):
    """Return the command line of the installation on three ranks."""
    install(programs, "openmpi")
    launcher = [programs / "mpiexec", "--allow-run-as-root", "--oversubscribe"]
    return [*launcher, "--mca", "btl", "self,sm", "-n", 3, programs / "hyperboard"]


def test_without_any_mpi_library(programs):
    outcome = execute([programs / "hyperboard", *solving(NAME, "tables")], env=AWAY)
    assert digest_of(outcome) == right_digest(NAME) and "MPI library: none" in outcome.err


def test_mpich_and_open_mpi_give_one_digest(open_mpi, tmp_path):
    outcomes = {
        "MPICH": run(*solving(NAME, "MPICH"), ranks=3),
        "Open MPI": execute([*open_mpi, *solving(NAME, "Open MPI")], env=AWAY),
    }
    for library, outcome in outcomes.items():
        assert digest_of(outcome) == right_digest(NAME)
        assert header_of(NAME, tmp_path / library).provenance["mpi"].startswith(library)


def test_selftest_under_open_mpi(open_mpi):
    assert "MPI: Open MPI" in execute([*open_mpi, "selftest"], env=AWAY).out


def test_mpich_resumes_what_a_signal_stopped_under_open_mpi(open_mpi, tmp_path):
    prepare("KQvKR.dtc", tmp_path)
    words = solving("KQvKR.dtc", tmp_path, "--stop-flag", "flag")
    with started([*open_mpi, *words, "--backend", "numpy"], env=AWAY) as job:
        job.wait_until(lambda: "ply 0" in job.err)
        job.process.send_signal(signal.SIGUSR1)
        assert "stopped by SIGUSR1" in job.finish(status=75).err
    outcome = run(*words, ranks=2)
    assert "resuming" in outcome.err and digest_of(outcome) == right_digest("KQvKR.dtc")


def test_each_librarys_launcher_is_refused_by_the_other(open_mpi, programs, tmp_path):
    mpich_launches = [MPIEXEC, "-n", 3, programs / "hyperboard"]
    open_mpi_launches = [*open_mpi[:-1], MPIEXEC.replace("mpiexec", "hyperboard")]
    for line in (mpich_launches, open_mpi_launches):
        outcome = execute([*line, "solve", "KQvK"], status=2, env=AWAY)
        assert outcome.err.count("hyperboard: ") == 1 and "launcher" in outcome.err
    assert not list(tmp_path.iterdir())
