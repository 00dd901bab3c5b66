"""Finding the stocks that an article names."""

import unicodedata
from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
from ahocorasick_rs import AhoCorasick, MatchKind
from numpy.typing import NDArray

from foretest.data.tables import Table


class NameMatcher:
    """Where names overlap in a text, the first and longest counts: 中国石化 is not also 石化."""

    def __init__(self, table: Table, symbols: Sequence[str]) -> None:
        names = table.frame["name"].astype("str").fillna("").str.strip()
        table.refuse((names.str.len() < 2).to_numpy(), "name", "it needs two or more characters")
        codes, listed = table.symbols()
        stocks: dict[str, set[int]] = {}
        for name, stock in zip(names, pd.Index(symbols).get_indexer(listed)[codes].tolist(), strict=True):
            # Exchanges pad short names with spaces and write letters in full width; articles do neither.
            for spelling in (name, "".join(unicodedata.normalize("NFKC", name).split())):
                # A company outside the study stays in, so that it can hide a shorter name inside its own.
                stocks.setdefault(spelling, set()).update({stock} - {-1})
        self._stocks: Mapping[int, set[int]] = dict(enumerate(stocks.values()))
        self._search = AhoCorasick(list(stocks), matchkind=MatchKind.LeftmostLongest)

    def match(self, texts: Sequence[str]) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
        """Each pair of a text's place and a stock that it names."""
        pairs = [
            (place, stock)
            for place, text in enumerate(texts)
            for stock in {s for name, _, _ in self._search.find_matches_as_indexes(text) for s in self._stocks[name]}
        ]
        places, stocks = np.array(pairs, np.intp).reshape(-1, 2).T
        return places, stocks
