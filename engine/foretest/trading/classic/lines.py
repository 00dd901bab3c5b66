"""Lines that cannot be read ahead.

backtrader fills whole arrays before a run, so `close[1]` is tomorrow's close, and `close[-1]` on the first
bar wraps round to the last.
"""

import math
from collections.abc import Iterator, Sequence
from functools import cache
from typing import Any

import backtrader as bt
from backtrader.linebuffer import LineActions, PseudoArray, _LineForward

from foretest.errors import PluginError

_AHEAD = (
    "it read a line at [{}], which is a later bar. backtrader counts back with negative numbers: yesterday is [-1]."
)


def _read(line: Any, ago: int) -> float:
    if ago > 0:
        raise PluginError(_AHEAD.format(ago))
    place = line._idx + ago
    value: float = line.array[place] if place >= 0 else math.nan
    return value


def _read_many(line: Any, ago: int = 0, size: int = 1) -> Sequence[float]:
    if ago > 0:
        raise PluginError(_AHEAD.format(ago))
    end = line._idx + ago + 1
    values: Sequence[float] = line.array[end - size : end] if end >= size else line.array[:0]
    return values


class PastOnlyLine(bt.LineBuffer):
    __getitem__, get = _read, _read_many


class FlatBeforeStart(bt.LineBuffer):
    """For an account's value, which analyzers read back to the feeds' first bar."""

    def __getitem__(self, ago: int) -> float:
        return _read(self, max(ago, -self._idx))


@cache
def _past_only(cls: type) -> type:
    methods: dict[str, Any] = {"__getitem__": _read, "get": _read_many}
    if issubclass(cls, _LineForward):  # line(1): bar by bar it is NaN until later, and so it stays
        methods["once"] = lambda *_: None
    return PastOnlyLine if cls is bt.LineBuffer else type(cls.__name__, (cls,), methods)


def _nodes(owner: Any) -> Iterator[Any]:
    """The indicators and line operations under a strategy."""
    for node in owner._lineiterators[bt.LineIterator.IndType]:
        yield node
        if not isinstance(node, LineActions):
            yield from _nodes(node)


def _inputs(node: Any) -> list[Any]:
    given = node._datas if isinstance(node, LineActions) else node.datas
    lines = [each if isinstance(each, bt.LineBuffer) else each.lines[0] for each in given]
    return [line for line in lines if not isinstance(getattr(line, "a", None), PseudoArray)]


def _check_lengths(node: Any) -> None:
    """backtrader computes by position in the array, and assumes that there are enough bars."""
    compute = node._once

    def once() -> None:
        if len({line.buflen() for line in _inputs(node)}) > 1:
            raise PluginError(
                "an indicator over stocks that start on different days is not supported: it would pair a day of "
                "one with a later day of the other. Combine them in next(), or start the data later."
            )
        if node._clock.buflen() >= node._minperiod:
            compute()
        else:
            node.forward(size=node._clock.buflen())
            node.home()

    node._once = once


def guard_indicators(strategy: bt.Strategy) -> None:
    for node in _nodes(strategy):
        if node._clock is strategy:  # as in Max(0, line); the strategy does not count the warm-up's bars
            node._clock = next(iter(_inputs(node)), strategy.datas[0])
        _check_lengths(node)
        for line in node.lines:
            if type(line).__getitem__ is not _read:
                line.__class__ = _past_only(line.__class__)
