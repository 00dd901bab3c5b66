"""Generated Chinese news: common words at their natural frequencies, and a few that carry a tone."""

import importlib.util
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from scipy.special import expit

from foretest.config import SyntheticConfig
from foretest.data.market import Floats
from foretest.data.spool import starts_of
from foretest.data.times import CLOSE
from foretest.seeds import derive_seed

GOOD_WORDS = ("增长", "盈利", "中标", "回购", "利好", "扭亏")
BAD_WORDS = ("下滑", "亏损", "违约", "减持", "利空", "处罚")

_COMMON_WORDS, _COMMON_CHARACTERS = 30_000, 40
_TONE_WORDS_A_DAY = 8  # for each stock, however many articles it has, so that size does not change the signal
_TONE_SLOPE = 3.0
_COMMA_SHARE = 0.12
_TITLE_WORDS = 8
_WORDS_A_BATCH = 2_000_000


def tones(config: SyntheticConfig, seed: int) -> Floats:
    """Days x stocks: how good each day's news is."""
    return np.random.default_rng(derive_seed(seed, "tone")).standard_normal((config.days, config.stocks))


def _lexicon() -> tuple[pa.Array, np.ndarray]:
    """The words, tone words first, and an urn of the others' places to draw from."""
    spec = importlib.util.find_spec("jieba")  # importing it would take longer than reading its dictionary
    assert spec and spec.origin
    entries = pd.read_csv(
        Path(spec.origin).with_name("dict.txt"), sep=" ", names=["word", "count", "tag"], engine="pyarrow"
    )
    toned = [*GOOD_WORDS, *BAD_WORDS]
    common = entries[~entries["word"].isin(toned)].nlargest(_COMMON_WORDS, "count")
    # Rare single characters side by side would be read as names, far more of them than real news has.
    common = common[(common["word"].str.len() > 1) | (np.arange(len(common)) < _COMMON_CHARACTERS)]
    copies = (common["count"] // common["count"].min()).to_numpy()
    copies = np.append(int(copies.sum() * _COMMA_SHARE), copies)
    # Commas keep a tone word from joining its neighbours in a longer one.
    words = [*(f"，{word}，" for word in toned), "，", *common["word"]]
    return pa.array(words, pa.large_string()), np.repeat(np.arange(len(toned), len(words), dtype=np.int32), copies)


def _joined(words: pa.Array, drawn: np.ndarray, lengths: np.ndarray) -> pd.Series:
    articles = pa.LargeListArray.from_arrays(starts_of(lengths), words.take(drawn))
    texts: pd.Series = pc.binary_join(articles, pa.scalar("", pa.large_string())).to_pandas()
    return texts


def generate_articles(
    config: SyntheticConfig, seed: int, calendar: pd.DatetimeIndex, symbols: Sequence[str]
) -> Iterator[pd.DataFrame]:
    """A news table in batches. Each article falls between its day's close and the close before."""
    rng, tone = np.random.default_rng(derive_seed(seed, "news")), tones(config, seed)
    words, urn = _lexicon()
    mean_words = config.article_length / np.asarray(pc.utf8_length(words))[urn].mean()
    closes = calendar.insert(0, calendar[0] - pd.Timedelta(days=1)).values + CLOSE
    batch = max(int(_WORDS_A_BATCH / mean_words), 1)
    for done in range(0, config.articles, batch):
        count = min(batch, config.articles - done)
        day, stock = rng.integers(config.days, size=count), rng.integers(config.stocks, size=count)
        minutes = rng.integers(np.diff(closes)[day] // np.timedelta64(1, "m"))
        times = closes[day] + minutes.astype("timedelta64[m]") + np.timedelta64(30, "s")  # never a bare midnight
        lengths = 1 + rng.gamma(4, mean_words / 4, count).astype(np.int64)
        drawn = urn[rng.integers(len(urn), size=lengths.sum(), dtype=np.int32)]

        rate = min(_TONE_WORDS_A_DAY * tone.size / config.articles, _TONE_WORDS_A_DAY)
        article = np.repeat(np.arange(count), rng.poisson(rate, count))
        is_bad = rng.random(len(article)) > expit(_TONE_SLOPE * tone[day, stock][article])
        places = starts_of(lengths)[article] + rng.integers(lengths[article])
        drawn[places] = is_bad * len(GOOD_WORDS) + rng.integers(len(GOOD_WORDS), size=len(article))
        yield pd.DataFrame(
            {
                "symbol": pd.Index(symbols)[stock],
                "time": times,
                "title": _joined(words, rng.choice(urn, count * _TITLE_WORDS), np.full(count, _TITLE_WORDS)),
                "text": _joined(words, drawn, lengths),
            }
        )
