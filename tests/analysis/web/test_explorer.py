"""The explorer and the report, in one real browser. Any message on its console fails a test."""

import re
import shutil

import chess
import pytest
from playwright.sync_api import expect, sync_playwright

from hyperboard.analysis.web import explorer
from hyperboard.analysis.web.desk import Desk, Offer, Query
from tests.helpers.running import call
from tests.helpers.serving import joined, serving

CHROMIUM = next(filter(None, map(shutil.which, ("chromium", "chromium-browser"))), None)
PAWN = "6k1/8/6K1/6P1/8/8/8/8 w - - 0 1"
PHONE = {"viewport": {"width": 360, "height": 740}, "is_mobile": True, "has_touch": True}

expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def server(tables, tmp_path_factory):
    folder = joined(tmp_path_factory.mktemp("explored"), tables("KPvK", metric="dtm"))
    call("solve", "KXvK", "--board", "11x3", "--piece", "X=RN", "--dir", folder)
    call("solve", "RvN", "--board", "4x4", "--rules", "giveaway", "--dir", folder)
    call("solve", "KRvK", "--board", "5x4", "--castling", "K", "--metric", "dtm50", "--dir", folder)
    call("solve", "KPvKN", "--board", "4x4", "--rules", "shatranj", "--dir", folder)
    with serving(folder) as server:
        yield server


@pytest.fixture(scope="module")
def browser():
    if not CHROMIUM:
        pytest.skip("chromium is not on the PATH: `.ci/run` installs it")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM)


class Visit:
    def __init__(self, page):
        self.page = page

    def __call__(self, selector):
        return self.page.locator(selector)

    def shows(self, fen):
        """Wait until a position is on the board, and its answer beside it."""
        expect(self("#board")).to_have_attribute("aria-label", re.compile(f"^{re.escape(fen)}"))
        expect(self("#position-view")).to_have_attribute("aria-busy", "false")

    def point(self, square):
        box = self(f"#board .squares [data-name={square}]").bounding_box()
        return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2

    def drag(self, origin, target):
        self.page.mouse.move(*self.point(origin))
        self.page.mouse.down()
        self.page.mouse.move(*(self.point(target) if target else (1, 1)), steps=2)
        self.page.mouse.up()

    def press(self, keys):
        for key in keys.split():
            self.page.keyboard.press(key)

    def paste(self, text):
        self("#fen-input").fill(text)
        self.press("Enter")


@pytest.fixture
def visit(browser, server):
    contexts, complaints = [], []

    def opened(query="", url=server.url, **device):
        contexts.append(
            browser.new_context(permissions=["clipboard-read", "clipboard-write"], **device)
        )
        page = contexts[-1].new_page()
        page.on("console", lambda message: complaints.append(message.text))
        page.on("pageerror", lambda error: complaints.append(error))
        page.on("request", lambda sent: sent.url.startswith(url) or complaints.append(sent.url))
        page.goto(url + query)
        return Visit(page)

    yield opened
    for context in contexts:
        context.close()
    assert not complaints


def test_dragging_stepping_flipping_and_sharing(visit, server):
    it = visit()
    expect(it("#verdict")).to_contain_text("White wins")
    it.paste(f"https://lichess.org/analysis/{PAWN.replace(' ', '_')}")
    it.shows(PAWN)
    listed = ["Wins", "Kh627 plies", "Kf633 plies", "Draws", "Kf5", "Kh5"]
    expect(it("#choices > *")).to_have_text(listed)
    it.drag("g6", "g7")  # no legal move
    it.drag("g6", "f5")
    it.shows("6k1/8/8/5KP1/8/8/8/8 b")
    expect(it("#verdict")).to_contain_text("a draw")
    it.page.go_back()
    it.shows(PAWN)

    it("#best-line").click()
    expect(it("#history button")).to_have_count(28)
    it("#next").click()
    it("#flip").click()
    it.shows("6k1/8/7K/6P1/8/8/8/8 b")
    assert it.point("a1") > it.point("h8")
    it("#share").click()
    expect(it("#share")).to_have_text("Copied")
    shared = visit(
        url=server.url,
        query=it.page.evaluate("navigator.clipboard.readText()").removeprefix(server.url),
    )
    shared.shows("6k1/8/7K/6P1/8/8/8/8 b - - 1 1")
    assert shared.point("a1") == it.point("a1")
    it("#last").click()
    expect(it("#verdict")).to_have_text("Black is checkmated.")
    assert chess.Board(it("#fen-input").input_value()).is_checkmate()


def test_playing_against_the_table_and_promoting(visit):
    it = visit("?fen=8/6P1/7k/8/6K1/8/8/8_w")
    it.shows("8/6P1/7k")
    it("#opponent").select_option("Black")
    it.drag("g7", "g8")
    it.page.get_by_label("white rook").last.click()
    it.shows("6R1/7k/8/8/6K1/8/8/8 w")
    expect(it("#history button")).to_have_text(["Start", "1. g8=R", "Kh7"])
    it("#back").click()
    it.shows("6R1/8/7k")


def test_setting_up_and_positions_without_an_answer(visit):
    it = visit(f"?fen={PAWN}")
    it.shows(PAWN)
    it("#set-up").click()
    it.drag("g5", None)
    it.drag("g8", "g7")
    expect(it("#error")).to_contain_text("Black is in check")
    it.drag("g7", "a8")
    it("#palette [value=r]").click()
    it.page.mouse.click(*it.point("b1"))
    it("#side").select_option("Black")
    it.shows("k7/8/6K1/8/8/8/8/1r6 b")
    expect(it("#verdict")).to_contain_text("Black wins")
    it.page.mouse.click(*it.point("c1"))
    it("#done").click()
    expect(it("#error")).to_contain_text("hyperboard solve KRRvK")

    it.paste(chess.STARTING_FEN)
    expect(it("#choices button")).to_have_count(20)
    it.drag("e2", "e4")
    it.shows("rnbqkbnr/pppppppp/8/8/4P3")
    it.paste("<img src=x>")
    expect(it("#error")).to_contain_text("Not a FEN")


def test_the_keyboard_alone(visit):
    it = visit("?fen=7k/8/8/8/8/8/8/KQ6_w")
    it.shows("7k")
    it.press("Tab Tab Tab ArrowRight")
    expect(it("#spoken")).to_have_text("b1, white queen")
    it.press("Enter ArrowUp ArrowUp Enter")
    it.shows("7k/8/8/8/8/1Q6/8/K7 b")
    it.press("s Delete ArrowRight R")
    it.shows("7k/8/8/8/8/2R5/8/K7 b")
    it.press("Escape s l")
    expect(it("#history button").last).to_contain_text("#")
    it.press("End")
    expect(it("#verdict")).to_have_text("Black is checkmated.")
    it.press("Home ArrowRight ArrowLeft")
    it.shows("7k/8/8/8/8/2R5/8/K7 b")


def test_other_games_on_a_phone(visit):
    it = visit("?fen=10k/11/KX9_w", **PHONE)
    expect(it("#game")).to_have_text("chess, 11\u00d73, X=RN")
    for square in ("b1", "j1"):
        it.page.touchscreen.tap(*it.point(square))
    it.shows("10k/11/K8X1 b")
    it.paste("8/8/8/8/8/k7/3p4/K7 b")  # the choice of a man opens under the finger
    it.shows("8/8/8/8/8/k7/3p4/K7 b")
    for square in ("d2", "d1"):
        it.page.touchscreen.tap(*it.point(square))
    it("#promotion [value=n]").tap()
    it.shows("8/8/8/8/8/k7/8/K2n4 w")
    it("#endings-tab").tap()
    it("#filter").fill("rvn 4x4")
    it("#endings a").tap()
    expect(it("#ending-about")).to_contain_text("giveaway")
    assert it.page.evaluate("document.documentElement.scrollWidth") == 360
    it("#maximals a").first.tap()
    expect(it("#game")).to_have_text("giveaway, 4\u00d74")
    expect(it("#verdict")).to_contain_text("White wins")
    assert it.page.evaluate("document.documentElement.scrollWidth") == 360


def test_browsing_an_ending(visit):
    it = visit(f"?fen={PAWN}")
    it("#material:enabled").click()
    expect(it("#results dd").first).to_have_text("28 moves")
    expect(it("#zugzwangs .remark")).to_contain_text("has 80, the deepest first")
    expect(it("#maximals figcaption").first).to_contain_text("wins in 28 moves")
    it("#zugzwangs > button").click()
    expect(it("#zugzwangs figure")).to_have_count(24)
    it("#zugzwangs a").first.click()
    expect(it("#verdict")).to_contain_text("Black to move: White wins")
    it.page.go_back()
    expect(it("#ending-title")).to_have_text("KPvK")


def test_the_parts_of_a_sweep_add_up(tables, monkeypatch):
    monkeypatch.setattr(explorer, "PART_CELLS", 1)
    folder, found = tables("KPvK"), []
    with Desk(Offer(folder)) as desk:
        while not found or len(found) < found[0]["parts"]:
            query = Query(desk, f"name=KPvK.dtc&part={len(found)}", None, float("inf"))
            found.append(explorer.finds(query))
    assert len(found) > 1
    for kind in ("maximals", "zugzwangs"):
        listed = sorted(row["fen"] for row in call(kind, "KPvK", "--dir", folder, "--json").rows)
        assert sorted(find["fen"] for part in found for find in part[kind]) == listed


def test_the_report_steps_on_the_same_board_and_keeps_a_fen_s_fields_together(
    visit, tables, tmp_path
):
    call("report", "KPvK", "--dir", tables("KPvK"), "--output", "page.html")
    it = visit(url=(tmp_path / "page.html").as_uri())
    it("#last").click()
    fen = it("#fen").text_content()
    men = {
        man.get_attribute("data-square"): man.get_attribute("href")[-1]
        for man in it("#line .men use").all()
    }
    placed = chess.Board(fen).piece_map().items()
    assert men == {chess.square_name(square): man.symbol() for square, man in placed}
    it.page.add_style_tag(content="figcaption { width: 6rem }")
    code = it("figcaption code").first
    assert code.text_content() == it(".gallery svg").first.get_attribute("aria-label")
    assert code.locator("span").evaluate("span => span.getClientRects().length") == 1


def test_castling_the_clock_and_a_named_game(visit):
    it = visit()
    it.paste("k4/5/5/2K1R w K - 99 1")
    it.shows("k4/5/5/2K1R w K")
    expect(it("#verdict")).to_contain_text("draw")
    it.paste("k4/5/5/2K1R w K - 0 1")
    expect(it("#verdict")).to_contain_text("White wins")
    it.drag("c1", "e1")
    it.shows("k4/5/5/2RK1 b -")

    it = visit("?rules=shatranj&fen=1n1k/P3/4/K3_w")
    it("#choices > *").get_by_text("axb4=Q").click()
    it.shows("1Q1k/4/4/K3 b")
    expect(it("#verdict")).to_contain_text("White wins")
