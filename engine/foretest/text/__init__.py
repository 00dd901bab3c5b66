"""From articles to words."""
