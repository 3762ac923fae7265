"""Manifests: writing them, and reading them as they arrive by mail."""

import quopri
import re
import textwrap
from random import Random

import pytest

from hyperboard.checksums.manifest import KNOWN, read_manifest
from hyperboard.layouts.ending import Ending
from hyperboard.runtime.errors import InputError
from hyperboard.runtime.text import COMMENTS
from tests.helpers.endings import prepare, right_digest
from tests.helpers.running import call, refused

COMMENT_STARTS = tuple(start.encode() for start in COMMENTS)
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


@pytest.mark.parametrize("against", ["mailed", "theirs"])
def test_the_tables_that_the_folder_lacks_are_named(against, tmp_path):
    call("solve", "KRvK", "KNvK", "--board", "4x4", "--dir", "theirs")
    (tmp_path / "mailed").write_text(call("manifest", "--dir", "theirs").out)
    call("solve", "KRvK", "--board", "4x4")
    words = "verify", "--against", against, "--json"
    outcome = call(*words)
    assert "KNvK.4x4.dtc" in outcome.err and [row["ok"] for row in outcome.rows] == [True, True]
    rows = call(*words, "--complete", status=1).rows
    assert [row["name"] for row in rows if not row["ok"]] == ["KNvK.4x4.dtc"]
    assert len(call(*words, "--complete", "--dir", "empty", status=1).rows) == 3
    call(*words, "--complete", "KRvK", "--board", "4x4")
    call("solve", "KNvK", "--board", "4x4")
    assert not call(*words, "--complete").err
    assert "--against" in refused("verify", "--complete")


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


def test_quoted_printable_keeps_a_fairy_mans_definition(tmp_path):
    name = "KXvK.9x9.X=BN.dtm"
    (tmp_path / "mailed").write_bytes(quopri.encodestring(f"{'0a' * 32}  {name}\n".encode()))
    assert list(read_manifest(tmp_path / "mailed")) == [name]


def mutated(line, random):
    start = random.randrange(len(line))
    junk = random.choice([b"", b"\n", b"\0", b"=", b" ", b"x" * 20_000, random.randbytes(1)])
    return line[:start] + junk + line[start + random.choice([0, 1, 1, 2, 5, 20]) :]


@pytest.mark.parametrize("form", ["{1}  {0}\n", "{0},{1}\r\n", "> {1}\n> {0}\n"])
def test_a_mutated_manifest_keeps_its_other_lines_or_names_the_bad_one(form, tmp_path):
    random, path, height = Random(form), tmp_path / "mailed", form.count("\n")
    right = list(read_manifest(KNOWN).items())
    for _ in range(700):
        listed, place = random.sample(right, 5), random.randrange(5)
        records = [form.format(*one).encode() for one in listed]
        records[place] = mutated(records[place], random)
        if records[place][-1:].isupper():
            continue  # it has become the next name's first man
        path.write_bytes(b"".join(records))
        try:
            found = read_manifest(path)
        except InputError as error:
            line = int(re.search(r", line ([0-9]+): ", str(error))[1])
            assert height * place < line <= height * (place + 2) + 1, (records, error)
            continue
        name, digest = listed.pop(place)
        assert all(found.pop(other, None) == value for other, value in listed), records
        if records[place].startswith(COMMENT_STARTS):
            continue
        # A change to one of its digits or letters cannot be seen, but the record is never lost.
        assert len(found) == 1, records[place]
        ((found_name, found_digest),) = found.items()
        assert found_name == name or name.encode() not in records[place].split(), records
        assert found_digest == digest or digest.encode() not in records[place], records


def test_every_line_of_the_known_manifest_is_read_and_names_a_table():
    lines = [line for line in KNOWN.read_text().splitlines() if line and line[0] != "#"]
    names = [Ending.from_name(name).name for name in read_manifest(KNOWN)]
    assert names == [line.split()[1] for line in lines]
