"""Manifests: writing them, and reading them as they arrive by mail."""

import quopri
import textwrap

import pytest

from hyperboard.checksums.manifest import KNOWN, read_manifest
from hyperboard.layouts.ending import Ending
from hyperboard.runtime.errors import InputError
from tests.helpers.endings import prepare, right_digest
from tests.helpers.running import call

DIGESTS = {"KvK.dtc": "0a" * 32, "KQvKP.6x5.double.dtm": "1b" * 32, "KRBvKR.dtz50": "2c" * 32}
CLEAN = "".join(f"{digest}  {name}\n" for name, digest in DIGESTS.items())
LETTER = (
    f"Subject: KQvKP.6x5.double.dtm and others\n\nHere is KvK.dtc,\nand more:\n{CLEAN}-- \nSite B\n"
)


def test_a_folders_manifest_verifies_it(tmp_path):
    prepare("KRvKN.4x4.dtc", tmp_path / "tables")
    (tmp_path / "mailed").write_text(call("manifest").out)
    names = [f"{material}.4x4.dtc" for material in ("KvK", "KNvK", "KRvK")]
    assert read_manifest(tmp_path / "mailed") == {name: right_digest(name) for name in names}
    call("verify", "--against", "mailed")


@pytest.mark.parametrize(
    "content",
    [
        CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        LETTER.encode(),
        textwrap.indent(LETTER, "> > ").encode(),
        CLEAN.replace("  ", "\n").encode(),
        CLEAN.replace("  ", "\u00a0\u00a0").encode(),
        textwrap.fill(CLEAN, 150).encode(),
        quopri.encodestring(CLEAN.encode()),
        "".join(f"{name},{digest.upper()}\n" for name, digest in DIGESTS.items()).encode(),
        "".join(f"{name}\n{digest}\n" for name, digest in DIGESTS.items()).encode(),
        CLEAN.replace("  ", "  tables/").replace("\n", ".h5\n").encode(),
    ],
    ids=range(11),
)
def test_a_manifest_as_it_is_mailed(content, tmp_path):
    (tmp_path / "mailed").write_bytes(content)
    assert read_manifest(tmp_path / "mailed") == DIGESTS


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("Sorry, I forgot to attach it.", "lists no digest"),
        (CLEAN[1:], "line 1: a digest has 64 digits, not 63"),
        (CLEAN.replace("KQvKP.6x5.double.dtm", ""), "line 2: a digest has no name"),
        (CLEAN + "3d" * 32 + "  KvK.dtc", "line 4: a second digest"),
    ],
)
def test_a_bad_manifest_is_refused(content, cause, tmp_path):
    (tmp_path / "mailed").write_text(content)
    with pytest.raises(InputError, match=cause):
        read_manifest(tmp_path / "mailed")


def test_every_line_of_the_known_manifest_is_read_and_names_a_table():
    lines = [line for line in KNOWN.read_text().splitlines() if line and line[0] != "#"]
    names = [Ending.from_name(name).name for name in read_manifest(KNOWN)]
    assert names == [line.split()[1] for line in lines]
