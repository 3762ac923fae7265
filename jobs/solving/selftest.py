"""A check of an installation: small endings, solved in several ways, against known digests."""

from collections.abc import Iterator
from pathlib import Path

from hyperboard.checksums.manifest import known_digest
from hyperboard.jobs.solving.campaign import solve_all
from hyperboard.jobs.solving.progress import Progress
from hyperboard.jobs.solving.settings import Settings
from hyperboard.jobs.solving.stop_condition import StopCondition
from hyperboard.layouts.ending import Ending
from hyperboard.runtime.world import World
from hyperboard.storage.folder import Folder
from hyperboard.storage.integrity import check_bytes

CASES = (
    ("KQvKR.dtc", "compiled kernels", Settings()),
    ("KRBvKR.5x5.dtm", "another layout, in shards", Settings(layout="rotated", shard_cells=10**5)),
    ("KXvK.9x9.X=BN.dtm", "a fairy man on a large board", Settings()),
    ("RNvK.4x4.suicide.dtm", "losing chess", Settings()),
    ("KRvKN.5x4.dtc", "plain back end, checkpoints", Settings("numpy", checkpoint_seconds=0.05)),
)


def run_cases(world: World, directory: Path) -> Iterator[tuple[str, bool]]:
    """Yield each case's description, and whether it passed. Collective."""
    for name, description, settings in CASES:
        ending = Ending.from_name(name)
        *_, solved = solve_all(world, [ending], directory, settings, StopCondition(), Progress())
        with Folder(directory) as folder:
            check_bytes(world, world.on_all(lambda: folder.table(ending)))  # noqa: B023
        yield f"{name}: {description}", solved.digest == known_digest(ending)
