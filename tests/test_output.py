import json
import re
from pathlib import Path

import pandas as pd
import pytest

import foretest
from foretest.report import results as results_module
from helpers import random_scores, study

PRICES = foretest.generate_market(stocks=4, days=80).to_frame()

# Format 1. A later release may add columns, but must keep these.
FORMAT_1 = {
    "predictions.parquet": "signal symbol date score forecast",
    "equity.parquet": "strategy signal symbol date equity cash",
    "fills.parquet": "strategy signal symbol date shares price fees",
    "refusals.parquet": "strategy signal symbol date reason",
    "accuracy.csv": "signal symbol n accuracy auc majority tp fp fn tn",
    "metrics.csv": "strategy signal symbol ar av mdd sharpe cagr total_return exposure fills fees refusals",
    "ranks.csv": "strategy metric signal mean_rank critical_difference friedman_p iman_davenport_p stocks ranked_last",
    "contrasts.csv": "strategy metric signal versus estimate",
    "diagnostics.csv": "signal symbol trained_until name value",
}


@pytest.fixture(scope="module")
def results():
    return foretest.run(study(PRICES, strategies={"basket": {}, "single_stock": {}}))


def read(path):
    return pd.read_csv(path) if path.suffix == ".csv" else pd.read_parquet(path)


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    "tables", [{"strategies": {"single_stock": {}}}, {}, {"signals": {}, "strategies": {"random": {}}}]
)
def test_every_file_is_written_with_its_columns(tmp_path, tables):
    returned = foretest.run(study(PRICES, **tables), out=tmp_path / "out").tables()
    for name, columns in FORMAT_1.items():
        table = read(tmp_path / "out" / name)
        assert list(table.columns)[: len(columns.split())] == columns.split()
        assert len(table) == len(returned[Path(name).stem])
    record = json.loads((tmp_path / "out" / "run.json").read_bytes())
    assert record["format_version"] == 1
    assert list(record["timings"]) == ["load", "signals", "trading", "evaluation", "report"]
    assert len(record["data_hashes"]["data.prices"]) == 64


def test_parquet_holds_plain_text_and_a_row_for_each_test_day(results, tmp_path):
    results.save(tmp_path / "out")
    equity = read(tmp_path / "out" / "equity.parquet")
    assert equity["signal"].dtype == "str"
    assert set(equity.groupby(["strategy", "signal", "symbol"]).size()) == {20}
    assert set(equity.query("strategy == 'basket'")["symbol"]) == {""}


@pytest.mark.parametrize("failure", [KeyboardInterrupt(), OSError(28, "No space left on device")])
@pytest.mark.parametrize("moment", ["writing", "swapping"])
def test_a_failure_leaves_the_earlier_run_as_it_was(results, tmp_path, monkeypatch, failure, moment):
    results.save(tmp_path / "out")
    before, rename = contents(tmp_path), Path.rename

    def fail(*_):
        raise failure

    if moment == "writing":
        monkeypatch.setattr(results_module.Page, "html", fail)
    else:
        monkeypatch.setattr(Path, "rename", lambda path, to: fail() if "partial" in path.name else rename(path, to))
    with pytest.raises((KeyboardInterrupt, foretest.ForetestError)):
        foretest.run(study(PRICES), out=tmp_path / "out")
    assert contents(tmp_path) == before


def test_a_rerun_replaces_the_run_and_keeps_the_user_s_files(results, tmp_path):
    results.save(out := tmp_path / "out")
    (out / "mine").mkdir()
    (out / "mine" / "metrics.csv").write_text("my own")
    foretest.run(study(PRICES), out=out)
    assert read(out / "metrics.csv").empty
    assert (out / "mine" / "metrics.csv").read_text() == "my own"
    assert [path.name for path in tmp_path.iterdir()] == ["out"]


def test_a_folder_that_is_not_a_run_is_left_alone(tmp_path):
    (tmp_path / "metrics.csv").write_text("my own")
    with pytest.raises(foretest.InputError, match="not the folder of an earlier run"):
        foretest.run(study(PRICES), out=tmp_path)
    assert contents(tmp_path) == {Path("metrics.csv"): b"my own"}


def test_the_report_has_its_parts_and_fetches_nothing(results, tmp_path):
    results.save(tmp_path / "out")
    page = (tmp_path / "out" / "report.html").read_text(encoding="utf-8")
    assert page.count('class="chart "') == len(results.strategies)
    assert page.count('class="ranks"') == 4
    assert f"{results.metrics['ar'][0]:.1%}" in page
    assert not re.search(r"(src|href)=\"(?!#|data:,)", page.partition("<script>")[0])


def test_names_stay_text(tmp_path):
    names = ["</script><img src=x>", "=SUM(A1)", "[bold]动量[/bold]"]
    signals = {name: {"use": "file", "path": random_scores(PRICES, seed)} for seed, name in enumerate(names)}
    results = foretest.run(study(PRICES, signals=signals, strategies={"single_stock": {}}), out=tmp_path / "out")
    assert "<img src=x>" not in (tmp_path / "out" / "report.html").read_text(encoding="utf-8")
    assert list(read(tmp_path / "out" / "accuracy.csv")["signal"].unique()) == [names[0], "'=SUM(A1)", names[2]]
    assert names[2] in repr(results)
