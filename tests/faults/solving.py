"""Trials in which a bit flips while a table is being solved."""

import multiprocessing
import shutil
import sys
from contextlib import suppress
from functools import cache

from hyperboard.jobs.solving.job import Job
from hyperboard.jobs.solving.progress import Progress
from hyperboard.jobs.solving.stop_condition import StopCondition
from hyperboard.jobs.solving.table import make
from hyperboard.layouts.ending import Ending
from hyperboard.layouts.layout import SCHEMES
from hyperboard.runtime.errors import HyperboardError
from hyperboard.runtime.world import MessageError, MpiWorld, World, current_world, is_agreed
from hyperboard.storage.integrity import check_bytes
from hyperboard.storage.reader import Table
from tests.faults.injecting import (
    Aborted,
    FaultyCommunicator,
    FaultySettings,
    Injector,
    faulty_values,
)
from tests.helpers.endings import header_of, prepare, solving
from tests.helpers.running import call

NAMES = (  # none needs another
    *("KRvKN.4x3.dtm", "KQNvKR.3x4.dtc", "KQvK.dtm"),
    *("KRvKP.3x4.dtz50", "KPvKP.3x5.double.dtz50"),  # the second with en passant
    *("RNvK.4x3.giveaway.dtm", "NPvK.3x5.suicide.double.dtz"),
)
ENDINGS = "traceback", "reported", "harmless"  # the worst first
_abandoned = []


def set_up(folder):
    for name in NAMES:
        prepare(name, folder / "tables")
        prepare(name, folder / "right")
        call(*solving(name, folder / "right"))


def _solve(folder, name, layout, confirm, injector):
    """Return how the job ended on this rank. Collective."""
    world, communicator = current_world(), None
    if world.rank == 0:
        (folder / "tables" / f"{name}.h5").unlink(missing_ok=True)
        shutil.rmtree(folder / "tables" / f"{name}.work", ignore_errors=True)
    if world.size > 1:
        from mpi4py import MPI

        communicator = FaultyCommunicator(MPI, injector)
        world = MpiWorld(communicator, communicator)
    settings = FaultySettings(layout=layout, confirm=confirm, injector=injector)
    job = Job(world, folder / "tables", settings, StopCondition(), Progress())
    try:
        with faulty_values(injector):
            make(job, Ending.from_name(name))
        ending = "harmless"
    except Aborted:
        ending = "aborted"
    except Exception as error:
        if communicator and not is_agreed(error):
            communicator.abort()
        in_one_line = isinstance(error, HyperboardError | MessageError | MemoryError)
        ending = "reported" if in_one_line else "traceback"
    current_world().rest()
    if communicator:
        _abandoned.append(communicator)
    return ending


@cache
def _chances(folder, name, layout, confirm):
    injector = Injector()
    assert _solve(folder, name, layout, confirm, injector) == "harmless"
    return current_world().allgather(injector.chances)


def published_wrongly(folder):
    """Say whether any table differs from the right one, in a value or in its statistics."""
    for path in (folder / "tables" / f"{name}.h5" for name in NAMES):
        if path.exists():
            right, sound = header_of(path.stem, folder / "right"), False
            with suppress(HyperboardError), Table(path) as table:
                check_bytes(World(), table)
                found = table.header
                sound = (found.digest, found.statistics) == (right.digest, right.statistics)
            path.unlink()
            if not sound:
                return True
    return False


def _in_a_child(solve):
    """A flipped index may crash the process, and a fork is far cheaper than a new one."""
    child = multiprocessing.get_context("fork").Process(
        target=lambda: sys.exit(10 + ENDINGS.index(solve()))
    )
    child.start()
    child.join()
    return "crashed" if child.exitcode < 0 else ENDINGS[child.exitcode - 10]


def trial(folder, random, kind, confirm):
    """Flip one bit, on any rank and at any of the moments that a sound run has. Collective."""
    world = current_world()
    chances = []
    while not any(chances):  # the ranks need not have any neighbours
        name, layout = random.choice(NAMES), random.choice(list(SCHEMES))
        chances = [counts[kind] for counts in _chances(folder, name, layout, confirm)]
    (rank,) = random.choices(range(world.size), chances)
    injector = Injector(random, kind, random.randrange(chances[rank]) if rank == world.rank else -1)

    def solve():
        endings = world.allgather(_solve(folder, name, layout, confirm, injector))
        assert any(world.allgather(injector.has_struck))
        return next(ending for ending in ENDINGS if ending in endings)

    verdict = solve() if world.size > 1 else _in_a_child(solve)
    return "wrong" if world.on_root(lambda: published_wrongly(folder)) else verdict
