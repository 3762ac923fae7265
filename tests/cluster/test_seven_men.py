"""Seven men on 4x4."""

from tests.helpers.endings import digest_of, header_of, litter, prepare, right_digest, solving
from tests.helpers.running import call, run

NAME = "KRBNvKRN.4x4.dtm"


def test_one_digest_sharded_and_not(tmp_path):
    for ranks, options in ((2, []), (3, ["--shard-above", "1MB", "--layout", "rotated"])):
        folder = tmp_path / str(ranks)
        prepare(NAME, folder)
        assert digest_of(run(*solving(NAME, folder, *options), ranks=ranks)) == right_digest(NAME)
        assert len(header_of(NAME, folder).shards) == (ranks if options else 0)
        assert not litter(folder)
        call("verify", *solving(NAME, folder)[1:], "--sample", "20000")
