"""Scores from a file."""

import foretest


class ScoreFile(foretest.ExternalSignal):
    """Scores made elsewhere: a table of symbol, date (when the score was known) and score."""

    def __init__(self, path: foretest.Source) -> None:
        self.path = path

    def load(self) -> foretest.Table:
        return foretest.read_table(self.path, ("symbol", "date", "score"), "path")
