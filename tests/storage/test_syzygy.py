"""A user's Syzygy files. They are not ours to ship, so the tests write the simplest that can be."""

from pathlib import Path

import pytest

from tests.helpers.running import call, refused

KNIGHT, BISHOP = "7k/8/8/8/8/8/8/KN6 w", "7k/8/8/8/8/8/8/KB6 w"


def write_drawn(folder, piece, spoil=lambda data: data):
    """The magic, three men in their order for each side, one value for each, and a checksum."""
    men = bytes([0xEE, 0x66, 0x11 * ".PNB".index(piece)])
    start = b"\x71\xe8\x23\x5d\x31\0" + men + b"\0" + b"\x80\x02" * 2
    Path(folder).mkdir(exist_ok=True)
    Path(folder, f"K{piece}vK.rtbw").write_bytes(spoil(start.ljust(64, b"\0") + b"\xab" * 16))


def test_every_folder_is_used():
    write_drawn("a", "N")
    write_drawn("b", "B")
    rows = call("probe", KNIGHT, BISHOP, "--syzygy", "a", "--syzygy", "b", "--json").rows
    assert [(row["metric"], row["result"]) for row in rows] == [("wdl", "draw")] * 2


@pytest.mark.parametrize(
    "spoil",
    [
        lambda data: bytes(80),
        lambda data: data[:14].ljust(80, b"\0"),
        lambda data: data[:64] + bytes(8192) + data[64:],
    ],
    ids=["all", "end", "gap"],
)
def test_a_file_filled_with_zeros_is_an_error_wherever_it_is_needed(spoil):
    write_drawn("a", "N", spoil)
    write_drawn("a", "B")
    for fen in (KNIGHT, KNIGHT.swapcase(), "7k/8/8/8/8/8/8/KN5b w"):
        assert "KNvK.rtbw is partly or wholly zeros" in refused("probe", fen, "--syzygy", "a")
    assert call("probe", BISHOP, "--syzygy", "a", "--json").rows[0]["result"] == "draw"


def test_zeros_never_confirm_a_drawn_table(tables):
    write_drawn("a", "N", lambda data: data[:14].ljust(80, b"\0"))
    words = "verify", "KNvK", "--dir", tables("KNvK"), "--syzygy", "a", "--sample", 20
    assert "KNvK.rtbw is partly or wholly zeros" in refused(*words)
    write_drawn("a", "N")
    assert "positions agree" in call(*words).out


@pytest.mark.parametrize("folders", ["ab", "ba"])
def test_verify_uses_every_folder(folders, tables):
    write_drawn("a", "N")
    write_drawn("b", "B")
    words = [word for folder in folders for word in ("--syzygy", folder)]
    words = "verify", "KNvK", "--dir", tables("KNvK"), "--sample", 20, *words
    assert "positions agree" in call(*words).out
    write_drawn("b", "N", lambda data: bytes(80))
    assert "KNvK.rtbw is partly or wholly zeros" in refused(*words)
