"""A chain of jobs under a real Slurm, which runs as one node on the loopback interface."""

import os
import pty
import re
import shlex
import shutil
import socket
import subprocess
import tempfile
from contextlib import ExitStack
from pathlib import Path

import pytest

from hyperboard.layouts.ending import Ending
from tests.helpers.endings import header_of, litter, right_digest
from tests.helpers.running import ROOT, call, command, execute, started

pytestmark = pytest.mark.skipif(
    os.getuid() or not all(map(shutil.which, ("slurmctld", "slurmd", "sbatch", "munged"))),
    reason="needs root, Slurm and munge",
)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def configuration(home):
    host = socket.gethostname().partition(".")[0]
    settings = {
        "ClusterName": "test",
        "SlurmctldHost": f"{host}(127.0.0.1)",
        "SlurmctldPort": free_port(),
        "SlurmdPort": free_port(),
        "CommunicationParameters": "NoCtldInAddrAny,NoInAddrAny",
        "SlurmUser": "root",
        # A requeued job waits for its old credential to expire.
        "AuthInfo": f"socket={home}/munge.socket,cred_expire=20",
        "StateSaveLocation": home / "state",
        "SlurmdSpoolDir": home / "spool",
        **{f"{daemon}PidFile": home / f"{daemon}.pid" for daemon in ("Slurmctld", "Slurmd")},
        "ProctrackType": "proctrack/linuxproc",
        "TaskPlugin": "task/none",
        "SelectType": "select/cons_tres",
        "SelectTypeParameters": "CR_CPU",
        "SchedulerParameters": "sched_interval=2",
        "SlurmdParameters": "config_overrides",
        "ReturnToService": 2,
        "NodeName": f"{host} NodeAddr=127.0.0.1 CPUs=2 RealMemory=4000",
        "PartitionName": "test Nodes=ALL Default=YES State=UP",
    }
    return "".join(f"{key}={value}\n" for key, value in settings.items())


@pytest.fixture
def controller(monkeypatch):
    with ExitStack() as stack:
        home = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        home.chmod(0o755)
        (home / "spool").mkdir()
        (home / "slurm.conf").write_text(configuration(home))
        monkeypatch.setenv("SLURM_CONF", str(home / "slurm.conf"))
        monkeypatch.setenv("PYTHONPATH", str(ROOT))
        execute(["mungekey", "--create", "--keyfile", home / "munge.key"])
        files = [f"--{kind}-file={home}/munge.{kind}" for kind in ("key", "pid", "seed")]
        munge = started(["munged", "--foreground", f"--socket={home}/munge.socket", *files])
        stack.enter_context(munge).wait_until((home / "munge.socket").exists)
        controller = stack.enter_context(started(["slurmctld", "-D"]))
        node = stack.enter_context(started(["slurmd", "-D"]))
        node.wait_until(lambda: "idle" in execute(["sinfo"], status=None).out, pause=0.5)
        yield controller
        execute(["scancel", "--partition", "test"])  # whatever a failed test left running
        controller.wait_until(queue_is_empty, pause=0.5)


def queue_is_empty():
    return not execute(["squeue", "--noheader"]).out


def facts(job_id):
    return dict(re.findall(r"(\w+)=(\S*)", execute(["scontrol", "show", "job", job_id]).out))


def test_a_chain_with_a_checkpoint_and_a_requeue(controller, tmp_path, monkeypatch):
    last, middle = "KRRvKR.7x7.dtm", "KRRvK.7x7.dtm"
    monkeypatch.setattr("hyperboard.jobs.slurm.batch_jobs.CELLS_WORTH_A_RANK", 10**5)  # three men
    game = Ending.from_name(last).material, "--board", "7x7", "--metric", "dtm"
    site = "--ranks", 2, "--partition", "test", "--launcher", "srun --mpi=pmi2 --kill-on-bad-exit=1"
    scripts = tmp_path / "the job's $cripts"
    call("submit", *game, *site, "--dir", "my tables", "--scripts", scripts)
    slow = scripts / f"{middle}.sbatch"  # so that the signal finds it at work
    slow.write_text(slow.read_text().replace(" solve ", " solve --backend numpy "))
    numbers = dict(line.split() for line in execute([scripts / "submit.sh"]).out.splitlines())
    assert len(numbers) == 4

    log = slow.with_suffix(".log")
    controller.wait_until(lambda: log.exists() and "ply 0" in log.read_text())
    execute(["scancel", "--batch", "--signal", "USR1", numbers[middle]])
    controller.wait_until(queue_is_empty, timeout=900, pause=1)

    assert re.search(r"(?s)stopped by SIGUSR1.*resuming after ply", log.read_text())
    ended = {name: facts(number) for name, number in numbers.items()}
    assert {job["JobState"] for job in ended.values()} == {"COMPLETED"}
    assert ended[middle]["Restarts"] == "1"
    assert ended[last]["StartTime"] >= ended[middle]["EndTime"]
    header = header_of(last, tmp_path / "my tables")
    assert (header.digest, header.provenance["ranks"]) == (right_digest(last), 2)
    assert not litter(tmp_path / "my tables")


def test_submit_hands_jobs_to_sbatch_and_plain_srun_is_refused(controller, tmp_path):
    (job,) = call("submit", "KQvK", "--ranks", 2, "--submit", "--json").rows
    controller.wait_until(queue_is_empty, pause=1)
    assert facts(job["job_id"])["JobState"] == "FAILED"
    assert "srun with the right --mpi" in (tmp_path / "slurm/small.dtc.log").read_text()
    assert "invalid partition" in (
        call("submit", "KQvK", "--partition", "absent", "--submit", status=1).complaint()
    )


def test_a_job_from_inside_another_compiles_within_its_memory(controller, tmp_path, monkeypatch):
    (job,) = call("submit", "KQvK", "--launcher", "srun --mpi=pmi2", "--json").rows
    monkeypatch.setenv("HYPERBOARD_CACHE", str(tmp_path / "cold"))  # only now: submit compiles too
    execute(["salloc", "--ntasks=1", "--mem=100M", "slurm/submit.sh"])
    controller.wait_until(queue_is_empty, pause=1)
    peak_bytes = header_of("KQvK.dtc", tmp_path / "tables").provenance["peak_bytes_per_rank"]
    print(f"{peak_bytes:,} of {job['bytes_per_rank']:,} bytes")
    assert list(tmp_path.glob("cold/*/seal")) and 1.1 * peak_bytes < job["bytes_per_rank"]


def test_a_command_in_a_slurm_shell_runs_as_one_process(controller, tmp_path):
    solve = shlex.join(command("solve", "KvK", "--backend", "numpy"))
    shell = ["bash", "-c", f"if [ -t 0 ]; then {solve} 2> log; fi; true"]
    ours, theirs = pty.openpty()
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)
    subprocess.run(["srun", "-n2", "--mpi=pmi2", "--pty", *shell], timeout=100, **streams)
    os.close(ours)
    os.close(theirs)
    assert "on 1 rank;" in (tmp_path / "log").read_text()
