"""`report`: one page that holds everything and loads nothing."""

import json
import os
import resource
import shutil
from html.parser import HTMLParser
from pathlib import Path

import chess
import h5py
import numpy as np

from hyperboard.storage.format import header_checksum
from tests.helpers.running import call, refused, run


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.elements, self.text = [], ""
        self.feed(Path(path).read_text("utf-8"))

    def handle_starttag(self, tag, attributes):
        self.elements.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.text += data

    def values(self, name, tag=None):
        return [
            found[name] for kind, found in self.elements if name in found and tag in (None, kind)
        ]


def test_the_page_shows_the_table(tables):
    words = "KvKP", "--dir", tables("KPvK"), "--json"
    assert call("report", *words).rows == [{"material": "KvKP", "path": "KvKP.dtc.html"}]
    page, [stats] = Page("KvKP.dtc.html"), call("stats", *words).rows
    assert all(link.startswith("#") for link in page.values("href")) and not page.values("src")
    assert {link[1:] for link in page.values("href")} <= set(page.values("id"))

    zugzwangs, shown = call("zugzwangs", *words).rows, set(page.values("aria-label", "svg"))
    assert f"deepest of {len(zugzwangs)}" in page.text
    assert max(zugzwangs, key=lambda row: row["plies"])["fen"] in shown
    assert call("maximals", *words).rows[0]["fen"] in shown
    bars = page.values("class", "rect")
    assert bars.count("series-0") == len(stats["white"]["loss_plies"])
    assert bars.count("series-1") == len(stats["black"]["win_plies"])

    steps = [json.loads(step) for step in page.values("data-step")]
    plies = call("line", steps[0]["fen"], *words[1:]).rows[0]["moves"]
    assert [step["fen"] for step in steps[:-1]] == [ply["fen"].rsplit(" ", 2)[0] for ply in plies]
    assert chess.Board(steps[-1]["fen"]).is_checkmate()


def test_a_drawn_ending_and_ranks_on_another_board(tables):
    call("report", "KvK", "--dir", tables("KQvK"))
    assert "This ending has none" in Page("KvK.dtc.html").text
    words = "report", "KPvK", "--board", "3x5", "--dir", tables("KPvK", board="3x5")
    call(*words)
    run(*words, "--output", "ranks.html", ranks=2)
    assert Path("ranks.html").read_text() == Path("KPvK.3x5.dtc.html").read_text()


def test_text_from_the_file_stays_text(tables):
    markup = '</code><script>alert("&")</script><img src=x>'
    shutil.copy(tables("KQvK") / "KvK.dtc.h5", ".")
    with h5py.File("KvK.dtc.h5", "r+") as file:
        provenance = json.loads(file.attrs["provenance"]) | {"program": markup, "created": markup}
        file.attrs["provenance"] = np.bytes_(json.dumps(provenance))
        file.attrs["checksum"] = np.bytes_(header_checksum(file))
    call("report", "KvK", "--dir", ".")
    page = Page("KvK.dtc.html")
    assert page.text.count(markup) == 2
    assert not {"script", "img"} & {tag for tag, _ in page.elements}


def test_a_failed_write_keeps_the_earlier_page(tables):
    words = "report", "KQvK", "--board", "4x4", "--dir", tables("KQvK", board="4x4")
    call(*words, "--output", "page.html")
    earlier, limits = Path("page.html").read_bytes(), resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (1000, limits[1]))
    try:
        outcome = call(*words, "--output", "page.html", status=1)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert "cannot write page.html" in outcome.complaint()
    assert os.listdir() == ["page.html"] and Path("page.html").read_bytes() == earlier


def test_refusals(tables):
    words = "report", "KQvK", "--dir", tables("KQvK"), "--output"
    assert "must end in .html" in refused(*words, tables("KQvK") / "KQvK.dtc.h5")
    assert "cannot write" in refused(*words, "absent/page.html")
    assert "hyperboard solve KQvK" in refused("report", "KQvK")
