"""Trials in which one call to the file system fails, as on NFS or Lustre, while a job resumes."""

import builtins
import errno
import io
import os
import re
from collections import defaultdict
from contextlib import ExitStack, contextmanager
from functools import cache
from pathlib import Path
from unittest import mock

import h5py

from tests.faults.files import STOPPED, fresh_copy, is_right
from tests.helpers.endings import checkpoints_of, solving
from tests.helpers.running import call

READS = [(io, "open"), (builtins, "open"), (os, "listdir")]
OS_CALLS = "open", "stat", "mkdir", "link", "rename", "replace", "unlink", "fsync", "pread"
ALL_CALLS = [*READS, (h5py.File, "__init__"), *((os, name) for name in OS_CALLS)]


@contextmanager
def failing(functions, part, number, which):
    """Fail one of the calls on a descriptor, or on a path with this part. Yield all such calls."""
    calls = []

    def wrapped(name, real):
        def attempt(*arguments, **options):
            target = arguments[name == "__init__"]
            if name in ("fsync", "pread") or (
                isinstance(target, str | os.PathLike) and part in str(target)
            ):
                calls.append((name, target))
                if len(calls) == which:
                    raise OSError(number, os.strerror(number), str(target))
            return real(*arguments, **options)

        return attempt

    with ExitStack() as stack:
        for owner, name in functions:
            stack.enter_context(mock.patch.object(owner, name, wrapped(name, getattr(owner, name))))
        yield calls


def _resume(folder, name, sharded, number=0, which=0):
    copy = fresh_copy(folder, name)
    words = solving(name, copy, *STOPPED[name], *["--shard-above", "1"] * sharded)
    with failing(ALL_CALLS, str(copy), number, which) as calls:
        return copy, words, call(*words, status=None), calls


@cache
def _sound_run(folder, name, sharded):
    *_, outcome, calls = _resume(folder, name, sharded)
    kinds = defaultdict(list)  # so that rare calls get their turn among the many of `stat`
    for which, (function, target) in enumerate(calls, 1):
        kinds[function, Path(str(target)).suffix].append(which)
    return _resumed_plies(outcome.expect(0)), list(kinds.values())


def _resumed_plies(outcome):
    return [int(ply) for ply in re.findall("resuming after ply ([0-9]+)", outcome.err)]


def trial(folder, random):
    """It is wrong to lose saved work, or to call anything damaged."""
    name, sharded = random.choice(list(STOPPED)), random.random() < 0.5
    plies, chances = _sound_run(folder, name, sharded)
    fault = random.choice([errno.ESTALE, errno.EIO]), random.choice(random.choice(chances))
    copy, words, first, _ = _resume(folder, name, sharded, *fault)
    if "Traceback" in first.err:
        return "traceback"
    for lock in copy.glob("*.work/lock.*"):
        os.utime(lock, (0, 0))  # as its process lives on here
    was_published = (copy / f"{name}.h5").exists()
    was_saved = checkpoints_of(name, copy)
    second = call(*words, status=None)
    kept = was_published or (was_saved and _resumed_plies(second) >= plies)
    blamed = re.search("damaged|is not used|incomplete|was moved", first.err + second.err)
    verified = call("verify", *solving(name, copy)[1:], status=None)
    if blamed or not kept or second.status or verified.status or not is_right(folder, name, copy):
        return "wrong"
    return "reported" if first.status else "harmless"
