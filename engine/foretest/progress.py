"""Progress bars, shown only to a person and only once work has taken a moment."""

import time
from collections.abc import Iterable, Iterator
from typing import TypeVar

from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress

Item = TypeVar("Item")

_QUIET_SECONDS = 0.5


def track(items: Iterable[Item], description: str, total: int) -> Iterator[Item]:
    console = Console(stderr=True)
    watched = console.is_terminal or console.is_jupyter
    bar = Progress(*Progress.get_default_columns(), MofNCompleteColumn(), console=console, transient=True)
    task, start = bar.add_task(description, total=total), time.monotonic()
    try:
        for item in items:
            yield item
            bar.advance(task)
            if watched and time.monotonic() - start > _QUIET_SECONDS:
                bar.start()
    finally:
        if bar.live.is_started:
            bar.stop()
