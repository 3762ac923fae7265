"""Sizes and durations as people write them, and the cache of compiled kernels."""

from contextlib import ExitStack

import pytest

from hyperboard.runtime.units import parse_bytes, parse_seconds
from tests.helpers.running import command, execute, started

SIZES = {"512": 512, "4G": 4 << 30, "4 GiB": 4 << 30, "4gb": 4 * 10**9, "1.5kB": 1500}
DURATIONS = {
    "0": 0,
    "90s": 90,
    "1h30m": 5400,
    "2 hours": 7200,
    "30 min": 1800,
    "50ms": 0.05,
    "10:30": 630,
    "1:30:00": 5400,
    "2-00": 172800,
    "1-01:01:01": 90061,
}


def test_sizes_and_durations():
    assert {text: parse_bytes(text) for text in SIZES} == SIZES
    assert {text: parse_seconds(text) for text in DURATIONS} == pytest.approx(DURATIONS)


@pytest.mark.parametrize("parse", [parse_bytes, parse_seconds])
@pytest.mark.parametrize("text", ["", "-1m", "1,5m", "nan", "1e999m", "m", "9" * 50])
def test_what_is_neither_is_refused(parse, text):
    with pytest.raises(ValueError, match="is not a"):
        parse(text)


CALLER = """
from hyperboard.runtime.kernels import kernel
from toy.callee import factor

@kernel
def scaled(number: int) -> int:
    return number * factor()
"""
CALLEE = """
from hyperboard.runtime.kernels import helper

@helper
def factor():
    return {}
"""
USER = """
from hyperboard.runtime.kernels import load
scaled = load("toy.caller").scaled
print(scaled(10), "cached" if scaled.stats.cache_hits else "compiled")
"""


@pytest.fixture
def toy(tmp_path):
    (toy := tmp_path / "toy").mkdir()
    (toy / "__init__.py").touch()
    (toy / "caller.py").write_text(CALLER)
    (toy / "callee.py").write_text(CALLEE.format(2))
    return toy


@pytest.mark.parametrize("flock", ["None", "os.close(-1)"], ids=["holds nobody back", "fails"])
def test_the_kernel_cache_needs_no_working_lock(flock, toy, tmp_path):
    program = f"import fcntl, os; fcntl.flock = lambda *_: {flock}" + USER
    line, cache = command(program=("-c", program)), {"HYPERBOARD_CACHE": str(tmp_path / "cache")}
    with ExitStack() as stack:
        jobs = [stack.enter_context(started(line, env=cache)) for _ in range(2)]
        assert [job.finish().out[:3] for job in jobs] == ["20 ", "20 "]
    assert execute(line, env=cache).out == "20 cached\n"
    assert len(list(tmp_path.glob("cache/*/seal"))) == 1


def test_kernels_are_compiled_once_and_again_after_a_change_or_damage(toy, tmp_path):
    line, cache = command(program=("-c", USER)), {"HYPERBOARD_CACHE": str(tmp_path / "cache")}
    with ExitStack() as stack:
        jobs = [stack.enter_context(started(line, env=cache)) for _ in range(2)]
        assert sorted(job.finish().out for job in jobs) == ["20 cached\n", "20 compiled\n"]
    (code,) = tmp_path.glob("cache/**/*.nbc")
    code.write_bytes(code.read_bytes()[:100])
    assert execute(line, env=cache).out == "20 compiled\n"
    (toy / "callee.py").write_text(CALLEE.format(33))
    assert execute(line, env=cache).out == "330 compiled\n"
