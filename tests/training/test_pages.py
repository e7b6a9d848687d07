"""The page and plot helpers."""

import xml.dom.minidom

import matplotlib
import numpy as np
import pytest
from PIL import Image

from copycar.host.files import Output
from copycar.reports import plots
from copycar.reports.page import Cell, Page, Picture, Tile
from tests.pages import check_readable, plot_texts

NAME = "_<b>$x^$\x1b[2J" + "long" * 30
IMAGE = np.arange(30 * 50 * 3, dtype=np.uint8).reshape(30, 50, 3)


@pytest.fixture(scope="module")
def page():
    page = Page(NAME, NAME)
    page.callout(NAME, f"`{NAME}`", "bad", NAME)
    page.tiles([Tile(NAME, NAME, NAME)] * 3)
    page.contents()
    page.section(NAME, NAME)
    page.facts([(NAME, NAME)])
    page.points([NAME])
    page.table([[NAME, *["100.0%"] * 10]] * 2, ["Model", *["overshoot"] * 10], NAME, {0: "best"})
    page.table([[Cell(NAME, "bad", IMAGE), NAME, "12,630", "1"]], ["A", "B", "C", "D"])
    plots.add_learning_curves(page, {NAME: {"loss": [2, 1], "val_loss": [3]}, "b": {"loss": [1]}})
    with page.plotting("../Along the lap", NAME, wide=True) as axes:
        axes.plot([0, 1, 0], label="logged")
    page.gallery([Picture(IMAGE, NAME, NAME, "good", [(NAME, 0.5)]), (IMAGE, "")], name="Frames")
    return page


def test_a_page_with_awkward_content_is_readable_everywhere(page, tmp_path):
    page.save(Output(tmp_path / "page.html"))
    check_readable(tmp_path / "page.html")


def test_names_stay_text(page):
    html = page.html()
    assert "&lt;b&gt;$x^$\\x1b[2J" in html
    assert "<b>" not in html
    assert "_&lt;b&gt;$x^$?[2J" in plot_texts(html)


def test_figures_are_saved_as_files_and_replace_none(page, tmp_path):
    (tmp_path / "frames.png").write_text("mine")
    saved = page.save_figures(tmp_path)
    plotted = ("training-loss", "validation-loss", "along-the-lap")
    expected = [f"{name}.{kind}" for name in plotted for kind in ("svg", "png")]
    assert saved == [tmp_path / name for name in (*expected, "frames-2.png", "frames_2.png")]
    assert (tmp_path / "frames.png").read_text() == "mine"
    assert np.array_equal(Image.open(saved[-1]), IMAGE)
    assert xml.dom.minidom.parse(str(saved[0])).getElementsByTagName("text")


def test_a_notebooks_own_plots_keep_their_look(page):
    assert matplotlib.rcParams["axes.spines.top"]
