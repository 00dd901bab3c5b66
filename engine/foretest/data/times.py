"""When an article was published, and which trading day that counts for."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from foretest.data.tables import Table

Times = NDArray[np.datetime64]

CLOSE = np.timedelta64(15, "h")
_BEIJING_MINUTES = 8 * 60
_END_OF_DAY = np.timedelta64(86_399, "s")
_TIME = (
    r"^\s*(?P<year>\d{4})(?:[-/.年](?P<month>\d\d?)[-/.月](?P<day>\d\d?)日?|(?P<mm>\d\d)(?P<dd>\d\d))"
    r"(?:[\sT]*(?P<hour>[01]?\d|2[0-3]):(?P<minute>[0-5]\d)(?::(?P<second>[0-5]\d)(?:\.\d+)?)?"
    r"\s*(?P<zone>Z|UTC|GMT|(?:UTC|GMT)?(?P<sign>[+-])(?P<zone_hour>\d\d?)(?::?(?P<zone_minute>\d\d))?)?)?\s*$"
)


def _parse(text: pd.Series) -> tuple[Times, NDArray[np.int64]]:
    """Times as written, and the minutes by which their zones are ahead of UTC."""
    fields = pc.extract_regex(pa.array(text), _TIME)

    def part(name: str) -> pa.Array:
        return pc.struct_field(fields, name).fill_null("")

    def number(name: str) -> NDArray[np.int64]:
        return np.asarray(pc.utf8_lpad(part(name), 1, "0").cast(pa.int64()))

    packed = number("year") * 10_000 + (number("month") + number("mm")) * 100 + number("day") + number("dd")
    codes, distinct = pd.factorize(packed)
    days = pd.to_datetime(distinct.astype(str), format="%Y%m%d", errors="coerce").as_unit("us").values[codes]
    seconds = number("hour") * 3600 + number("minute") * 60 + number("second")
    ahead = (number("zone_hour") * 60 + number("zone_minute")) * np.where(pc.equal(part("sign"), "-"), -1, 1)
    return days + seconds.astype("timedelta64[s]"), np.where(pc.equal(part("zone"), ""), _BEIJING_MINUTES, ahead)


def publication_times(table: Table) -> Times:
    """In Beijing time. An item with only a date is put at the end of that day: it may well report the close."""
    column = table.frame["time"]
    if pd.api.types.is_datetime64_any_dtype(column):
        written = column.dt.tz_localize(None).dt.as_unit("us").to_numpy()
        beijing = column.dt.tz_convert("Asia/Shanghai").dt.tz_localize(None).to_numpy() if column.dt.tz else written
    else:
        written, ahead = _parse(column.astype("str"))
        beijing = written + (_BEIJING_MINUTES - ahead).astype("timedelta64[m]")
    table.refuse(np.isnat(written), "time", "write it year first, such as 2020-04-07 09:30, with or without a zone")
    # Spreadsheets and pandas turn a bare date into midnight, so the two cannot be told apart.
    date_only = written == written.astype("datetime64[D]")
    return np.asarray(np.where(date_only, np.maximum(written + _END_OF_DAY, beijing), beijing), "datetime64[us]")


def news_days(times: Times, calendar: pd.DatetimeIndex) -> NDArray[np.intp]:
    """The first trading day whose close comes after each time; -1 where that is not in the calendar."""
    # Before the close of the weekday ahead of the calendar, some earlier trading day may have had the news.
    closes = calendar.insert(0, calendar[0] - pd.offsets.BDay()).values + CLOSE
    days = closes.searchsorted(times, side="right") - 1
    return np.where(days < len(calendar), days, -1)
