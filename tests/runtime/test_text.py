"""Text files in the encodings that people save them in."""

import os
from pathlib import Path

import pytest

from hyperboard.runtime.errors import InputError
from hyperboard.runtime.text import lines_of, read_lines

WIDE = ["utf-16", "utf-16-le", "utf-16-be", "utf-32", "utf-32-le", "utf-32-be"]
TYPED = "R\u00e9ti \u201cKQ\u2013KR\u201d\u00a0\u2026 8/8/8/4k3/8/8/8/KQ6 w \u2013 \u2013"


def texts(data):
    Path("saved").write_bytes(data)
    return [text for _, text in lines_of("saved")]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "cp1252", *WIDE])
@pytest.mark.parametrize(
    "lines",
    [["KQvK"], ["KQ\u2013KR", "1300"], ["\u00dcbung", "KQK"], [TYPED], ["KQvK"] * 3000 + [TYPED]],
    ids=["short", "dash", "title", "typed", "late"],
)
def test_every_encoding_gives_the_same_lines(encoding, lines):
    for end in ("\n", "\r\n", "\r"):
        assert texts(end.join(lines).encode(encoding)) == lines


def test_joined_files_may_mix_their_encodings():
    windows, unicode = TYPED.encode("cp1252"), TYPED.encode("utf-8-sig")
    assert texts(b"\n".join([unicode, windows, unicode])) == [TYPED] * 3
    assert texts(unicode + b" " + windows) == [f"{TYPED} {TYPED}"]
    assert texts("# \u6b8b\u5c40\u7814\u7a76\nKQvK\n".encode("gbk") + b"# \x81\n") == ["KQvK"]


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_a_pipe_is_read_as_it_is_written(encoding):
    source, sink = os.pipe()
    lines = read_lines(f"/dev/fd/{source}")
    os.write(sink, "KQvK\n".encode(encoding))
    assert next(lines).text == "KQvK"
    os.write(sink, f"{TYPED}\n".encode(encoding.replace("16", "16-le")))
    assert next(lines).text == TYPED
    os.close(sink)
    assert not list(lines)
    os.close(source)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_a_faulty_line_is_one_line(encoding):
    Path("saved").write_text(f"KQvK\nK\0\0K\n{'x' * 35_000}\nKRvK\n\0\0", encoding)
    faults = [(line.number, line.fault[:14]) for line in read_lines("saved")]
    assert faults == [(1, ""), (2, "it holds a NUL"), (3, "longer than 10"), (4, ""), (5, "")]
    with pytest.raises(InputError, match="saved, line 2: it holds a NUL"):
        list(lines_of("saved"))


@pytest.mark.parametrize("path", ["/dev/zero", "binary"])
def test_what_is_no_text_is_refused_even_if_it_has_no_end(path):
    Path("binary").write_bytes(b"\x89HDF\0\0\1\2\xd8\xd8\x81\0" * 999)
    with pytest.raises(InputError, match="is not a text file"):
        list(read_lines(path))
