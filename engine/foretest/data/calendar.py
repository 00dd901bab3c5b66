"""The trading day after the data ends."""

from functools import cache

import pandas as pd


@cache
def next_trading_day(day: pd.Timestamp) -> pd.Timestamp:
    """By the Shanghai exchange's holidays as far as they are published, and by weekdays beyond."""
    from exchange_calendars.exchange_calendar_xshg import XSHGExchangeCalendar

    holidays = XSHGExchangeCalendar.precomputed_holidays()
    return day + pd.offsets.CustomBusinessDay(holidays=list(holidays))
