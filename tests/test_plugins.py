import sys
import textwrap

import pandas as pd
import pytest

import foretest

NOISY = """
from dataclasses import dataclass
import numpy as np
import foretest
import neighbour

@dataclass
class Noisy(foretest.Signal):
    days: int = 5

    def predict(self, history):
        noise = np.random.normal(size=len(history.bars))
        return history.bars["close"].pct_change(self.days) + noise + neighbour.SHIFT

class Half(foretest.PanelStrategy):
    params = {"share": 0.5}

    def next(self):
        self.set_weights(self.p.share * self.equal_weights * (self.scores > 0))

@foretest.hookimpl
def foretest_signals():
    return {"noisy": Noisy}

@foretest.hookimpl
def foretest_strategies():
    return {"half": Half}
"""


def config(folder, **tables):
    return {"plugins": [folder / "mine.py"], "data": {"synthetic": {"stocks": 3, "days": 60}}, **tables}


def test_a_local_plugin_gives_the_same_scores_in_workers_and_sees_edits(tmp_path):
    (tmp_path / "mine.py").write_text(NOISY)
    (tmp_path / "neighbour.py").write_text("SHIFT = 0")
    study = config(
        tmp_path, signals={"noisy": {"days": 2}}, strategies={"half": {"share": 0.2}}, split={"refit_every": 5}
    )
    here, there = foretest.run(study, jobs=1), foretest.run(study, jobs=2)
    pd.testing.assert_frame_equal(here.predictions, there.predictions, check_exact=True)
    assert 0 < here.metrics["exposure"][0] < 0.2
    assert "neighbour" not in sys.modules

    (tmp_path / "neighbour.py").write_text("SHIFT = 1000")
    assert foretest.run(study, jobs=2).predictions["score"].min() > 900


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("import no_such_module", "(?s)mine.py failed to import.*no_such_module"),
        ("def broken(:", "(?s)mine.py failed to import.*SyntaxError"),
        ("x = 1", "no function marked"),
        ("@foretest.hookimpl\ndef foretest_signal(): ...", "foretest_signal'.*The hooks are"),
        ("@foretest.hookimpl\ndef foretest_signals(): return {'x': int}", "subclass of foretest.Signal"),
        ("@foretest.hookimpl\ndef foretest_signals(): return {'arima': foretest.Signal}", "taken by foretest_signals"),
    ],
)
def test_a_bad_plugin_is_named(tmp_path, source, message):
    (tmp_path / "mine.py").write_text(f"import foretest\n{source}")
    with pytest.raises(foretest.InputError, match=message):
        foretest.run(config(tmp_path, strategies={"basket": {}}))


def test_an_installed_plugin_is_found_by_entry_point(tmp_path, monkeypatch):
    source = """
        import foretest

        class Up(foretest.Signal):
            def predict(self, history):
                return history.bars["close"] * 0 + 1

        @foretest.hookimpl
        def foretest_signals():
            return {"up": Up}
    """
    (tmp_path / "always_up.py").write_text(textwrap.dedent(source))
    (info := tmp_path / "always_up-1.5.dist-info").mkdir()
    (info / "METADATA").write_text("Name: always-up\nVersion: 1.5\n")
    (info / "entry_points.txt").write_text("[foretest]\nalways_up = always_up\n")
    monkeypatch.syspath_prepend(tmp_path)
    results = foretest.run({"data": {"synthetic": {"days": 20}}, "signals": {"up": {}}})
    assert set(results.predictions["score"]) == {1}
    assert results.record["versions"]["always-up"] == "1.5"


def test_every_public_name_loads():
    assert all(getattr(foretest, name) is not None for name in foretest.__all__)
