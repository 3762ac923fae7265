"""A temporary folder that all ranks share."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from hyperboard.checksums.publication import storing
from hyperboard.runtime.errors import StorageError
from hyperboard.runtime.world import World


@contextmanager
def scratch_folder(world: World, inside: str | None = None) -> Iterator[Path]:
    """Collective. Several ranks work inside the current folder, as nodes seldom share /tmp."""
    parent = Path(inside or ("." if world.size > 1 else tempfile.gettempdir()))

    def create() -> Path:
        with storing(parent):
            parent.mkdir(parents=True, exist_ok=True)
            return Path(tempfile.mkdtemp(prefix="hyperboard-", dir=parent)).resolve()

    def look() -> None:
        if not folder.is_dir():
            raise StorageError(f"not all ranks see {parent}: name a shared folder with --dir")

    folder = world.on_root(create)
    try:
        world.on_all(look)
        yield folder
        world.rest()
    finally:
        if world.rank == 0:
            shutil.rmtree(folder, ignore_errors=True)
