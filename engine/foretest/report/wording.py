"""The report's words in the reader's language, and the verdicts as sentences."""

import tomllib
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import pandas as pd

from foretest.evaluation.daily import SIGNAL
from foretest.evaluation.edge import FEWEST_DAYS

Words = Callable[[str], str]


@cache
def words_in(language: str) -> Words:
    """From English. What has no translation stays as it is."""
    if language == "en":
        return str
    translations = tomllib.loads(Path(__file__).with_name(f"{language}.toml").read_text(encoding="utf-8"))
    return lambda text: str(translations.get(text, text))


def verdict_sentence(row: Any, _: Words) -> str:
    if row.days < FEWEST_DAYS:
        parts = [_("{signal} in {strategy} has too few test days to judge.")]
    elif row.edge:
        parts = [
            _("{signal} in {strategy} has an edge: before costs, it beat chance at its own exposure (p = {p:.3f}).")
        ]
    else:
        parts = [_("{signal} in {strategy} shows no edge: its result could be luck (p = {p:.3f}).")]
    if pd.notna(held := row.beat_buy_and_hold):
        parts.append(_("After costs it beat buy-and-hold.") if held else _("After costs it did not beat buy-and-hold."))
    if pd.notna(row.beat_index):
        parts.append(_("It beat the index.") if row.beat_index else _("It did not beat the index."))
    return " ".join(parts).format(signal=row.signal, strategy=row.strategy, p=row.p_value)


def with_sentences(verdicts: pd.DataFrame, language: str) -> pd.DataFrame:
    return verdicts.assign(verdict=[verdict_sentence(row, words_in(language)) for row in verdicts.itertuples()])


def ranked(verdicts: pd.DataFrame) -> pd.DataFrame:
    return verdicts.sort_values("sharpe", ascending=False, kind="stable")


def headline(verdicts: pd.DataFrame, _: Words) -> list[str]:
    """Which signal did best after costs, and whether that is more than luck."""
    if verdicts.empty:
        return []
    signals = verdicts[verdicts["role"] == SIGNAL]
    best: Any = next(ranked(signals if len(signals) else verdicts).itertuples())
    first = _("By Sharpe ratio after costs, {signal} in {strategy} did best: {sharpe:.2f}, with {ar:.1%} a year.")
    count = _("Of {trials} trials, baselines included, {edges} show an edge once all of them are allowed for.")
    return [
        first.format(**best._asdict()) if pd.notna(best.sharpe) else _("No signal traded."),
        verdict_sentence(best, _),
        count.format(trials=len(verdicts), edges=verdicts["edge"].sum()),
    ]
