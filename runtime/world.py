"""The ranks of a job. This is the only module that knows MPI, and it works without it.

Every method of `World` is collective unless it says otherwise.
"""

import os
import pickle
import sys
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from functools import cache
from typing import Any, NoReturn, TypeVar, cast

import numpy as np
from numpy.typing import NDArray
from zlib_ng.zlib_ng import crc32

T = TypeVar("T")

_PARCEL, _RECEIPT, _REQUEST = range(3)  # tags
_SHORT_BYTES = 4096  # MPI sends this much at once

# The variables for a rank and for the number of ranks. One launcher may run inside another's job
# and inherit its variables, so the innermost comes first.
_LAUNCHERS = (
    ("OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"),
    ("PMI_ID", ""),  # MPICH's mpiexec -pmi-port
    ("PMI_RANK", "PMI_SIZE"),
    ("PMIX_RANK", "SLURM_STEP_NUM_TASKS"),
    ("PALS_RANKID", "SLURM_STEP_NUM_TASKS"),
)
_AGREED = "_raised_on_every_rank"


def environment_without_launcher() -> dict[str, str]:
    """Return the variables for a child process that must not take itself for a rank."""
    launchers = {name for names in _LAUNCHERS for name in names}
    return {name: value for name, value in os.environ.items() if name not in launchers}


class LaunchError(RuntimeError):
    """The launcher and the MPI library do not work together."""


class MessageError(OSError):
    """A rank received something other than what was sent."""

    def __str__(self) -> str:
        return "a message between ranks is damaged"


def agreed(error: BaseException) -> BaseException:
    """Mark an error that all ranks raise together, so that none is left waiting."""
    setattr(error, _AGREED, True)
    return error


def is_agreed(error: BaseException) -> bool:
    return hasattr(error, _AGREED)


class World:
    """A single process. `MpiWorld` overrides what takes more than one."""

    rank = 0
    size = 1
    library = "none"
    sent_bytes = 0  # by this rank so far; a collective counts what it is handed

    def allgather(self, item: T) -> list[T]:
        return [item]

    def gather(self, item: T) -> list[T]:
        """Return every rank's item on rank 0, and an empty list elsewhere."""
        return [item]

    def broadcast(self, item: T) -> T:
        """Return rank 0's item."""
        return item

    def sum(self, numbers: Sequence[int] | NDArray[np.int64]) -> NDArray[np.int64]:
        return np.array(numbers, np.int64)

    def union(self, items: Iterable[T]) -> set[T]:
        return self.broadcast(set[T]().union(*self.gather(set(items))))

    def deliver(self, parcels: Mapping[int, Sequence[T]], sources: Sequence[int]) -> list[T]:
        """Send some peers their parcels, and return those of others. Only peers take part.

        A parcel is a message, so it must be well under 2 GiB.
        """
        if parcels or sources:
            raise ValueError("a single process has no peers")
        return []

    def request(self, requests: Mapping[int, T]) -> dict[int, T]:
        """Send to peers that do not expect it, and return by rank what was sent to this one."""
        return {}

    def split(self, colour: int) -> "World":
        """Return the world of the ranks that name this colour. Close it after use."""
        return self

    def close(self) -> None:
        """Release a world that `split` made."""

    def explained(self, error: BaseException) -> BaseException:
        """Return the error, or one for the user if MPI raised it. Not collective."""
        return error

    def abort(self, status: int) -> NoReturn:
        """End all ranks at once. Not collective."""
        sys.exit(status)

    def rest(self) -> None:
        """Wait for all ranks without keeping a core busy."""

    def on_root(self, action: Callable[[], T]) -> T:
        """Run an action on rank 0. All ranks return its result or raise its error."""
        result, error = self.broadcast(_attempt(action) if self.rank == 0 else (None, None))
        if error is not None:
            raise agreed(error)
        return cast(T, result)

    def on_all(self, action: Callable[[], T]) -> T:
        """Run an action that does not communicate. If it fails on any rank, all ranks raise."""
        result, error = _attempt(action)
        if self.sum([error is not None])[0]:
            first = next(found for found in self.allgather(error) if found is not None)
            raise agreed(error or first)
        return cast(T, result)


def _attempt(action: Callable[[], Any]) -> tuple[Any, Exception | None]:
    try:
        return action(), None
    except Exception as error:
        return None, error


def _sealed(item: Any) -> bytes:
    data = pickle.dumps(item, pickle.HIGHEST_PROTOCOL)
    return data + crc32(data).to_bytes(4)


def _unsealed(message: bytes) -> Any:
    data = memoryview(message)[:-4]
    if crc32(data).to_bytes(4) != message[-4:]:
        raise MessageError
    return pickle.loads(data)


class MpiWorld(World):
    """The collectives carry checks, as one wrong bit could set the ranks waiting for each other."""

    def __init__(self, mpi: Any, communicator: Any) -> None:
        self._mpi, self._communicator = mpi, communicator
        self.rank, self.size = communicator.rank, communicator.size
        first_line = mpi.Get_library_version().splitlines()[0]
        self.library = " ".join(first_line.split(",")[0].strip("\0").split())

    def _counted(self, item: Any) -> bytes:
        message = _sealed(item)
        self.sent_bytes += len(message)
        return message

    def allgather(self, item: T) -> list[T]:
        return list(map(_unsealed, self._communicator.allgather(self._counted(item))))

    def gather(self, item: T) -> list[T]:
        return list(map(_unsealed, self._communicator.gather(self._counted(item)) or []))

    def broadcast(self, item: T) -> T:
        return cast(T, _unsealed(self._communicator.bcast(self._counted(item))))

    def sum(self, numbers: Sequence[int] | NDArray[np.int64]) -> NDArray[np.int64]:
        totals = np.array([numbers, numbers], np.int64)
        self.sent_bytes += totals.nbytes
        self._communicator.Allreduce(self._mpi.IN_PLACE, totals)
        if totals[0].tobytes() != totals[1].tobytes():
            raise MessageError
        return cast(NDArray[np.int64], totals[0])

    def _send(self, item: Any, peer: int, tag: int, pending: list[Any]) -> int:
        """Start to send, and return the size. Long arrays go uncopied, as messages of their own."""
        arrays: list[memoryview] = []

        def is_short(array: pickle.PickleBuffer) -> bool:
            if array.raw().nbytes > _SHORT_BYTES:
                arrays.append(array.raw())
            return array.raw().nbytes <= _SHORT_BYTES

        rest = pickle.dumps(item, pickle.HIGHEST_PROTOCOL, buffer_callback=is_short)
        messages = [_sealed((rest, [(len(array), crc32(array)) for array in arrays])), *arrays]
        pending += [self._communicator.Isend(message, peer, tag) for message in messages]
        self.sent_bytes += (size := sum(map(len, messages)))
        return size

    def _receive(self, peer: int, tag: int) -> tuple[Any, int, int]:
        """Return the next item, its sender and its size."""
        status = self._mpi.Status()
        incoming = self._communicator.Mprobe(peer, tag, status)
        head, peer = bytearray(status.Get_count()), status.Get_source()
        incoming.Recv(head)
        rest, listed = _unsealed(bytes(head))
        arrays = [np.empty(size, np.uint8) for size, _ in listed]
        for array, (_, checksum) in zip(arrays, listed, strict=True):
            self._communicator.Recv(array, peer, tag)
            if crc32(array.data) != checksum:
                raise MessageError
        return pickle.loads(rest, buffers=arrays), peer, len(head) + sum(map(len, arrays))

    def deliver(self, parcels: Mapping[int, Sequence[T]], sources: Sequence[int]) -> list[T]:
        # MPI moves a long message only inside its calls. A sender that went off to compute could
        # leave its peer waiting for the rest, so it stays until the peer says that it has all.
        pending, received = list[Any](), list[T]()
        for peer, items in parcels.items():
            parts = [(list(items[n : n + 1]), n + 1 < len(items)) for n in range(len(items) or 1)]
            if sum(self._send(part, peer, _PARCEL, pending) for part in parts) > _SHORT_BYTES:
                pending.append(self._communicator.Irecv(bytearray(), peer, _RECEIPT))
        for peer in sources:
            received_bytes, more = 0, True
            while more:
                (items, more), _, size = self._receive(peer, _PARCEL)
                received += items
                received_bytes += size
            if received_bytes > _SHORT_BYTES:
                pending.append(self._communicator.Isend(b"", peer, _RECEIPT))
        self._mpi.Request.Waitall(pending)
        return received

    def request(self, requests: Mapping[int, T]) -> dict[int, T]:
        expected = self.sum(np.bincount(np.array(list(requests), np.int64), minlength=self.size))
        pending: list[Any] = []
        for peer, item in requests.items():
            self._send(item, peer, _REQUEST, pending)
        found = [self._receive(self._mpi.ANY_SOURCE, _REQUEST) for _ in range(expected[self.rank])]
        self._mpi.Request.Waitall(pending)
        return {peer: item for item, peer, _ in found}

    def split(self, colour: int) -> World:
        return MpiWorld(self._mpi, self._communicator.Split(colour, self.rank))

    def close(self) -> None:
        self._communicator.Free()

    def explained(self, error: BaseException) -> BaseException:
        if not isinstance(error, self._mpi.Exception):
            return error
        return OSError(f"MPI failed on rank {self.rank}, perhaps because another has died: {error}")

    def abort(self, status: int) -> NoReturn:
        sys.stderr.flush()
        time.sleep(0.2)  # lets the launcher forward the message before it kills its ranks
        self._mpi.COMM_WORLD.Abort(status)
        os._exit(status)

    def rest(self) -> None:
        request = self._communicator.Ibarrier()
        while not request.Test():
            time.sleep(0.002)


def _number(variable: str) -> int | None:
    value = os.environ.get(variable, "")
    return int(value) if value.isdecimal() else None


def _is_typed_into_a_slurm_shell() -> bool:
    """Say whether a step's variables are only those of `srun --pty bash`, which is no launcher."""
    started_by_mpiexec = {"OMPI_COMM_WORLD_SIZE", "MPI_LOCALNRANKS"} & set(os.environ)
    if "SLURM_PTY_PORT" not in os.environ or started_by_mpiexec:
        return False
    import psutil

    # A further srun passes the shell's variables on, but gives its tasks no terminal.
    task = _number("SLURM_TASK_PID")
    with suppress(psutil.Error):
        return not task or (task != os.getpid() and psutil.Process(task).terminal() is not None)
    return True


def _launch() -> tuple[int, int | None]:
    """Return the rank that a launcher gave this process, and the number of ranks if it tells."""
    if _is_typed_into_a_slurm_shell():
        return 0, 1
    for rank, size in _LAUNCHERS:
        if rank in os.environ or (size in os.environ and not size.startswith("SLURM")):
            return _number(rank) or 0, _number(size)
    return _number("SLURM_PROCID") or 0, _number("SLURM_STEP_NUM_TASKS") or 1


def launched_rank() -> int:
    """Return the rank that a launcher gave this process, or 0, without starting MPI."""
    return _launch()[0]


def let_rank_zero_speak() -> None:
    """Pause before an early exit: a launcher may kill all ranks as soon as one has failed."""
    time.sleep(1)


def started_world() -> World | None:
    return current_world() if current_world.cache_info().currsize else None


@cache
def current_world() -> World:
    """Start MPI if a launcher started this process, and otherwise run as one process."""
    _, expected = _launch()
    if expected == 1 and "mpi4py.MPI" not in sys.modules:
        return World()
    on_this_node = _number("MPI_LOCALNRANKS") or 1
    if on_this_node > (os.cpu_count() or 1):
        os.environ.setdefault("MPIR_CVAR_ENABLE_HEAVY_YIELD", "1")  # MPICH spins otherwise
    return _mpi_world(expected or on_this_node)


def _mpi_world(expected_size: int) -> MpiWorld:
    try:
        import mpi4py

        if "mpi4py.MPI" not in sys.modules:  # under a foreign launcher, starting MPI may abort
            mpi4py.rc(initialize=False, finalize=True)
        from mpi4py import MPI
    except (ImportError, RuntimeError) as error:
        raise LaunchError(
            "a launcher started this process, but no MPI library loads: load your site's MPI "
            f"module or install hyperboard-chess[mpich] ({str(error).splitlines()[0]})"
        ) from None
    vendor, _ = MPI.get_vendor()
    advice = "use the mpiexec that belongs to this library, or srun with the right --mpi"
    if not MPI.Is_initialized():
        if ("HYDI_CONTROL_FD" if vendor == "Open MPI" else "OMPI_COMM_WORLD_SIZE") in os.environ:
            raise LaunchError(f"the launcher is not that of {vendor}, which is loaded: {advice}")
        MPI.Init_thread()
    world = MpiWorld(MPI, MPI.COMM_WORLD.Dup())
    if world.size == 1 and expected_size > 1:
        raise LaunchError(
            f"the launcher started {expected_size} processes, but {vendor} sees only one: {advice}"
        )
    return world
