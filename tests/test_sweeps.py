from pathlib import Path

import pandas as pd
import pytest

import foretest
from foretest.report.heat_maps import sweep_grids

BASE = {"plugins": [Path(__file__).parents[1] / "plugins" / "reversal.py"], "data": {"synthetic": {"days": 120}}}


@pytest.fixture(scope="module")
def swept():
    return foretest.run(
        {
            **BASE,
            "split": {"sweep": {"train": [0.5, 0.8]}},
            "signals": {"reversal": {"sweep": {"days": [1, 3]}}, "other": {"use": "reversal"}},
            "strategies": {"top_k": {"signals": ["reversal"], "baselines": ["random"], "sweep": {"k": [2, 4]}}},
        }
    )


def test_a_point_equals_the_same_settings_run_alone(swept):
    tables = {"split": {"train": 0.8}, "signals": {"reversal": {"days": 3}}, "strategies": {"top_k": {"k": 2}}}
    alone, name = foretest.run({**BASE, **tables}), "reversal[days=3][train=0.8]"
    point = swept.metrics.set_index(["strategy", "signal"]).loc["top_k[k=2][train=0.8]"]
    for mine, theirs in ((name, "reversal"), ("random", "random")):
        assert point.loc[mine, "ar"] == alone.metrics.set_index("signal").loc[theirs, "ar"]
    assert swept.accuracy.query("signal == @name")["accuracy"].tolist() == alone.accuracy["accuracy"].tolist()
    assert len(swept.metrics) == 2 * 2 * 3


def test_splits_are_ranked_apart(swept):
    assert swept.ranks.groupby(swept.ranks["signal"].str[-11:])["mean_rank"].sum().tolist() == pytest.approx([6, 6])


def test_heat_maps_hold_the_results(swept, tmp_path):
    title, grid = sweep_grids(swept)[0]
    assert (title, grid.headers) == ("Accuracy, with split.train across", ["Signal", "days", "0.5", "0.8"])
    mean = swept.accuracy.groupby("signal")["accuracy"].mean()["reversal[days=3][train=0.5]"]
    assert grid.rows[1][:3] == ["reversal", "3", f"{mean:.1%}"]
    swept.save(tmp_path / "out")
    assert "Sharpe in top_k" in (tmp_path / "out" / "report.html").read_text(encoding="utf-8")
    assert set(pd.read_csv(tmp_path / "out" / "sweeps.csv")["key"]) == {"days", "k", "split.train"}


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"signals.reversal.sweep": {"dayz": [1]}}, "unknown key 'dayz'"),
        ({"signals.reversal.sweep": {"days": ["x"]}}, r"signals\.reversal\.days"),
        ({"signals.reversal.sweep": {"days": []}}, r"sweep\.days"),
        ({"signals.reversal.sweep": {"days": [1, 1]}}, "twice"),
        ({"signals.reversal": {"days": 1, "sweep": {"days": [2]}}}, "both set and swept"),
        ({"signals.reversal.sweep": {"days": list(range(200)), "more": list(range(200))}}, "40,000 combinations"),
        ({"split.sweep": {"train": [2]}}, r"split\.sweep\.train"),
    ],
)
def test_bad_sweeps_are_refused(overrides, message):
    with pytest.raises(foretest.InputError, match=message):
        foretest.run({**BASE, "signals": {"reversal": {}}}, overrides=overrides)
