"""Reading CSV and Parquet tables, with errors that name the file and the row."""

import glob
import hashlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet
from numpy.typing import NDArray

from foretest.data.market import LISTING_COLUMNS, OPTIONAL_COLUMNS, Flags, Floats
from foretest.errors import InputError

_SUFFIXES = (".csv", ".parquet")
_BATCH_ROWS, _BATCH_BYTES = 8_192, 4 << 20
# Only year-first dates: 01/02/2024 could be either of two days.
_YEAR_FIRST = r"^(\d{4})(?:[-/.](\d{1,2})[-/.](\d{1,2})|(\d\d)(\d\d))(?:[ T]\d{1,2}:\d\d(?::[\d.]+)?)?$"


@dataclass(frozen=True)
class _Part:
    name: str
    start: int
    first_row: int
    """The number that the user's own tools give this part's first row."""


@dataclass(frozen=True)
class Table:
    """Rows from one or more files. The frame's index is each row's place among them all."""

    name: str
    frame: pd.DataFrame
    parts: tuple[_Part, ...]
    sha256: str = ""

    def __contains__(self, column: str) -> bool:
        return column in self.frame

    def keep(self, rows: Flags) -> "Table":
        return self if rows.all() else replace(self, frame=self.frame[rows])

    def locate(self, row: int) -> str:
        place = int(self.frame.index[row])
        part = next(part for part in reversed(self.parts) if part.start <= place)
        return f"{part.name}, row {place - part.start + part.first_row}"

    def refuse(self, bad: Flags, column: str, problem: str) -> None:
        """Raise for the first bad row, if there is one."""
        if not bad.any():
            return
        row = int(bad.argmax())
        keys = [self.frame[key].iloc[row] for key in ("symbol", "date") if key in self and key != column]
        known = ", ".join(str(key).removesuffix(" 00:00:00") for key in keys if pd.notna(key))
        value = self.frame[column].iloc[row]
        shown = "empty" if pd.isna(value) or value == "" else f"'{value}'"
        others = f" ({bad.sum():,} such rows in all.)" if bad.sum() > 1 else ""
        raise InputError(f"{self.locate(row)}{f' ({known})' if known else ''}: {column} is {shown}; {problem}.{others}")

    def refuse_duplicates(self, keys: NDArray[np.intp]) -> None:
        """`keys` numbers each row by its symbol and date."""
        if len(keys) and np.bincount(keys).max() > 1:
            again = int(pd.Series(keys).duplicated().to_numpy().argmax())
            first = int((keys == keys[again]).argmax())
            what = " on ".join(str(self.frame[key].iloc[again]) for key in ("symbol", "date") if key in self)
            raise InputError(
                f"{self.locate(again)}: duplicate row for {what.removesuffix(' 00:00:00')}, "
                f"first seen at {self.locate(first)}. Keep one of them."
            )

    def numbers(self, column: str) -> Floats:
        """A column as floats, NaN where it is empty."""
        values = self.frame[column]
        if not pd.api.types.is_numeric_dtype(values):
            text = values.astype("str").str.strip()
            values = pd.to_numeric(text.replace({"True": "1", "False": "0"}), errors="coerce")
            self.refuse((values.isna() & (text.str.len() > 0)).to_numpy(), column, "it must be a number")
        numbers: Floats = values.to_numpy(np.float64, na_value=np.nan)
        self.refuse(np.isinf(numbers), column, "it must be finite")
        return numbers

    def symbols(self) -> tuple[NDArray[np.intp], pd.Index]:
        """Each row's place among the distinct symbols, and those symbols in order."""
        codes, distinct = pd.factorize(self.frame["symbol"], use_na_sentinel=False)
        text = pd.Series(np.asarray(distinct, object)).astype("str").str.strip().fillna("")
        self.refuse((text == "").to_numpy()[codes], "symbol", "every row needs one")
        order, symbols = pd.factorize(text, sort=True)
        return order[codes], symbols

    def dates(self, column: str = "date") -> tuple[NDArray[np.intp], pd.DatetimeIndex]:
        """Each row's place among the distinct dates, and those dates in order."""
        codes, distinct = pd.factorize(self.frame[column], use_na_sentinel=False)
        if isinstance(distinct, pd.DatetimeIndex):
            days = distinct.tz_convert("Asia/Shanghai").tz_localize(None) if distinct.tz else distinct
        else:
            # Whole numbers become floats in a column with blanks.
            text = pd.Series(np.asarray(distinct, object)).astype("str").str.strip().str.removesuffix(".0")
            year, month, day, packed_month, packed_day = text.str.extract(_YEAR_FIRST).fillna("").T.to_numpy()
            iso = year + "-" + month + packed_month + "-" + day + packed_day
            days = pd.DatetimeIndex(pd.to_datetime(iso, format="%Y-%m-%d", errors="coerce"))
        self.refuse(np.asarray(days.isna())[codes], column, "write dates year first, such as 2020-04-07")
        order, dates = pd.factorize(days.normalize().as_unit("us"), sort=True)
        return order[codes], pd.DatetimeIndex(dates, name="date")

    def optional_dates(self, column: str) -> NDArray[np.datetime64]:
        """A column of dates, NaT where it is empty or absent."""
        values = np.full(len(self.frame), "NaT", "datetime64[us]")
        if column in self and (given := (self.frame[column].notna() & (self.frame[column] != "")).to_numpy()).any():
            places, dates = self.keep(given).dates(column)
            values[given] = dates.values[places]
        return values


def _find_files(path: Path) -> list[Path]:
    if path.is_file():
        return [path]
    matches = path.iterdir() if path.is_dir() else map(Path, glob.glob(str(path), recursive=True))  # noqa: PTH207
    # Names starting with . or ~$ are the side files of macOS and Excel.
    files = [f for f in matches if f.suffix.lower() in _SUFFIXES and not f.name.startswith((".", "~$"))]
    if not files:
        problem = "holds no .csv or .parquet file" if path.is_dir() else "no such file"
        raise InputError(f"{path}: {problem}. Paths are relative to the config file.")
    return sorted(files)


@contextmanager
def _reading(file: Path) -> Iterator[None]:
    try:
        yield
    except (pa.ArrowException, UnicodeDecodeError, OSError) as error:
        raise InputError(
            f"{file} cannot be read as Parquet or as comma-separated UTF-8 with the header first: {error}"
        ) from None


def _is_parquet(file: Path) -> bool:
    return file.suffix.lower() == ".parquet"


def _read_file(file: Path) -> pd.DataFrame:
    frame: pd.DataFrame
    with _reading(file):
        if _is_parquet(file):
            frame = pyarrow.parquet.read_table(file).to_pandas(date_as_object=False)
        else:
            # Keys stay text, to keep leading zeros; blank lines stay, to keep row numbers true.
            keys = [
                case(key) for key in ("symbol", "date", *LISTING_COLUMNS) for case in (str.lower, str.title, str.upper)
            ]
            types = dict.fromkeys(keys, pa.dictionary(pa.int32(), pa.string()))
            frame = pyarrow.csv.read_csv(
                file,
                parse_options=pyarrow.csv.ParseOptions(ignore_empty_lines=False),
                convert_options=pyarrow.csv.ConvertOptions(column_types=types, strings_can_be_null=True),
            ).to_pandas(date_as_object=False, split_blocks=True, self_destruct=True)
    return frame


def _stream_file(file: Path) -> Iterator[pd.DataFrame]:
    """A batch at a time. Every column of a CSV stays text, and may hold line breaks."""
    with _reading(file):
        if _is_parquet(file):
            batches = pyarrow.parquet.ParquetFile(file, buffer_size=_BATCH_BYTES, pre_buffer=False).iter_batches(
                _BATCH_ROWS
            )
        else:
            parse = pyarrow.csv.ParseOptions(ignore_empty_lines=False, newlines_in_values=True)
            read = pyarrow.csv.ReadOptions(block_size=_BATCH_BYTES)
            types = dict.fromkeys(pyarrow.csv.open_csv(file, read, parse).schema.names, pa.large_string())
            convert = pyarrow.csv.ConvertOptions(column_types=types, strings_can_be_null=True, null_values=[""])
            batches = pyarrow.csv.open_csv(file, read, parse, convert)
        for batch in batches:
            yield batch.to_pandas(date_as_object=False)


def _with_columns(frame: pd.DataFrame, name: str, required: Sequence[str]) -> pd.DataFrame:
    frame = frame.reset_index(drop=not set(frame.index.names) & (set(required) - set(frame.columns)))
    headers = [str(header).strip() for header in frame.columns]
    known = {*required, "symbol", "title", "text", "end", "bonus", "taxable", *LISTING_COLUMNS, *OPTIONAL_COLUMNS}
    frame = frame.set_axis([h.lower() if h.lower() in known else h for h in headers], axis="columns")
    frame = frame.drop(columns="", errors="ignore")  # a saved index, or a comma at the end of each line
    if frame.columns.has_duplicates:
        raise InputError(f"{name}: column '{frame.columns[frame.columns.duplicated()][0]}' appears twice.")
    if missing := [column for column in required if column not in frame]:
        raise InputError(
            f"{name}: missing column {', '.join(map(repr, missing))}. "
            f"It needs {', '.join(required)}, and has {', '.join(frame.columns)[:300]}."
        )
    return frame


def fingerprint(source: Path | pd.DataFrame) -> str:
    digest = hashlib.sha256()
    if isinstance(source, pd.DataFrame):
        for start in range(0, len(source), _BATCH_ROWS):
            digest.update(pd.util.hash_pandas_object(source[start : start + _BATCH_ROWS]).to_numpy().tobytes())
    else:
        for file in _find_files(source):
            with file.open("rb") as stream:
                hashlib.file_digest(stream, lambda: digest)
    return digest.hexdigest()


def _name(source: Path | pd.DataFrame, key: str) -> str:
    return f"the DataFrame given as {key}" if isinstance(source, pd.DataFrame) else str(source)


def _first_row(part: Path | pd.DataFrame) -> int:
    return 2 if isinstance(part, Path) and not _is_parquet(part) else 0


def _parts(source: Path | pd.DataFrame) -> Sequence[Path | pd.DataFrame]:
    return [source] if isinstance(source, pd.DataFrame) else _find_files(source)


def read_table(source: Path | pd.DataFrame, required: Sequence[str], key: str) -> Table:
    """Read a file, a folder, a glob or a DataFrame; `key` names a DataFrame in messages."""
    frames, parts, start = [], [], 0
    for part in _parts(source):
        frames.append(_with_columns(_read_file(part) if isinstance(part, Path) else part, _name(part, key), required))
        parts.append(_Part(_name(part, key), start, _first_row(part)))
        start += len(frames[-1])
    frame = pd.concat([part for part in frames if len(part)] or frames, ignore_index=True)
    table = Table(_name(source, key), frame, tuple(parts), fingerprint(source))
    table = table.keep(frame[list(required)].notna().any(axis="columns").to_numpy())
    if table.frame.empty:
        raise InputError(f"{table.name} has no rows.")
    return table


def read_batches(source: Path | pd.DataFrame, required: Sequence[str], key: str) -> Iterator[Table]:
    """As `read_table`, for a table of text that may not fit in memory."""
    found = False
    for part in _parts(source):
        name, row = _name(part, key), _first_row(part)
        if isinstance(part, Path):
            frames = _stream_file(part)
        else:
            frames = (part[start : start + _BATCH_ROWS] for start in range(0, len(part), _BATCH_ROWS))
        for frame in frames:
            table = Table(name, _with_columns(frame, name, required), (_Part(name, 0, row),))
            table, row = table.keep(table.frame.notna().any(axis="columns").to_numpy()), row + len(frame)
            if len(table.frame):
                found = True
                yield table
    if not found:
        raise InputError(f"{_name(source, key)} has no rows.")
