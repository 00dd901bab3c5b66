import copy
import gc
import threading

import numpy as np
import pandas as pd
import pytest
from scipy.signal import fftconvolve, filtfilt
from sklearn.linear_model import LinearRegression
from sklearn.preprocessing import StandardScaler

import foretest
from foretest.testing import check_signal, small_market
from foretest_signals.plugin import foretest_signals

DATA = small_market()


def close(h):
    return h.bars["close"]


def by_day(h, dates):
    return pd.Series(1.0, dates).groupby(level=0).sum().reindex(h.bars.index).fillna(0)


def refitted_on_everything(h):
    x = h.returns.fillna(0).to_frame()
    return pd.Series(LinearRegression().fit(x, close(h)).predict(x), x.index)


LEAKY = {
    "shift": lambda h: h.returns.shift(-1),
    "shift as a flag": lambda h: close(h).shift(-1) > close(h),
    "negative period": lambda h: -close(h).pct_change(-5).fillna(0),
    "roll": lambda h: pd.Series(np.roll(h.returns, -1), h.bars.index),
    "centred window": lambda h: close(h).rolling(5, center=True, min_periods=1).mean() - close(h),
    "two-way filter": lambda h: filtfilt([0.5], [1, -0.5], close(h)) - close(h),
    "z-score": lambda h: (close(h).mean() - close(h)) / close(h).std(),
    "scaler": lambda h: StandardScaler().fit_transform(h.bars[["volume"]])[:, 0] + 0 * close(h),
    "rank": lambda h: 0.5 - close(h).rank(pct=True),
    "quantile clip": lambda h: h.returns.clip(*h.returns.quantile([0.2, 0.8])),
    "last value": lambda h: close(h).iloc[-1] / close(h) - 1,
    "reversed maximum": lambda h: close(h)[::-1].cummax()[::-1] - close(h),
    "back-fill": lambda h: close(h).where(h.bars.index.day_of_week == 4).bfill() - close(h),
    "interpolation": lambda h: close(h).where(h.bars.index.day % 7 == 0).interpolate() - close(h),
    "resampling": lambda h: h.returns.resample("W").transform("sum"),
    "monthly mean": lambda h: h.returns.groupby(h.bars.index.to_period("M")).transform("mean"),
    "fit in predict": refitted_on_everything,
    "news by calendar day": lambda h: by_day(h, h.news["time"].dt.normalize()),
    "later news": lambda h: by_day(h, h.news["date"]).shift(-1, fill_value=0),
    "size of the vocabulary": lambda h: h.returns / len(h.word_counts().words),
    "tiny, on an offset": lambda h: 1 + 1e-6 * h.returns.shift(-1).fillna(0),
}
HONEST = {
    "return": lambda h: h.returns,
    "constant": lambda h: pd.Series(1, h.bars.index),
    "flag": lambda h: close(h) > close(h).shift(),
    "rolling mean": lambda h: close(h) / close(h).rolling(20).mean() - 1,
    "rolling z-score": lambda h: (close(h) - close(h).rolling(9).mean()) / close(h).rolling(9).std(),
    "rolling correlation": lambda h: h.returns.rolling(10).corr(h.bars["volume"]),
    "rolling skew": lambda h: h.returns.rolling(30).skew(),
    "rolling rank": lambda h: close(h).rolling(20).rank(pct=True) - 0.5,
    "expanding": lambda h: close(h) - close(h).expanding().median(),
    "ewm": lambda h: close(h).ewm(span=12).mean() - close(h).ewm(span=26).mean(),
    "fft noise": lambda h: fftconvolve(close(h), np.ones(5) / 5)[: len(h.bars)] - close(h),
    "centring that cancels": lambda h: (close(h) - close(h).mean()).diff(),
    "single precision": lambda h: (close(h) - close(h).mean()).astype("float32").diff(10),
    "forward fill": lambda h: close(h).where(h.bars.index.day_of_week == 4).ffill() - close(h),
    "last week": lambda h: h.returns.resample("W").sum().reindex(h.bars.index, method="ffill"),
    "infinite": lambda h: 1 / h.returns.round(2),
    "the calendar": lambda h: h.calendar.to_series().diff(-1).dt.days.reindex(h.bars.index),
    "news": lambda h: by_day(h, h.news["date"]),
    "words": lambda h: pd.Series(h.word_counts(3).matrix.sum(axis=1), h.bars.index),
    "seeded": lambda h: pd.Series(np.random.default_rng(h.seed).normal(size=len(h.bars)), h.bars.index),
}


def signal_of(predict, base=foretest.Signal, **more):
    return type("Made", (base,), {"predict": lambda self, history: predict(history), **more})


def config(signal, **tables):
    return {"data": DATA, "signals": {"mine": signal}, **tables}


@pytest.mark.parametrize("name", LEAKY)
def test_a_leak_stops_the_run(name):
    message = r"Signal 'mine' on GEN\d+.SH.* looks ahead: its score for .* on 20\d\d-.* is .* but .* usual causes"
    with pytest.raises(foretest.LookAheadError, match=message):
        foretest.run(config(signal_of(LEAKY[name])), jobs=1)


@pytest.mark.parametrize("name", HONEST)
def test_an_honest_signal_passes_the_audit(name):
    assert foretest.audit(config(signal_of(HONEST[name]), split={"train": 0.95}), jobs=1)["checked"].all()


def test_the_audit_finds_a_leak_on_one_day():
    day = DATA["prices"]["date"].unique()[-30]
    rare = signal_of(lambda h: h.returns.mask(h.bars.index == day, h.returns.shift(-1)))
    foretest.run(config(rare), jobs=1)
    with pytest.raises(foretest.LookAheadError, match=f"on {day:%Y-%m-%d}"):
        foretest.audit(config(rare), jobs=1)


NEEDS = {"sklearn": {"estimator": "sklearn.ensemble.RandomForestClassifier", "params": {"n_estimators": 5}}}


@pytest.mark.parametrize("name", sorted(set(foretest_signals()) - {"file"}))
def test_every_built_in_signal_passes_the_audit(name):
    tables = config({"use": name, **NEEDS.get(name, {})}, split={"train": 0.95})
    assert foretest.audit(tables, jobs=1)["scores"].item() > 0


class Counting(foretest.Signal):
    calls = 0

    def predict(self, history):
        self.calls += 1
        return history.returns * self.calls


class Remembering(foretest.Signal):
    """Its memory would hide its leak, if it saw the whole history first."""

    known = None

    def predict(self, history):
        self.known = history.returns.shift(-1) if self.known is None else self.known
        return self.known.reindex(history.bars.index)


def test_randomness_and_state_get_their_own_messages():
    unseeded = signal_of(lambda h: h.returns + np.random.default_rng().normal())
    for signal, message in ((unseeded, "does not repeat.*history.seed"), (Counting, "keeps state")):
        with pytest.raises(foretest.PluginError, match=message):
            check_signal(signal)
    with pytest.raises(foretest.LookAheadError):
        check_signal(Remembering)


def test_a_signal_that_cannot_be_copied_is_still_checked():
    locked = signal_of(LEAKY["shift"], fit=lambda self, history: setattr(self, "lock", threading.Lock()))
    with pytest.raises(foretest.LookAheadError):
        check_signal(locked)


def test_a_panel_is_guarded_too():
    ranked = signal_of(lambda h: h.returns.rank(axis="columns") - 2, foretest.PanelSignal)
    assert len(check_signal(ranked)) > 100
    with pytest.raises(foretest.LookAheadError, match=r"on all stocks.* score for GEN"):
        foretest.run(config(signal_of(lambda h: h.returns.rank(), foretest.PanelSignal)))


def buffers(value, visited):
    """The size of every array that can be reached from a history."""
    if id(value) in visited or isinstance(value, type | str) or callable(value) or type(value).__name__ == "module":
        return
    visited[id(value)] = value
    if isinstance(value, np.ndarray):
        yield from [value] if value.base is None else buffers(value.base, visited)
    for inner in gc.get_referents(value):
        yield from buffers(inner, visited)


@pytest.mark.parametrize("base", [foretest.Signal, foretest.PanelSignal])
def test_a_history_holds_no_later_row_and_changing_it_harms_nothing(base):
    prices = DATA["prices"].assign(secret=np.where(DATA["prices"]["date"] > "2018-10-01", 123456.0, 0))
    training = []

    def fit(self, history):
        training.append([each for each in buffers(history, {}) if each.dtype.kind == "f"])
        assert not any((each == 123456).any() for each in training[-1])
        history.bars["close"] *= 0

    signal = signal_of(lambda h: copy.copy(h.bars["close"]), base, fit=fit)
    results = foretest.run(config(signal, data={**DATA, "prices": prices}, split={"test_start": "2018-09-03"}), jobs=1)
    assert min(map(len, training)) > 0
    assert results.predictions["score"].min() > 0
