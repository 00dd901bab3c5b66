"""A grid over some keys of a config table."""

import itertools
import json
import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import Any

from foretest.config import Sweep
from foretest.errors import InputError

MAX_POINTS = 10_000


def _text(value: Any) -> str:
    if isinstance(value, list | tuple):
        return "+".join(map(_text, value))
    return json.dumps(value, ensure_ascii=False, default=str) if isinstance(value, bool | dict) else str(value)


@dataclass(frozen=True)
class Point:
    """One combination of a sweep. A table without a sweep is one point with no settings."""

    table: str
    settings: Mapping[str, Any] = field(default_factory=dict)

    @property
    def labels(self) -> dict[str, str]:
        return {key: _text(value) for key, value in self.settings.items()}

    @property
    def suffix(self) -> str:
        return f"[{','.join(f'{key}={label}' for key, label in self.labels.items())}]" if self.settings else ""

    @property
    def name(self) -> str:
        return self.table + self.suffix


def expand(table: str, sweep: Sweep, fixed: Collection[str], key: str) -> list[Point]:
    """`fixed` are the keys that the table, called `key` in messages, sets outside its sweep."""
    for name, values in sweep.items():
        if name in fixed:
            raise InputError(f"{key}: '{name}' is both set and swept. Remove one, or set {key}.sweep.{name} to a list.")
        if len(set(map(_text, values))) < len(values):
            raise InputError(f"{key}.sweep.{name} lists a value twice.")
    if (count := math.prod(map(len, sweep.values()))) > MAX_POINTS:
        raise InputError(f"{key}.sweep has {count:,} combinations, above the limit of {MAX_POINTS:,}.")
    return [Point(table, dict(zip(sweep, values, strict=True))) for values in itertools.product(*sweep.values())]
