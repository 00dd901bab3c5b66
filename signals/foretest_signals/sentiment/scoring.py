"""The sentiment of articles, and each day's totals."""

import numpy as np
import pandas as pd

import foretest
from foretest_signals.sentiment.lexicon import Lexicon, load_lexicon


def article_values(
    tokens: foretest.Tokens, lexicon: Lexicon, negation_window: int = 3, degree_before: int = 2, degree_after: int = 1
) -> foretest.Floats:
    """Each article's sum of +1 and -1 words, flipped by each negation before them and scaled by degree words.

    No window reaches past punctuation.
    """
    words, codes = tokens.words, tokens.codes
    signs = words.isin(lexicon.positive).astype(np.int8) - words.isin(lexicon.negative)
    flips, breaks = np.where(words.isin(lexicon.negation), -1, 1), np.asarray(words == " ")
    degrees = pd.Series(lexicon.degree, dtype=np.float64).reindex(words).fillna(1).to_numpy()
    places = np.flatnonzero(signs[codes])
    article = tokens.starts.searchsorted(places, side="right") - 1
    values = signs[codes[places]].astype(np.float64)
    for factors, step, window in (
        (flips, -1, negation_window),
        (degrees, -1, degree_before),
        (degrees, 1, degree_after),
    ):
        within = np.ones(len(places), np.bool_)
        for distance in range(1, window + 1):
            near = places + step * distance
            word = codes.take(near, mode="clip")
            within &= (near >= tokens.starts[article]) & (near < tokens.starts[article + 1]) & ~breaks[word]
            values *= np.where(within, factors[word], 1)
    return np.bincount(article, values, len(tokens.starts) - 1).astype(np.float64)


def daily_news(history: foretest.History, lexicon: Lexicon | None = None, **windows: int) -> pd.DataFrame:
    """For each bar: `news_volume`, the number of articles, and `news_sentiment`, the sum of their values."""
    values = pd.Series(article_values(history.tokens, lexicon or load_lexicon(), **windows), history.news["date"])
    daily = pd.DataFrame({"news_volume": 1, "news_sentiment": values}).groupby(level=0).sum()
    return daily.reindex(history.bars.index, fill_value=0).astype(np.float64)
