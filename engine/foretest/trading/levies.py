"""Stamp duty and the transfer fee, as dated tables."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from foretest.data.market import Floats
from foretest.errors import InputError

BUY_RATE, SELL_RATE, PER_SHARE = range(3)
SHENZHEN, SHANGHAI = range(2)

Schedule = Mapping[str, tuple[float, float, float]]
"""Three rates from each date. Here: the share of a buy's value, the share of a sale's value, and yuan a share."""

STAMP_DUTY: Schedule = {
    "2001-11-16": (0.002, 0.002, 0),
    "2005-01-24": (0.001, 0.001, 0),
    "2007-05-30": (0.003, 0.003, 0),
    "2008-04-24": (0.001, 0.001, 0),
    "2008-09-19": (0, 0.001, 0),
    "2023-08-28": (0, 0.0005, 0),
}
_COMMON_TRANSFER_FEE: Schedule = {"2015-08-01": (0.00002, 0.00002, 0), "2022-04-29": (0.00001, 0.00001, 0)}
TRANSFER_FEE: Mapping[int, Schedule] = {
    SHENZHEN: {"2012-09-01": (0.0000255, 0.0000255, 0), **_COMMON_TRANSFER_FEE},
    SHANGHAI: {"2012-09-01": (0, 0, 0.0003), **_COMMON_TRANSFER_FEE},  # 0.03% of a par of one yuan
}


def in_force(schedule: Schedule, dates: pd.DatetimeIndex, name: str) -> Floats:
    entry = np.array(list(schedule), "datetime64[D]").searchsorted(dates.values, side="right") - 1
    if entry[0] < 0:
        raise InputError(
            f"The test period starts from {dates[0]:%Y-%m-%d}, but the {name} is known only from "
            f'{next(iter(schedule))}. Set a later split.test_start, or market.rules = "frictionless".'
        )
    rates: Floats = np.array(list(schedule.values()), np.float64)[entry]
    return rates


def daily_levies(dates: pd.DatetimeIndex) -> Floats:
    """Days x exchange x (buy rate, sell rate, yuan a share)."""
    transfer = [in_force(TRANSFER_FEE[exchange], dates, "transfer fee") for exchange in (SHENZHEN, SHANGHAI)]
    return np.stack(transfer, axis=1) + in_force(STAMP_DUTY, dates, "stamp duty")[:, np.newaxis]
