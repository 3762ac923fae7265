"""`kill -9` of a rank at random moments."""

import shutil
import time
from contextlib import suppress
from random import Random

import psutil
import pytest

from tests.helpers.endings import digest_of, header_of, litter, prepare, right_digest, solving
from tests.helpers.running import call, command, started

KILLS = 20


@pytest.mark.parametrize(
    ("name", "options"),
    [("KRBvKR.6x6.dtm", []), ("KRPvKR.4x5.dtz50", ["--shard-above", "1"])],
)
def test_the_digest_survives_kills_with_another_rank_count_each_time(name, options, tmp_path):
    """The moments span set-up, plies, checkpoints and writing. A finished table is begun again."""
    random, table = Random(name), tmp_path / f"{name}.h5"
    prepare(name, tmp_path)
    words = solving(name, tmp_path, "--checkpoint-every", "20ms", *options)
    whole_seconds, ranks, kills, resumed = None, 2, 0, 0
    while kills < KILLS:
        earlier = set(tmp_path.glob("*.work/run-*"))
        with started(command(*words, ranks=ranks)) as job:
            job.wait_until(lambda: set(tmp_path.glob("*.work/run-*")) - earlier)  # noqa: B023
            victim = random.choice([p for p in job.process.children(True) if not p.children()])
            if whole_seconds is None:  # the first run only shows how long one takes
                row = job.finish().rows[-1]
                whole_seconds = row["solve_seconds"] + row["write_seconds"]
            else:
                time.sleep(random.uniform(0, 0.7 * whole_seconds))
                with suppress(psutil.NoSuchProcess):
                    victim.kill()
                outcome = job.finish(status=None)
                kills += not table.exists()
                resumed += "resuming" in outcome.err
                assert "is not used" not in outcome.err and "Traceback" not in outcome.err
        if table.exists():
            assert header_of(name, tmp_path).digest == right_digest(name)
            call("verify", *solving(name, tmp_path)[1:])
            call(*words)
            assert not litter(tmp_path)
            table.unlink()
            for shards in tmp_path.glob(f"{name}.*.shards"):  # they outlive a table deleted by hand
                shutil.rmtree(shards)
        ranks = random.choice([count for count in (1, 2, 3, 4) if count != ranks])
    assert digest_of(call(*words)) == right_digest(name)
    assert resumed >= KILLS // 4 and not litter(tmp_path)
