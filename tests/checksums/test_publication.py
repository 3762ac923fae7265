"""Files that appear whole or not at all."""

import os
import resource

import pytest

from hyperboard.checksums.publication import replace_file
from hyperboard.runtime.errors import StorageError


def test_a_failed_write_keeps_the_earlier_file(tmp_path):
    path = tmp_path / "page.html"
    replace_file(path, "earlier")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (100, limits[1]))
    try:
        with pytest.raises(StorageError, match=r"cannot write .*page\.html: File too large"):
            replace_file(path, "later" * 100)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert os.listdir(tmp_path) == ["page.html"] and path.read_text() == "earlier"


def test_a_replaced_file_keeps_its_mode_and_the_links_to_it(tmp_path):
    path, link = tmp_path / "page.html", tmp_path / "link"
    path.touch(0o600)
    link.symlink_to(path)
    replace_file(link, "\u2654")
    assert path.read_text("utf-8") == "\u2654" and path.stat().st_mode & 0o777 == 0o600


def test_a_pipe_is_written_to_and_not_replaced(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    with open(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        replace_file(pipe, b"page")
        assert reader.read() == b"page"
