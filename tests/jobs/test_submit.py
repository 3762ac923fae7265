"""`submit`. The scripts run here against stand-ins for Slurm, and in `cluster/` under Slurm."""

import json
import os
import re
import shlex
import shutil
import signal
from pathlib import Path

import pytest

from hyperboard.layouts.ending import Ending
from tests.helpers.endings import header_of, litter, prepare, right_digest
from tests.helpers.running import MPIEXEC, ROOT, call, execute, refused, started

AWKWARD = 'it\'s a "folder" $(touch hacked) `touch hacked` $HOME; *'
JOB_FILE = "partition = big\naccount = chess-1\nmodule = gcc/13 openmpi/5.0\ntime = 2h\n"


pytestmark = pytest.mark.usefixtures("fixed_speeds")


def directives(script):
    with open(script) as file:
        return dict(re.findall(r"^#SBATCH --([a-z-]+)=?(.*)", file.read(), re.MULTILINE))


def test_jobs_are_sized_by_the_dry_run_and_chained(calls):
    limits = "--memory", "2G", "--time", "100h"
    jobs = {
        job["name"]: job for job in call("submit", "KRNvKNN", *limits, "--submit", "--json").rows
    }
    assert "small.dtc" in jobs and list(jobs)[-1] == "KRNvKNN.dtc"
    last = jobs["KRNvKNN.dtc"]
    assert last["after"] == ["small.dtc"]
    (plan,) = call("dry-run", "KRNvKNN", "--ranks", last["ranks"], "--json").rows
    asked = directives(last["script"])
    assert int(asked["ntasks"]) == last["ranks"] > 1 and "requeue" in asked
    assert plan["peak_bytes_per_rank"] < int(asked["mem-per-cpu"][:-1]) << 20 <= 2 << 30
    assert 2 * plan["expected_seconds"] < 60 * int(asked["time"]) == last["seconds"] < 3600
    waits = ":".join(jobs[name]["job_id"] for name in last["after"])
    assert calls.read_text().splitlines()[-1] == (
        f"sbatch --parsable --kill-on-invalid-dep=yes --dependency=afterok:{waits} "
        "KRNvKNN.dtc.sbatch"
    )


@pytest.mark.parametrize("most", [100, 5, 1])
def test_each_job_waits_for_all_that_it_needs_however_few_may_be_queued(most, calls, a_job_each):
    game = "--board", "4x4", "--metric", "dtz50"
    jobs = call("submit", "KPvKP", *game, "--max-jobs", most, "--submit", "--json").rows
    ready = {}  # for each job, the endings that are solved when it ends
    for job in jobs:
        words = shlex.split(Path(job["script"]).read_text().partition(" solve ")[2])
        assert words[words.index("--metric") + 1] == "dtz50"
        solved = set().union(*(ready[name] for name in job["after"]))
        for material in words[: words.index("--board")]:
            ending = Ending.from_name(f"{material}.4x4.dtz50")
            assert solved >= set(ending.smaller), (job["name"], material)
            solved.add(ending)
        ready[job["name"]] = solved
    assert ending.name == "KPvKP.4x4.dtz50" and len(jobs) == min(most, len(solved))


def test_submitting_twice_queues_nothing_twice(calls, tmp_path, a_job_each):
    def numbers(*materials):
        rows = call("submit", *materials, "--board", "4x4", "--submit", "--json").rows
        return {row["name"].partition(".")[0]: row["job_id"] for row in rows}

    first = numbers("KQvK")
    assert first == numbers("KQvK") == {"KvK": "1", "KQvK": "2"}
    assert not execute([tmp_path / "slurm/submit.sh"]).out
    assert numbers("KQvKQ", "--scripts", "elsewhere") == first | {"KQvKQ": "3"}
    assert "afterok:2 " in calls.read_text().splitlines()[-1]
    assert "may be queued" in refused("submit", "KQvKR", "--board", "4x4", "--max-jobs", 2)

    call("solve", "KvK", "--board", "4x4")
    (tmp_path / "queue").write_text("2|KQvK.4x4.dtc|FAILED|0|None|\n3|another's|RUNNING|0|None|\n")
    assert "whose job has ended" in call("submit", "--queue", "elsewhere/submit.jobs", status=1).err
    assert numbers("KQvKQ") == {"KQvK": "4", "KQvKQ": "5"}
    (tmp_path / "bin/squeue").write_text("#!/bin/sh\necho no controller >&2; exit 1\n")
    assert "no controller" in call("submit", "KQvK", "--board", "4x4", "--submit", status=1).err
    assert len(calls.read_text().splitlines()) == 5
    call("solve", "KQvKQ", "--board", "4x4")
    assert not litter(tmp_path / "tables")


def test_the_sites_nodes_and_lines_reach_the_script(tmp_path):
    (tmp_path / "site").write_text(
        "#SBATCH -N3\n#SBATCH --ntasks-per-node=4\n#SBATCH --exclusive\n#SBATCH -C [a|b]&c\n"
        "header = export WHO='us # all'\n#SBATCH --gres=tmp:1G  # scratch\n"
    )
    options = ["--nodes", 3, "--ranks-per-node", 4, "--exclusive", "--constraint", "[a|b]&c"]
    options += ["--header", "export WHO='us # all'", "--header=--gres=tmp:1G"]
    scripts = []
    for words in (["--job-file", "site"], options):
        (job,) = call("submit", "KQvK", *words, "--json").rows
        scripts.append(Path(job["script"]).read_text())
    asked = directives(job["script"])
    assert scripts[0] == scripts[1] and "--gres=tmp:1G\nexport WHO='us # all'\n" in scripts[0]
    assert [asked[key] for key in ("nodes", "ntasks", "ntasks-per-node")] == ["3", "12", "4"]
    assert asked["constraint"] == "[a|b]&c" and "exclusive" in asked
    assert int(asked["mem"][:-1]) << 20 >= 4 * job["bytes_per_rank"] and "mem-per-cpu" not in asked


def test_a_quoted_hash_in_a_directive_is_no_comment(tmp_path):
    (tmp_path / "site").write_text('#SBATCH --comment="run #2"  # ours\n')
    (job,) = call("submit", "KQvK", "--job-file", "site", "--json").rows
    assert directives(job["script"])["comment"] == '"run #2"'


def test_a_stored_list_of_jobs_and_a_stored_record_are_understood(calls, tmp_path):
    """KvK is with job 7, and KQvK waits for it."""
    shutil.copytree(ROOT / "tests/fixtures/submitted-1", tmp_path, dirs_exist_ok=True)
    (tmp_path / "queue").write_text("7|KvK.4x4.dtc|RUNNING|0|None|\n")
    assert call("submit", "--queue", "submit.jobs").out == "KQvK.4x4.dtc 1\n"
    assert "afterok:7 " in calls.read_text()


def test_packing_is_passed_on_and_allowed_for():
    plain, packed = (call("submit", "KRPvKR", *more, "--json").rows[0] for more in ([], ["--pack"]))
    assert " --pack " in Path(packed["script"]).read_text() and packed["seconds"] > plain["seconds"]


def test_a_job_that_is_requeued_without_progress_gives_up(calls, tmp_path):
    launcher = """sh -c 'for flag; do :; done; touch "$flag"'"""  # it stops at once
    (job,) = call("submit", "KQvK", "--launcher", launcher, "--json").rows
    line, env = [tmp_path / job["script"]], {"SLURM_JOB_ID": "42"}
    execute(line, status=75, env=env)
    (run := tmp_path / "tables/KQvK.dtc.work/run-0").mkdir(parents=True)
    (run / "1.checkpoint").touch()
    execute(line, status=75, env=env)
    assert "2 runs in a row made no progress" in execute(line, status=1, env=env).err
    assert calls.read_text() == "scontrol requeue 42\n" * 2


def test_nothing_is_submitted_unasked_or_for_tables_that_are_there(calls, tmp_path):
    assert "To submit them, run slurm/submit.sh" in call("submit", "KRvK", "--board", "4x4").out
    call("solve", "KRvK", "--board", "4x4")
    assert "already" in call("submit", "KRvK", "--board", "4x4", "--submit").out
    assert not calls.exists()


def test_a_script_solves_and_awkward_paths_stay_text(calls, tmp_path):
    where = "--dir", AWKWARD, "--scripts", f"{AWKWARD} too"
    how = "--launcher", f"{MPIEXEC} -n 2", "--layout", "rotated", "--confirm"
    game = "--board", "3x5", "--double-step", "yes", "--metric", "dtz50"
    (job,) = call("submit", "KPvK", *game, *where, *how, "--submit", "--json").rows
    execute([tmp_path / job["script"]])
    header = header_of("KPvK.3x5.double.dtz50", tmp_path / AWKWARD)
    assert header.digest == right_digest("KPvK.3x5.double.dtz50")
    assert header.provenance["layout"] == "rotated" and header.provenance["confirmed_by"]
    assert not list(tmp_path.rglob("hacked")) and "scontrol" not in calls.read_text()


@pytest.mark.parametrize("number", [signal.SIGUSR1, signal.SIGTERM])
def test_a_script_saves_on_a_signal_and_requeues_itself_unless_told_to_end(number, calls, tmp_path):
    calls.touch()
    prepare("KQvKR.dtc", tmp_path / "tables")
    (job,) = call("submit", "KQvKR", "--launcher", f"{MPIEXEC} -n 2", "--json").rows
    script = tmp_path / job["script"]
    script.write_text(script.read_text().replace(" solve ", " solve --backend numpy "))  # slowly
    with started([script], env={"SLURM_JOB_ID": "42"}) as batch:
        batch.wait_until(lambda: "ply 0" in batch.err)
        batch.process.send_signal(number)
        batch.finish(status=75)
    assert calls.read_text() == "scontrol requeue 42\n" * (number == signal.SIGUSR1)
    assert call("status", "--json").rows[-1]["state"] == "checkpointed"


def test_a_script_that_fails_is_not_requeued(calls, tmp_path):
    (job,) = call("submit", "KQvK", "--launcher", "false", "--json").rows
    execute([tmp_path / job["script"]], status=1)
    assert not calls.exists()


def test_a_job_that_sbatch_refuses_is_reported(calls, tmp_path):
    (tmp_path / "bin" / "sbatch").write_text("#!/bin/sh\necho no such partition >&2; exit 1\n")
    assert "no such partition" in call("submit", "KQvK", "--submit", status=1).complaint()


@pytest.mark.parametrize(
    "content",
    [
        JOB_FILE.encode(),
        JOB_FILE.replace("\n", "\r\n").encode("utf-16"),
        b'[slurm]\nPartition: "big"  # ours\n\naccount chess-1\ntime=02:00:00\n'
        b'modules = ["gcc/13", "openmpi/5.0"]',
        b"#!/bin/bash\n#SBATCH --partition=big\n#SBATCH --account chess-1\n#SBATCH -t 2:00:00\n"
        b"module load gcc/13\nmodule load openmpi/5.0\n",
    ],
    ids=range(4),
)
def test_a_job_file_says_the_same_as_options(content, tmp_path):
    (tmp_path / "site").write_bytes(content)
    options = "--partition big --account chess-1 --module gcc/13 --module openmpi/5.0 --time 2h"
    scripts = []
    for words in (["--job-file", "site"], options.split()):
        (job,) = call("submit", "KQvK", *words, "--json").rows
        scripts.append((tmp_path / job["script"]).read_text())
    assert scripts[0] == scripts[1]
    assert "--partition=big\n" in scripts[0] and "module load openmpi/5.0 " in scripts[0]


def test_module_commands_are_kept_in_their_order(tmp_path):
    lines = ["purge", "--force purge", "use -a /opt/modules", "swap gcc intel", "load mpich"]
    (tmp_path / "site").write_text("".join(f"module {line}\n" for line in [*lines, "add a b"]))
    (job,) = call("submit", "KQvK", "--job-file", "site", "--module", "unload a", "--json").rows
    written = re.findall(r"(?m)^module (.*) \|\| exit 1$", Path(job["script"]).read_text())
    assert written == [*lines, "load a", "load b", "unload a"]


def test_a_banner_around_the_number_does_no_harm(calls, tmp_path, a_job_each):
    sbatch = tmp_path / "bin" / "sbatch"
    banner = "printf 'Welcome; 300 hours are left \\377\\n\\n'"
    sbatch.write_text(sbatch.read_text().replace("\n", f"\n{banner}\n"))
    jobs = call("submit", "KQvK", "--submit", "--json").rows
    assert [job["job_id"] for job in jobs] == ["1", "2"] and "afterok:1 " in calls.read_text()
    sbatch.write_text(f"#!/bin/sh\n{banner}\n")
    assert "no number" in call("submit", "KRvK", "--submit", status=1).complaint()


def test_a_job_inherits_no_limit_from_the_one_that_submits_it(calls, tmp_path, monkeypatch):
    inherited = ["SLURM_MEM_PER_NODE", "SLURM_STEP_NUM_TASKS", "SLURM_CPUS_PER_TASK", "PMI_FD"]
    for name in [*inherited, "SLURM_CONF"]:
        monkeypatch.setenv(name, "1")
    (tmp_path / "bin" / "sbatch").write_text("#!/bin/sh\nenv > seen; echo 7\n")
    (job,) = call("submit", "KQvK", "--launcher", "sh -c env", "--submit", "--json").rows
    seen = (tmp_path / "slurm" / "seen").read_text()
    assert "SLURM_CONF=" in seen and not any(name in seen for name in inherited)
    seen = execute([tmp_path / job["script"]]).out
    assert "SLURM_CONF=" in seen and "SLURM_MEM_PER_NODE" not in seen


def test_a_table_that_is_unconfirmed_or_incomplete_is_not_taken_as_done(tmp_path):
    words = "KvK", "--board", "4x4"
    call("solve", *words, "--shard-above", "1")
    assert call("submit", *words, "--confirm", "--json").rows
    next(tmp_path.glob("tables/*.shards/0.h5")).unlink()
    assert "is incomplete" in refused("submit", *words)


def test_an_option_wins_over_the_job_file(tmp_path):
    (tmp_path / "site").write_text(JOB_FILE)
    outcome = call("submit", "KQvK", "--job-file", "site", "--partition", "small", "--json")
    asked = directives(json.loads(outcome.out)["script"])
    assert (asked["partition"], asked["account"]) == ("small", "chess-1")


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["--partition", "big\n#SBATCH --exclusive"], "partition"),
        (["--account", "my account"], "account"),
        (["--module", "gcc;date"], "module"),
        (["--qos", "$HOME"], "qos"),
        (["--dir", "two\nlines"], "control character"),
        (["--scripts", "two\nlines"], "control character"),
        (["--scripts", "100%j"], "pattern"),
        (["--launcher", "srun 'open"], "launcher"),
        (["--time", "1m"], "at least 5 minutes"),
        (["--memory", "100MB"], "does not fit"),
        (["--memory", "350MB"], "does not fit"),  # the table would, but not the compiler
        (["--module", "use $HOME"], "module"),
        (["--constraint", "a b"], "constraint"),
        (["--header", "#SBATCH --gres=x\ndate"], "one line"),
        (["--header=--ntasks=4"], "--ntasks cannot"),
        (["--header", "#SBATCH --gres=x --no-requeue"], "--no-requeue cannot"),
        (["--nodes", "2", "--ranks", "1"], "empty"),
        (["--queue", "absent"], "no endings"),
        (["--ranks", "9999999"], "number of ranks"),
        (["--plies", "-1"], "number of plies"),
        (["--job-file", "absent"], "No such file"),
        (["--job-file", os.devnull], "sets nothing"),
    ],
)
def test_what_cannot_stay_text_or_cannot_run_is_refused(words, cause, tmp_path):
    assert cause in refused("submit", "KQvK", *words)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    "line",
    [
        *("queue = big", "time = 120", "time = 3h", "partition =", "#SBATCH --mem=4G"),
        *("exclusive = maybe", "nodes = two", "#SBATCH --partition=", "header = "),
        "module purge && module load gcc",
    ],
)
def test_a_bad_line_in_a_job_file_is_named(line, tmp_path):
    (tmp_path / "site").write_text(JOB_FILE + line)
    assert "site, line 5" in refused("submit", "KQvK", "--job-file", "site")
