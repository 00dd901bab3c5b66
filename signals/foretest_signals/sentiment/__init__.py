"""News volume and sentiment from word lists."""

from foretest_signals.sentiment.lexicon import Lexicon, load_lexicon
from foretest_signals.sentiment.scoring import article_values, daily_news

__all__ = ["Lexicon", "article_values", "daily_news", "load_lexicon"]
