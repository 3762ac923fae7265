"""Release 83d5786. It made all these fixtures, which are never made again or changed."""

import json
import re
import shutil

import pytest

from tests.helpers.endings import digest_of, header_of, litter, solving
from tests.helpers.running import ROOT, call, run_each
from tests.releases import surface

FIXTURES = ROOT / "tests" / "fixtures" / "release-83d5786"
PROMISED = json.loads((FIXTURES / "surface.json").read_text())
# For each job in `stopped`: its options, the ply that it saved, and the table that it then made.
STOPPED = json.loads((FIXTURES / "stopped.json").read_text())
SHARDED = "KRvKP.4x5.dtz50"


def test_commands_and_flags_are_kept():
    found = surface.flags()
    for name, flags in PROMISED["flags"].items():
        assert set(flags) <= set(found[name]), name


def test_json_keys_are_kept():
    found = surface.json_keys()
    for line, keys in PROMISED["json_keys"].items():
        assert keys and set(keys) <= set(found[line]), line


@pytest.mark.parametrize("name", PROMISED["signatures"])
def test_every_released_call_still_binds(name):
    old, new = PROMISED["signatures"][name], surface.signatures()[name]
    assert set(old.get("bases", [])) <= set(new.get("bases", []))
    before, now = old.get("parameters", []), new.get("parameters", [])
    positional = [one for one in before if one[1] != "KEYWORD_ONLY"]
    assert now[: len(positional)] == positional
    assert all(one in now for one in before)
    assert all(one in before or one[2] is not None for one in now)  # a new one has a default


def resuming(name, folder):
    shutil.copytree(FIXTURES / "stopped" / f"{name}.work", folder / f"{name}.work")
    return solving(name, folder, *STOPPED[name]["options"])


def assert_resumed(name, folder, outcome):
    job = STOPPED[name]
    assert digest_of(outcome) == job["digest"]
    assert header_of(name, folder).statistics == job["statistics"]
    assert re.search(rf"{re.escape(name)}: resuming after ply {job['ply']}\n", outcome.err)
    assert "is not used" not in outcome.err and not litter(folder)


@pytest.mark.parametrize("name", STOPPED)
def test_a_stopped_job_resumes(name, tmp_path):
    assert_resumed(name, tmp_path, call(*resuming(name, tmp_path)))


def test_the_stopped_jobs_resume_on_three_ranks(tmp_path):
    commands = [resuming(name, tmp_path / name) for name in STOPPED]
    for name, outcome in zip(STOPPED, run_each(commands, 3), strict=True):
        assert_resumed(name, tmp_path / name, outcome)


def test_status_sees_the_stopped_jobs(tmp_path):
    shutil.copytree(FIXTURES / "stopped", tmp_path / "tables")
    states = {row["name"]: row["state"] for row in call("status", "--json").rows}
    assert {states[name] for name in STOPPED} == {"checkpointed"}


def test_a_sharded_table_opens_whole_and_matches_its_manifest_and_a_new_run(tmp_path):
    folder = FIXTURES / "sharded"
    assert len(header_of(SHARDED, folder).shards) == 3
    call("verify", "--dir", folder, "--against", FIXTURES / "sharded.manifest")
    assert call("manifest", "--dir", folder).out == (FIXTURES / "sharded.manifest").read_text()
    call(*solving(SHARDED, tmp_path))
    call("verify", "--dir", folder, "--against", tmp_path)
