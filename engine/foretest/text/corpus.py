"""Every article of a run, segmented once."""

import itertools
from collections.abc import Iterable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from foretest.config import TextConfig
from foretest.data.news import Archive, whole_texts
from foretest.data.spool import Spool, starts_of
from foretest.progress import track
from foretest.text.segmenter import Segmenter, stop_words
from foretest.text.stock_news import StockNews, Tokens
from foretest.workers import Workers

_BYTES_A_JOB = 4_000_000
_TOKEN = np.dtype(np.int32)


def _segment(segmenter: Segmenter, texts: pa.Array) -> tuple[pa.Array, NDArray[np.int32], NDArray[np.intp]]:
    """The distinct words, each token's place among them, and the number of tokens in each text."""
    # Joined at once and split again in Arrow: converting millions of Python strings costs as much as segmenting.
    joined = pa.array(["\n".join(words) for words in segmenter.cut(texts.to_pylist())], pa.large_string())
    articles = pc.split_pattern(joined, "\n")
    encoded = articles.flatten().dictionary_encode()
    words = pc.ascii_lower(encoded.dictionary).cast(pa.string())
    return words, encoded.indices.to_numpy(), articles.value_lengths().to_numpy()


class Corpus:
    def __init__(self, archive: Archive, config: TextConfig, workers: Workers) -> None:
        self._archive, self._tokens = archive, Spool()
        segment, stops = partial(_segment, Segmenter.from_config(config)), stop_words(config)
        starts = archive.titles.starts + archive.texts.starts
        edges = np.unique(np.append(starts.searchsorted(np.arange(0, starts[-1], _BYTES_A_JOB)), len(starts) - 1))
        batches = (np.arange(first, last) for first, last in itertools.pairwise(edges))
        jobs = (whole_texts(archive.titles.texts(batch), archive.texts.texts(batch)) for batch in batches)
        count, vocabularies, entries = len(edges) - 1, [], 0
        for words, tokens, lengths in track(workers.run(segment, jobs, count), "Segmenting", count):
            self._tokens.add((tokens + entries).view(np.uint8).data, lengths * _TOKEN.itemsize)
            vocabularies.append(words)
            entries += len(words)
        # A stored token is a place in the batches' vocabularies laid end to end.
        merged = pa.chunked_array(vocabularies).dictionary_encode()
        self._word_of_entry = np.concatenate([chunk.indices.to_numpy() for chunk in merged.chunks])
        self._words = pd.Index(merged.chunks[-1].dictionary.to_pandas())
        self._counted = ~(self._words.isin(stops) | self._words.str.isdigit())

    def news_of(self, stock: int, calendar: pd.DatetimeIndex, with_text: bool) -> StockNews:
        links = self._archive.links_of(stock)
        records = links["article"].to_numpy()
        data, starts = self._tokens.take(records)
        # In order of first use for this stock, so that no later article changes an earlier word's number.
        tokens, used = pd.factorize(self._word_of_entry[data.view(_TOKEN)])
        articles = {"date": calendar[links["day"].to_numpy()], "time": links["time"].to_numpy()}
        if with_text:
            for name, spool in (("title", self._archive.titles), ("text", self._archive.texts)):
                articles[name] = spool.texts(records).to_pandas()
        return StockNews(
            pd.DataFrame(articles),
            Tokens(tokens.astype(_TOKEN), starts // _TOKEN.itemsize, self._words[used]),
            self._counted[used],
        )


def tokenize(texts: Iterable[str], **keys: Any) -> Tokens:
    """Texts segmented as a run's articles are. `keys` are those of [text]."""
    words, codes, lengths = _segment(Segmenter.from_config(TextConfig(**keys)), pa.array(texts, pa.large_string()))
    merged, distinct = pd.factorize(words.to_pandas())
    return Tokens(merged[codes].astype(_TOKEN), starts_of(lengths), distinct)
