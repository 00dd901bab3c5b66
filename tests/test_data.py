import numpy as np
import pandas as pd
import pytest
from scipy import stats

import foretest
from helpers import bars, market_of


@pytest.fixture(scope="module")
def market():
    return foretest.generate_market(stocks=12, days=400, seed=2)


def assert_same_market(found, expected):
    assert (found.symbols, list(found.dates)) == (expected.symbols, list(expected.dates))
    for name, values in expected.columns.items():
        np.testing.assert_allclose(found[name], values, rtol=1e-12)


SAVERS = {
    "csv": lambda frame, path: frame.to_csv(path, index=False),
    "with an index and a BOM": lambda frame, path: frame.to_csv(path, encoding="utf-8-sig", lineterminator="\r\n"),
    "newest first": lambda frame, path: frame[::-1].to_csv(path, index=False),
    "packed dates": lambda frame, path: frame.to_csv(path, index=False, date_format="%Y%m%d"),
    "slashes and a time": lambda frame, path: frame.to_csv(path, index=False, date_format="%Y/%m/%d 15:00"),
    "capitals": lambda frame, path: frame.rename(columns=str.upper).to_csv(path, index=False),
    "blank lines": lambda frame, path: path.write_text(frame.to_csv(index=False).replace("\n", "\n\n", 5) + "\n"),
}


@pytest.mark.parametrize("how", SAVERS)
def test_a_csv_gives_back_the_market(market, tmp_path, how):
    SAVERS[how](market.to_frame(), tmp_path / "prices.csv")
    assert_same_market(foretest.load_market(tmp_path / "prices.csv"), market)


def test_a_folder_or_glob_of_csv_and_parquet(market, tmp_path):
    for number, (symbol, rows) in enumerate(market.to_frame().groupby("symbol")):
        if number % 2:
            rows.set_index(["symbol", "date"]).to_parquet(tmp_path / f"{symbol}.parquet")
        else:
            rows.to_csv(tmp_path / f"{symbol}.csv", index=False)
    (tmp_path / "notes.txt").write_text("not data")
    assert_same_market(foretest.load_market(tmp_path), market)
    assert foretest.load_market(tmp_path / "*.csv").symbols == market.symbols[::2]


def test_zoned_dates_are_read_in_beijing_time(market):
    frame = market.to_frame()
    frame["date"] = frame["date"].dt.tz_localize("Asia/Shanghai").dt.tz_convert("UTC")
    assert_same_market(foretest.load_market(frame), market)


def test_adj_factor_and_adjusted_prices_give_the_returns_of_pre_close(market):
    frame = market.to_frame()
    ratio = (frame.groupby("symbol")["close"].shift() / frame["pre_close"]).fillna(1)
    assert (ratio > 1).sum() > 5
    factor = ratio.groupby(frame["symbol"]).cumprod()
    raw = frame.drop(columns="pre_close")
    adjusted = raw.assign(**{name: raw[name] * factor for name in ("open", "high", "low", "close")})
    later_bars = market.has_bar.cumsum(axis=0) > 1
    for loaded in (
        foretest.load_market(raw.assign(adj_factor=factor)),
        foretest.load_market(adjusted, adjustment="adjusted"),
    ):
        np.testing.assert_allclose(loaded.returns()[later_bars], market.returns()[later_bars], atol=1e-12)


def test_later_ex_dates_leave_earlier_bars_alone():
    rows = bars("A", [10, 10, 5, 5.5], pre_close=[10, 10, 5, 5])
    whole = market_of(rows).adjusted_bars(0)
    assert whole["close"].tolist() == [10, 10, 10, 11]
    pd.testing.assert_frame_equal(whole[:2], market_of(rows[:2]).adjusted_bars(0))


def test_one_chosen_stock_keeps_the_calendar_of_the_whole_file():
    market = market_of(bars("A", [10, None, 10]), bars("B", [5] * 4), symbols=["A"])
    assert market.has_bar[:, 0].tolist() == [True, False, True]


def test_other_numeric_columns_come_through():
    market = market_of(bars("A", [10, 10], PE=[7, 8]).assign(name="text"))
    assert market.adjusted_bars(0)["PE"].tolist() == [7, 8]
    assert "name" not in market.columns


def test_an_index_needs_no_adjustment_key_and_no_volume():
    assert market_of(bars("000001.SH", [3000, 3100], volume=[0, 0]).drop(columns="pre_close")).has_bar.all()


def test_raw_prices_with_a_jump_are_refused():
    rows = bars("600000.SH", [10] * 7 + [5]).drop(columns="pre_close")
    with pytest.raises(foretest.InputError, match=r"600000.SH, 2021-03-10.*beyond the daily limit"):
        market_of(rows, adjustment="raw")
    assert market_of(rows[:7], adjustment="raw").has_bar.all()


def test_adjusted_prices_with_a_factor_are_ambiguous():
    with pytest.raises(foretest.InputError, match="has adj_factor"):
        market_of(bars("A", [10, 10], adj_factor=[1, 1]), adjustment="adjusted")


def test_the_generated_market_looks_like_one():
    market = foretest.generate_market(stocks=40, days=1500, seed=1)
    returns = pd.DataFrame(market.returns())
    assert 0.2 < returns.corr().to_numpy()[np.triu_indices(40, 1)].mean() < 0.4
    assert stats.kurtosis(returns / returns.std(), axis=None, nan_policy="omit") > 0.5
    assert not market.members.all(), "late listings"
    assert (market.members & ~market.has_bar).any(), "suspensions"
    assert np.nanmax(market["low"] - np.minimum(market["open"], market["close"])) <= 0


@pytest.mark.parametrize("strength", [0, 0.1, -0.3])
def test_the_planted_signal_has_the_strength_asked_for(strength):
    market = foretest.generate_market(stocks=30, days=3000, signal_strength=strength, events=False)
    returns, session = market.returns(), market["close"] / market["open"] - 1
    assert np.polyfit(returns[:-1].ravel(), session[1:].ravel(), 1)[0] == pytest.approx(strength, abs=0.02)
