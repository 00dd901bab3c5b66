import re
import shutil
import tomllib
import xml.etree.ElementTree as ET
from pathlib import Path

import pandas as pd
import pytest
from playwright.sync_api import sync_playwright

import foretest
from helpers import random_scores, study

REPORT = Path(foretest.__file__).with_name("report")
AWKWARD = ["</script><img src=x onerror=alert(1)>", r"=1+1 & 50% $a_b$ \input{x}", "动量<b>{p}"]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    prices = foretest.generate_market(stocks=6, days=300).to_frame()
    prices["symbol"] = prices["symbol"].replace("GEN001.SH", "<i>GEN")
    signals = {name: {"use": "file", "path": random_scores(prices, n)} for n, name in enumerate(AWKWARD)}
    strategies = {"../<u>篮子": {"use": "basket"}, "single_stock": {}}
    out = tmp_path_factory.mktemp("page") / "out"
    foretest.run(study(prices, signals=signals, strategies=strategies, language="zh", title="<h2>对比"), out=out)
    return out


@pytest.fixture(scope="module")
def page(folder):
    if not (chromium := shutil.which("chromium")):
        pytest.skip("chromium is not installed")
    with sync_playwright() as playwright:
        tab = playwright.chromium.launch(executable_path=chromium).new_context(offline=True).new_page()
        tab.problems, address = [], (folder / "report.html").as_uri()
        tab.on("console", lambda message: message.type == "error" and tab.problems.append(message.text))
        tab.on("request", lambda request: request.url != address and tab.problems.append(request.url))
        for event in ("pageerror", "dialog"):
            tab.on(event, lambda problem: tab.problems.append(str(problem)))
        tab.goto(address)
        yield tab


def test_it_loads_without_errors_or_requests_and_draws_its_charts(page):
    assert page.locator(".chart").count() == page.locator(".chart:has(.scatterlayer path.js-line)").count() == 10
    assert page.problems == []


def test_the_verdict_is_on_the_first_screen_in_chinese(page):
    assert "按扣除成本后的夏普比率" in page.locator(".verdict").inner_text()
    assert page.locator("#leaderboard tbody tr").first.bounding_box()["y"] < page.viewport_size["height"]
    drawn = """text => { const pen = document.createElement("canvas").getContext("2d");
        pen.font = getComputedStyle(document.body).font; pen.fillText(text, 5, 20); return pen.canvas.toDataURL(); }"""
    assert page.evaluate(drawn, "夏") != page.evaluate(drawn, "普")  # two missing glyphs would look alike


def test_the_leaderboard_sorts(page):
    for falling in (True, False):
        page.locator("#leaderboard th").nth(3).click()
        cells = page.locator("#leaderboard td:nth-child(4)").all_inner_texts()
        returns = [float(text.partition("%")[0]) for text in cells]
        assert returns == sorted(returns, reverse=falling)


def test_a_stocks_trades_are_marked(page, folder):
    page.select_option("#run", "single_stock · random")
    page.select_option("#stock", "<i>GEN")
    fills = pd.read_parquet(folder / "fills.parquet").query("strategy == 'single_stock' and signal == 'random'")
    assert page.locator("#trades .scatterlayer .point").count() == (fills["symbol"] == "<i>GEN").sum() > 0


def test_names_stay_text_on_the_page(page):
    assert page.locator("h1").inner_text() == "<h2>对比"
    assert page.locator("body img, body u, body i, body b").count() == 0
    assert set(AWKWARD) <= set(page.locator("#leaderboard td:first-child").all_inner_texts())
    assert set(AWKWARD) <= set(page.locator(".legendtext").all_text_contents())


def test_names_stay_text_in_the_files(folder):
    verdicts = pd.read_csv(folder / "verdicts.csv")
    assert not verdicts[["signal", "verdict"]].stack().str.startswith("=").any()
    latex = (folder / "paper" / "01-leaderboard.tex").read_text(encoding="utf-8")
    assert r"=1+1 \& 50\% \$a\_b\$ \textbackslash{}input\{x\}" in latex
    figures = sorted((folder / "paper").glob("*.svg"))
    assert len(figures) == 15
    for figure in figures:
        assert AWKWARD[0] in "".join(ET.parse(figure).getroot().itertext())


def test_a_rerun_drops_old_figures_and_keeps_the_users_files(folder, tmp_path):
    out = shutil.copytree(folder, tmp_path / "out")
    (out / "paper" / "draft.tex").write_text("mine")
    foretest.run(study(foretest.generate_market(stocks=1).to_frame()), out=out)
    assert sorted(file.name for file in (out / "paper").iterdir()) == ["01-accuracy.tex", "draft.tex"]


def test_every_sentence_has_a_translation_with_the_same_blanks():
    chinese = tomllib.loads((REPORT / "zh.toml").read_text(encoding="utf-8"))
    sources = [file for file in REPORT.rglob("*") if file.suffix in (".py", ".html", ".svg")]
    used = {
        text for file in sources for text in re.findall(r'\b_\(\s*"([^"]+)"\s*\)', file.read_text(encoding="utf-8"))
    }
    assert used - set(chinese) == set()
    for english, translated in chinese.items():
        assert sorted(re.findall(r"\{.*?\}", english)) == sorted(re.findall(r"\{.*?\}", translated))
